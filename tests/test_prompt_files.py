import json

import polars as pl
import pytest

from arena.catalog.prompt_files import AnswerRow, PromptRow, read_prompt_files
from ratings.errors import RatingsError


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def user(text):
    return {"role": "user", "content": text}


def said(found):
    questions = {prompt.key: prompt.messages[-1]["content"] for prompt in found.prompts}
    return [(questions[answer.prompt_key], answer.model, *answer.turns) for answer in found.answers]


def test_a_text_file_has_a_prompt_on_each_line(save):
    found = read_prompt_files([save("p.txt", "\ufeffWhy, oh why?\r\n\r\n{braces}\r\nWhy, oh why?")])
    assert [prompt.messages for prompt in found.prompts] == [[user("Why, oh why?")], [user("{braces}")]]
    assert found.answers == []


def test_a_prompt_set_keeps_its_details_and_takes_no_remark_for_a_model(save):
    path = save(
        "p.csv",
        "ID;Prompt;Context;Category;Reference;Notes;Owner\n007;Sort;A ticket;code;[1, 2];hard;Support\n",
    )
    found = read_prompt_files([path])
    assert found.prompts == [PromptRow("007", [user("Sort")], [], "A ticket", "code", ["[1, 2]"])]
    assert found.answers == []


def test_a_datasets_worked_solutions_are_no_contestants(save):
    path = save("p.csv", "question,subject,system_prompt,solution,rationale\n2+2?,Sums,Be brief,Four,Count\n")
    assert read_prompt_files([path]).answers == []


def test_an_earlier_conversation_is_kept_and_its_last_reply_is_the_reference(save):
    earlier = [user("Hi"), {"role": "assistant", "content": "Hello"}, user("2+2?")]
    path = save("p.jsonl", [{"messages": [*earlier, {"role": "assistant", "content": "4"}]}])
    (prompt,) = read_prompt_files([path]).prompts
    assert (prompt.messages, prompt.references) == (earlier, ["4"])


def test_a_table_of_answers_gives_tokens_and_latency(save):
    path = save(
        "a.csv",
        "id,prompt,model,answer,prompt_tokens,output_tokens,latency_ms\nq,Hi,x,Yo,3,1,250\nq,Hi,y,,,,\n",
    )
    assert read_prompt_files([path]).answers == [
        AnswerRow("q", "x", ["Yo"], 3, 1, 0.25),
        AnswerRow("q", "y", [""], None, None, None),
    ]


def test_ids_that_number_the_answers_do_not_split_a_prompt(save):
    found = read_prompt_files([save("a.csv", "id,prompt,model,answer\n1,Hi,x,Yo\n2,Hi,y,Hey\n")])
    assert len(found.prompts) == 1
    assert said(found) == [("Hi", "x", "Yo"), ("Hi", "y", "Hey")]


def test_one_column_for_each_model(save):
    found = read_prompt_files(
        [save("a.csv", "prompt,category,ours,theirs\nHi,chat,Yo,Hey\nBye,chat,,Ciao\n")]
    )
    assert said(found) == [("Hi", "ours", "Yo"), ("Hi", "theirs", "Hey"), ("Bye", "theirs", "Ciao")]


def test_alpaca_eval_outputs_find_the_prompt_that_another_file_gave_an_id(save):
    outputs = save("o.json", json.dumps([{"instruction": "Hi", "output": "Yo", "generator": "x"}], indent=2))
    questions = save("q.csv", "id,prompt,category\nq1,Hi,chat\n")
    found = read_prompt_files([outputs, questions])
    assert found == read_prompt_files([questions, outputs])
    assert found.prompts == [PromptRow("q1", [user("Hi")], [], "", "chat", [])]
    assert found.answers[0].prompt_key == "q1"


