import math
from itertools import combinations

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from ratings.scoring.comparison import Comparison, Score
from ratings.scoring.correctness import pass_at_k
from ratings.scoring.language import Surprise, perplexity, too_predictable
from ratings.scoring.overlap import overlap
from ratings.scoring.saturation import saturation

sentences = st.lists(
    st.sampled_from(["The", "cat", "sat", "on", "a", "mat.", "3.5", "it's"]), min_size=2
).map(" ".join)


def values(answer, *references):
    return {name: score.value for name, score in overlap(answer, references).items()}


def table(**rows):
    return {model: {at: Score(x) for at, x in enumerate(row) if x is not None} for model, row in rows.items()}


@given(sentences, st.lists(sentences, min_size=1, max_size=3))
def test_each_overlap_is_its_librarys(answer, references):
    ours = values(answer, *references)
    for name in ("bleu", "chrf", "ter"):
        theirs = getattr(sacrebleu, f"sentence_{name}")(answer, references).score
        assert ours[name] == pytest.approx(theirs / 100)
    for name, theirs in RougeScorer(["rouge1", "rouge2", "rougeL"]).score_multi(references, answer).items():
        assert ours[f"rouge_{name[-1].lower()}"] == pytest.approx(theirs.fmeasure)


def test_edit_similarity_takes_the_nearest_reference():
    assert values("kitten", "dog", "sitting")["edit_similarity"] == pytest.approx(1 - 3 / 7)


@pytest.mark.parametrize(
    ("answer", "reference", "match"),
    [(" paris.\n", "Paris", 1), ("cafe\u0301", "Café", 1), ("-1.5", "15", 0), (".5", "5", 0), ("", "No", 0)],
)
def test_an_exact_match_forgives_only_case_spacing_and_a_full_stop(answer, reference, match):
    assert values(answer, "other", reference)["exact_match"] == match


@pytest.mark.parametrize(
    ("text", "near"), [("Кошка сидит на ковре", "Кошка спит на ковре"), ("猫坐在垫子上", "猫睡在垫子上")]
)
def test_other_scripts_are_scored_like_english(text, near):
    assert values(text, text) == pytest.approx(dict.fromkeys(values(text, text), 1) | {"ter": 0})
    assert all(0 < value < 1 for name, value in values(near, text).items() if name != "exact_match")


def test_what_cannot_be_measured_is_missing_and_an_empty_answer_scores_zero():
    assert "rouge_2" not in values("Paris", "Paris")
    assert "rouge_1" not in values("?", "?")
    assert "ter" not in values("a b", "word " * 51)
    assert set(values("a" * 200_000, "a")) == {"exact_match"}
    assert values("", "a cat") == dict.fromkeys(values("a cat", "a cat"), 0) | {"ter": 1}


def test_ter_over_several_prompts_is_sacrebleus_corpus_score():
    answers, references = ["the cat sat", "no", "a b c d e"], ["the cat sat down", "yes", "a c b d e f g"]
    scores = {at: overlap(x, [y])["ter"] for at, (x, y) in enumerate(zip(answers, references, strict=True))}
    [total] = Comparison.of({"model": scores}).totals
    assert 100 * total == pytest.approx(sacrebleu.corpus_ter(answers, [references]).score)


@given(st.lists(st.booleans(), min_size=1, max_size=9), st.integers(1, 10))
def test_pass_at_k_is_the_share_of_all_draws_that_hold_a_pass(passed, k):
    draws = [any(draw) for draw in combinations(passed, k)]
    expected = pytest.approx(sum(draws) / len(draws)) if draws else None
    assert pass_at_k(len(passed), sum(passed), k) == expected


def test_a_uniform_choice_among_four_tokens_has_two_bits_and_perplexity_four():
    surprise = Surprise.of("aéb", "a", [math.log(1 / 4)] * 3)
    assert surprise == pytest.approx((6, 3, 3, 4))
    assert perplexity(surprise.bits / surprise.tokens) == pytest.approx(4)


def test_an_unscored_first_token_is_not_free_text_and_a_start_mark_is_no_text():
    assert Surprise.of("The cat", "The", [None, -math.log(2)]) == (1, 1, 4, 4)
    assert Surprise.of("The cat", "<s>", [None, -math.log(2), -math.log(2)]) == (2, 2, 7, 7)


