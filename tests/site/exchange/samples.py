import json
import random

PLAIN = "model_a,model_b,winner\nkestrel,osprey,model_a\nkestrel,osprey,model_a\nosprey,merlin,tie\n"


def talk(question, *answers):
    turns = [
        ({"role": "user", "content": question}, {"role": "assistant", "content": each}) for each in answers
    ]
    return [message for turn in turns for message in turn]


def battles(number, seed=0):
    """Simulated votes in Chatbot Arena's layout."""
    dice = random.Random(seed)
    return [
        dict(
            zip(("model_a", "model_b"), dice.sample(["007", "=cmd", "NA", 'é, "x"', "3.10"], 2), strict=True)
        )
        | {
            "winner": dice.choice(["model_a", "model_a", "model_b", "tie", "tie (bothbad)"]),
            "judge": f"person{dice.randrange(12)}@example.org",
            "question_id": f"q{dice.randrange(30)}",
            "tstamp": round(1.7e9 + at * 3600 + dice.random() * 60, 4),
            "language": dice.choice(["English", "German"]),
            "conversation_a": talk("Why?", "**So** " * dice.randrange(1, 9)),
            "conversation_b": talk("Why?", "- because\n" * dice.randrange(1, 9)),
        }
        for at in range(number)
    ]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)
