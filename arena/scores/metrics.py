"""Each score's name and meaning."""

from dataclasses import dataclass

from arena.leaderboards.measures import Measure

REFERENCES, TESTS, LANGUAGE = "Against references", "Tests passed", "Language modelling"
EXPLANATIONS = {
    REFERENCES: "How near the answers come to the reference answers. A right answer in other words, or with "
    "its working shown, scores low. Higher is better, except for TER, which counts edits.",
    TESTS: "The chance that at least one of k tries passes a task's tests.",
    LANGUAGE: "How well the model predicts a given text. Lower is better. Cross-entropy and perplexity are "
    "per token, so they cannot be compared between models whose tokenizers differ.",
}
# What each table's figures are counted in.
UNITS = {REFERENCES: "prompt", TESTS: "task", LANGUAGE: "text"}
TRIES = (1, 5, 10, 100)


@dataclass(frozen=True)
class Metric(Measure):
    # What depends on the tokenizer is shown, and is no ground for a ranking or a limit.
    is_comparable: bool = True

    @property
    def most(self) -> float | None:
        # TER has no upper end.
        return 100 if self.at_least else None

    def show(self, value: float) -> str:
        if self.unit == "%":
            return f"{value:,.0%}" if value > 1 else super().show(value)
        return f"{value:.3f}" if value < 10 else f"{value:,.1f}" if value < 1e6 else f"{value:.1e}"


def share(title: str, heading: str = "", table: str = REFERENCES) -> Metric:
    return Metric(title, heading or title, table, "%", at_least=True)


METRICS = {
    "exact_match": share("rate of exact matches", "Exact match"),
    "edit_similarity": share("edit similarity", "Edit similarity"),
    "bleu": share("BLEU"),
    "chrf": share("chrF"),
    "ter": Metric("TER", "TER", REFERENCES, "%"),
    "rouge_1": share("ROUGE-1"),
    "rouge_2": share("ROUGE-2"),
    "rouge_l": share("ROUGE-L"),
    "semantic_similarity": share("semantic similarity", "Semantic similarity"),
    **{f"pass_at_{k}": share(f"pass@{k}", table=TESTS) for k in TRIES},
    "bits_per_byte": Metric("number of bits per byte", "Bits per byte", LANGUAGE, ""),
    "bits_per_character": Metric("number of bits per character", "Bits per character", LANGUAGE, ""),
    "cross_entropy": Metric("cross-entropy", "Cross-entropy, bits", LANGUAGE, "", is_comparable=False),
    "perplexity": Metric("perplexity", "Perplexity", LANGUAGE, "", is_comparable=False),
}
