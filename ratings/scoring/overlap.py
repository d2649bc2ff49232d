"""An answer against its references, word by word. Needs the extra `scores`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

import regex
from rapidfuzz.distance import Levenshtein
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER

from ratings.scoring.comparison import Score

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
HAS_NO_SPACES = regex.compile(f"[{UNSPACED}]")
WORD = regex.compile(rf"[{UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.V1)
MOST_CHARACTERS = 100_000
# ROUGE-L fills a table of answer words by reference words.
MOST_CELLS = 4_000_000
# TER searches for phrases to move, which takes many seconds for one reference of a few paragraphs.
MOST_TER_WORDS = 50


class Words:
    """The same words as rouge-score's for English. Its own tokenizer drops all letters beyond a to z."""

    def tokenize(self, text: str) -> list[str]:
        words: list[str] = WORD.findall(text.lower())
        return words


ROUGE = RougeScorer(["rouge1", "rouge2", "rougeL"], tokenizer=Words())
ROUGE_NAMES = {"rouge_1": "rouge1", "rouge_2": "rouge2", "rouge_l": "rougeL"}


def overlap(answer: str, references: Sequence[str]) -> dict[str, Score]:
    """Shares from 0 to 1, and TER as edits over reference words. What cannot be measured is left out."""
    answer, *references = (unicodedata.normalize("NFC", text).strip() for text in (answer, *references))
    scores = {"exact_match": Score(float(bare(answer) in map(bare, references)))}
    if max(map(len, (answer, *references))) > MOST_CHARACTERS:
        return scores
    nearest = max(Levenshtein.normalized_similarity(answer, reference) for reference in references)
    bleu, chrf, ter = translation_metrics(any(map(HAS_NO_SPACES.search, references)))
    scores |= {
        "edit_similarity": Score(nearest),
        "bleu": Score(min(bleu.sentence_score(answer, references).score / 100, 1.0)),
        "chrf": Score(chrf.sentence_score(answer, references).score / 100),
    }
    words, longest = len(WORD.findall(answer)), max(len(WORD.findall(each)) for each in references)
    if max(len(spaced(each).split()) for each in references) <= MOST_TER_WORDS:
        edits = ter.sentence_score(spaced(answer), [*map(spaced, references)])
        scores["ter"] = Score(edits.num_edits, edits.ref_length)
    if longest > 0 and words * longest <= MOST_CELLS:
        best = ROUGE.score_multi(references, answer)
        scores |= {name: Score(best[theirs].fmeasure) for name, theirs in ROUGE_NAMES.items()}
        if longest < 2:
            del scores["rouge_2"]
    return scores


def bare(text: str) -> str:
    """Without letter case, spacing or a last full stop. Other marks stay, since −1.5 is not 15."""
    return re.sub(r"(?<=[^.])[.。]$", "", " ".join(text.casefold().split()))


def spaced(text: str) -> str:
    return str(HAS_NO_SPACES.sub(r" \g<0> ", text))


@cache
def translation_metrics(has_no_spaces: bool) -> tuple[Any, Any, Any]:
    """With the settings of sacrebleu's own `sentence_bleu`, `sentence_chrf` and `sentence_ter`."""
    return BLEU(effective_order=True, tokenize="char" if has_no_spaces else "13a"), CHRF(), TER()
