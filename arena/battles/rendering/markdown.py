"""Markdown as HTML. Raw HTML is shown as text, and an image becomes a link."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from arena.battles.rendering.maths import maths_plugin

MAX_HIGHLIGHTED_CHARACTERS = 20_000
MAX_REMEMBERED_CHARACTERS = 8000
LINK_SCHEMES = ("http://", "https://", "mailto:")
LINK_ATTRIBUTES = 'target="_blank" rel="noopener noreferrer nofollow"'


class Block(NamedTuple):
    first_line: int
    html: str


class Renderer(RendererHTML):
    """markdown-it calls the method that is named after a token's type."""

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        code, language = tokens[idx].content, tokens[idx].info.strip().partition(" ")[0].lower()
        if len(code) > MAX_HIGHLIGHTED_CHARACTERS or not lexer_for(language):
            html = escape(code)
        elif "highlighted" in env:
            html = growing_code(code, language, env["highlighted"])
        else:
            html = highlighted(code, language)
        button = '<button type="button" class="quiet">Copy</button>'
        return f'<div class="code" dir="ltr">{button}<pre tabindex="0"><code>{html}</code></pre></div>'

    code_block = fence

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f'<a href="{escape(str(tokens[idx].attrs["href"]))}" {LINK_ATTRIBUTES}>'

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address, label = escape(str(tokens[idx].attrs["src"])), escape(tokens[idx].content)
        return f'<a href="{address}" {LINK_ATTRIBUTES}>[image: {label}]</a>'

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return '<div class="scrolls" tabindex="0"><table>'

    def table_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</table></div>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # The content security policy allows no style attribute.
        alignment = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{alignment}">' if alignment else f"<{tokens[idx].tag}>"

    th_open = td_open


class Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(LINK_SCHEMES)


formatter: "HtmlFormatter[str]" = HtmlFormatter(nowrap=True)
# Single line breaks are kept, for poems and addresses.
parser = Parser("js-default", {"breaks": True}, renderer_cls=Renderer).use(maths_plugin)


@lru_cache(maxsize=256)
def lexer_for(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def highlighted(code: str, language: str) -> str:
    lexer = lexer_for(language)
    assert lexer
    return highlight(code, lexer, formatter)


def growing_code(code: str, language: str, known: dict[str, str]) -> str:
    """Highlighting is the dearest part of rendering, so the line in progress stays plain until it ends."""
    lines, line_end, last = code.rpartition("\n")
    if (lines := lines + line_end) not in known:
        known.clear()
        known[lines] = highlighted(lines, language) if lines else ""
    return known[lines] + escape(last)


def blocks(text: str, known_code: dict[str, str] | None = None) -> Iterator[Block]:
    """The top-level blocks, each of which finds its own direction of writing.

    A text that is still growing passes the same `known_code` each time.
    """
    env = {} if known_code is None else {"highlighted": known_code}
    tokens, start = parser.parse(text), 0
    for end, token in enumerate(tokens, 1):
        if token.level == 0 and token.nesting <= 0:
            html = parser.renderer.render(tokens[start:end], parser.options, env)
            yield Block((tokens[start].map or [0])[0], f'<div dir="auto">{html}</div>')
            start = end


def render(text: str) -> str:
    return remembered(text) if len(text) <= MAX_REMEMBERED_CHARACTERS else whole(text)


def whole(text: str) -> str:
    return "".join(block.html for block in blocks(text))


# An answer is shown again with each later turn, and after the vote.
remembered = lru_cache(maxsize=2000)(whole)