@pytest.mark.parametrize("logprobs", [[None, None, -1], [None, -1, math.nan], [-1, -math.inf], [None], []])
def test_a_text_with_a_missing_log_probability_has_no_score(logprobs):
    assert Surprise.of("a b c", "a", logprobs) is None


def test_models_are_compared_on_the_prompts_that_all_have():
    comparison = Comparison.of(table(a=[1, 1, 0, 0], b=[1, 1, 0, None], few=[1, None, None, None], none=[]))
    assert (comparison.models, comparison.prompts) == (["a", "b"], [0, 1, 2])
    assert comparison.totals == pytest.approx([2 / 3, 2 / 3])
    assert Comparison.of({}).figures(shares=True) == {}


def test_one_prompt_gives_no_interval_and_a_few_perfect_ones_a_wide_one():
    assert Comparison.of(table(a=[1])).figures(shares=True)["a"].low is None
    assert Comparison.of(table(a=[1] * 5)).figures(shares=True)["a"].low < 0.6


@pytest.mark.parametrize(
    ("draw", "truth", "shares"),
    [
        (lambda random: random.random(30) < 0.1, 0.1, True),
        (lambda random: random.beta(0.5, 2, 30), 0.2, True),
        (lambda random: random.gamma(2, 1.5, 30), 3, False),
    ],
)
def test_intervals_cover_the_truth(draw, truth, shares):
    random = np.random.default_rng(0)
    figures = Comparison.of({n: table(x=draw(random))["x"] for n in range(1000)}).figures(shares=shares)
    assert 0.93 <= np.mean([each.low <= truth <= each.high for each in figures.values()]) <= 0.99


@pytest.mark.parametrize(
    ("rows", "state"),
    [
        ({"a": [1] * 39 + [0], "b": [1] * 40, "c": [0] + [1] * 39, "weak": [0] * 40}, "too easy"),
        ({"a": [1] * 40, "b": [1] * 40, "weak": [0] * 40}, "too easy"),
        ({"a": [0] * 40, "b": [0] * 40}, "too hard"),
        ({"a": [0, 1] * 20, "b": [0, 1] * 20}, "alike"),
        ({"a": [0, 1] * 20, "b": [1, 0] * 20}, "unsettled"),
        ({"a": [1] * 3, "b": [0] * 3}, "unsettled"),
        ({"a": [1] * 40, "b": [0, 1] * 20}, "separates"),
    ],
)
def test_saturation_says_why_the_leaders_cannot_be_told_apart(rows, state):
    assert saturation(Comparison.of(table(**rows)), shares=True, more_is_better=True).state == state


def test_the_prompts_that_still_separate_come_widest_first():
    comparison = Comparison.of(table(a=[1, 1, 1, 1], b=[1, 0.7, 0.1, 0.95]))
    found = saturation(comparison, shares=True, more_is_better=True)
    assert found.separating == [(2, [1, 0.1]), (1, [1, 0.7])]
    assert saturation(comparison, shares=False, more_is_better=False).leaders == ["b", "a"]


def test_equal_models_are_seldom_told_apart():
    random = np.random.default_rng(0)
    sets = (Comparison.of(table(**{x: random.random(30) for x in "abcdefgh"})) for _ in range(300))
    assert (
        np.mean([saturation(x, shares=True, more_is_better=True).state == "separates" for x in sets]) <= 0.06
    )


def test_a_prompt_is_suspect_if_one_model_finds_it_far_easier_than_the_others_do():
    def bits(*rates):
        return {at: Score(100 * rate, 100) for at, rate in enumerate([*rates, *[1] * 8])}

    learnt = bits(0.4, 0.4, 1)
    found = too_predictable({"learnt": learnt, "its variant": learnt, "other": bits(1.1, 0.41, 3)})
    assert [(each.model, each.prompt) for each in found] == [("learnt", 0), ("its variant", 0)]
    assert [each.prompt for each in too_predictable({"alone": learnt})] == [0, 1]
    assert len(too_predictable({"one": bits(0.1), "other": bits(0.12)})) == 2
