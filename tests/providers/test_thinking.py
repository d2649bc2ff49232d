from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.providers.thinking import ThinkingSplitter, split_thinking

CASES = [
    ("<think>Let me see.</think>\n\nFour.", "Let me see.", "Four."),
    ("\n <thinking>a < b</thinking><think>c</think>Yes", "a < bc", "Yes"),
    ("<think>Out of tokens </thi", "Out of tokens </thi", ""),
    ("Models write `<think>` tags.", "", "Models write `<think>` tags."),
    ("<table>", "", "<table>"),
    ("<th", "", "<th"),
]


@pytest.mark.parametrize(("whole", "reasoning", "text"), CASES)
def test_reasoning_before_the_answer_is_kept_apart(whole, reasoning, text):
    assert split_thinking(whole) == (reasoning, text)


@given(st.sampled_from(CASES), st.sets(st.integers(0, 50)))
def test_chunk_edges_make_no_difference(case, cuts):
    whole, reasoning, text = case
    edges, splitter = [0, *sorted(cuts), None], ThinkingSplitter()
    parts = [splitter.feed(whole[start:end]) for start, end in pairwise(edges)]
    assert ["".join(kind) for kind in zip(*parts, splitter.flush(), strict=True)] == [reasoning, text]
