r"""Maths between $…$, $$…$$, \(…\) or \[…\], as MathML.

Models differ in which delimiters they write, so all four must behave alike, or the page would favour some.
The stock plugins treat the two styles differently, and take "$5 and $10" for a formula.
"""

import re
from functools import lru_cache
from html import escape

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

MAX_FORMULA_CHARACTERS = 4000
MAX_FORMULA_LINES = 60
CLOSERS = {"$$": "$$", r"\[": r"\]"}
IN_TEXT = re.compile(
    r"\$\$(?P<display_dollars>[^$]+)\$\$"
    # With an operator in it, since \[1\] is how Markdown writes a plain [1].
    r"|\\\[(?P<display_brackets>(?=[^\]]{0,200}[\\^_=+*/<>-](?!\]))(?:(?!\\[\[\]]).)+)\\\]"
    r"|\\\((?P<parentheses>(?:(?!\\[()]).)+)\\\)"
    # Pandoc's rule, which keeps prices as text: no space inside the dollars, and no digit after them.
    # Nor does a formula start with a number and then a word.
    r"|(?<!\w)\$(?![\d.,]+ [a-z]{2})(?P<dollars>[^\s$](?:[^$\n`]*[^\s$\\(`])?)\$(?![0-9A-Za-z])",
    re.DOTALL | re.ASCII,
)
# A few lines of macros can expand without end.
MACRO = re.compile(r"\\(?:[egx]?def|let|(?:re)?new(?:command|environment)|DeclareMathOperator)(?![a-zA-Z])")

MATHML = "math mi mn mo mrow ms mspace mtext mfrac msqrt mroot mstyle mpadded mphantom menclose"
MATHML += " msub msup msubsup munder mover munderover mtable mtr mtd"
LAYOUT = "display displaystyle mathvariant accent stretchy fence separator form movablelimits"
LAYOUT += " linethickness columnalign"
# The converter copies \text{…} into its output unescaped.
cleaner = nh3.Cleaner(tags=set(MATHML.split()), attributes={"*": set(LAYOUT.split()), "mspace": {"width"}})


def maths_plugin(markdown: MarkdownIt) -> None:
    markdown.inline.ruler.before("escape", "maths", in_text)
    markdown.block.ruler.before("fence", "maths", on_own_lines, {"alt": ["paragraph", "blockquote", "list"]})


def in_text(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    found = IN_TEXT.match(state.src, state.pos, min(state.posMax, state.pos + MAX_FORMULA_CHARACTERS))
    if not found or not found.lastgroup:
        return False
    if not silent:
        html = mathml(found[found.lastgroup], display=found.lastgroup.startswith("display"))
        state.push("html_inline", "", 0).content = html
    state.pos = found.end()
    return True


def on_own_lines(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Without this, a line of a formula that starts with - or is just = would begin a list or a heading."""
    start = state.bMarks[first] + state.tShift[first]
    closer = CLOSERS.get(state.src[start : start + 2])
    if not closer or state.is_code_block(first):
        return False
    for last in range(first, min(end, first + MAX_FORMULA_LINES)):
        if closer in state.src[max(start + 2, state.bMarks[last]) : state.eMarks[last]]:
            break
    formula, closed, rest = (
        state.getLines(first, last + 1, state.blkIndent, False).strip()[2:].partition(closer)
    )
    if not closed or rest:
        return False
    if not silent:
        token = state.push("html_block", "", 0)
        token.content, token.map = mathml(formula, display=True), [first, last + 1]
        state.line = last + 1
    return True


@lru_cache(maxsize=2048)
def mathml(formula: str, *, display: bool) -> str:
    as_written = f"<code>{escape(formula.strip())}</code>"
    if len(formula) > MAX_FORMULA_CHARACTERS or MACRO.search(formula):
        return as_written
    try:
        html = cleaner.clean(convert(formula, display="block" if display else "inline"))
    except Exception:
        # The converter's errors have no common base, and half-written formulas raise others too.
        return as_written
    return f'<span class="formula" tabindex="0">{html}</span>' if display else html