def test_arena_hard_takes_the_prompt_from_the_question_file(save):
    transcript = [
        {"role": "system", "content": "Be brief"},
        user("Hi"),
        {"role": "assistant", "content": {"answer": "Yo"}},
    ]
    answers = save("x.jsonl", [{"uid": "u1", "ans_id": "z", "model": "x", "messages": transcript}])
    questions = save("question.jsonl", [{"uid": "u1", "category": "hard_prompt", "prompt": "Hi"}])
    found = read_prompt_files([answers, questions])
    assert found.prompts == [PromptRow("u1", [user("Hi")], [], "", "hard_prompt", [])]
    assert said(found) == [("Hi", "x", "Yo")]


def test_an_answer_whose_prompt_is_in_no_file_is_returned(save):
    path = save("x.jsonl", [{"question_id": 81, "model_id": "x", "choices": [{"turns": ["One", "Two"]}]}])
    found = read_prompt_files([path])
    assert (found.prompts, found.answers) == ([], [AnswerRow("81", "x", ["One", "Two"], None, None, None)])


def test_parquet_may_hold_real_lists(tmp_path):
    pl.DataFrame({"question_id": [1], "turns": [["A", "B"]], "reference": [["a", "b"]]}).write_parquet(
        tmp_path / "q"
    )
    assert read_prompt_files([tmp_path / "q"]).prompts == [
        PromptRow("1", [user("A")], ["B"], "", "", ["a", "b"])
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,prompt\n1,Hi\n1,Bye\n", "row 3, column 'id': '1' is the id of a different prompt"),
        ("id,prompt\n1,Hi\n2,\n", "row 3, column 'prompt': an empty cell gives no prompt"),
        ("prompt,model,answer\nHi,,Yo\n", "row 2, column 'model'"),
        ("prompt,model\nHi,x\n", "a model but no answer"),
        ("prompt,response\nHi,Yo\n", "answers but no model"),
        ("prompt,model,answer,latency\nHi,x,Yo,fast\n", "column 'latency': 'fast' is not a plain number"),
        ("messages\nHello\n", "'Hello' is not a conversation"),
        ('{"messages": [{"role": "user", "content": " "}]}', "column 'messages': .* has no question"),
        ('{"turns": ["Hi", ""]}', "column 'turns': .* has an empty turn"),
        ("prompt\nWhy, oh why?\n", "row 2: .* Put double quotes around"),
        ("prompt,model_a,model_b,Winner\nHi,x,y,model_a\n", "holds votes"),
        ("colour,size\nred,2\n", "none of which holds prompts"),
        ("", "is empty"),
    ],
)
def test_bad_input_names_its_cause(save, content, message):
    with pytest.raises(RatingsError, match=message):
        read_prompt_files([save("p.csv", content)])


def test_mt_bench_reads_whole_in_any_order(real_data):
    paths = sorted((real_data / "mt-bench").rglob("*.jsonl"))
    found = read_prompt_files(paths)
    assert (len(found.prompts), len(found.answers)) == (80, 480)
    assert found.prompts == read_prompt_files(paths[::-1]).prompts
    questions = [json.loads(line) for line in paths[-1].read_text().splitlines()]
    for prompt, question in zip(found.prompts, questions, strict=True):
        assert [prompt.messages[0]["content"], *prompt.follow_ups] == question["turns"]
        assert prompt.references == question.get("reference", [])
    answers = [json.loads(line) for path in paths[:-1] for line in path.read_text().splitlines()]
    assert [answer.turns for answer in found.answers] == [each["choices"][0]["turns"] for each in answers]


def test_llmfao_prompts_and_results_fit_together(real_data):
    found = read_prompt_files([real_data / "llmfao/results.jsonl", real_data / "llmfao/prompts.jsonl"])
    assert len({answer.model for answer in found.answers}) == 70
    assert {answer.prompt_key for answer in found.answers} <= {prompt.key for prompt in found.prompts}
    assert (found.answers[0].model, found.answers[0].seconds) == ("Airoboros L2 70B", 6.837)
