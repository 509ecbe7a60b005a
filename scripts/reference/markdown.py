"""Small pieces of Markdown, and the templates into which they are put."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

WIDTH = 120


def fill_template(name: str, source: str, parts: Mapping[str, str]) -> str:
    """Replace each `{{part}}` of a template. `{{notice}}` says that the page is generated from `source`."""
    template = Path(__file__).with_name(name).read_text(encoding="utf-8")
    notice = paragraph(
        f"*This page is generated from {source} and from `scripts/reference/{name}`. "
        "To change it, edit those and run `make reference`.*"
    )
    texts = {"notice": notice, **parts}
    return re.sub(r"\{\{(\w+)\}\}", lambda placeholder: texts[placeholder[1]], template)


def join(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block)


def one_line(text: str) -> str:
    return " ".join(text.split())


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        one_line(text), WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def bullets(items: Iterable[str]) -> str:
    return "\n".join(paragraph(f"- {item}", indent="  ") for item in items)


def code_block(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table, or nothing if there are no rows."""
    if not rows:
        return ""
    lines = [_table_row(headings), "|---" * len(headings) + "|"]
    lines += [_table_row(row) for row in rows]
    return "\n".join(lines)


def _table_row(cells: Sequence[str]) -> str:
    escaped = [one_line(cell).replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(escaped)} |"


def link(text: str, heading: str) -> str:
    """Link to a heading of the same page, by the anchor that GitHub gives it."""
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{text}](#{anchor})"


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) (?=[A-Z`])", one_line(text))[0]
