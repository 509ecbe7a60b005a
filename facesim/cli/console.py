"""Results go to standard output; progress, questions and errors to standard error."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import typer

from facesim.errors import InvalidInputError

SOME_REFUSED = 1
NO_MATCH = 1
CHECK_FAILED = 1
COULD_NOT_RUN = 2
_MAX_ITEMS_WITHOUT_A_BAR = 5
_MAX_WIDTH_IN_A_FILE = 1000
_MAX_FOLDED_ROWS = 1000
_BETWEEN_COLUMNS = "  "
# A file name or a note must not be able to move the cursor, start a new line, or turn the rest of its line around.
_CONTROL_CODES = (*range(32), *range(127, 160))
_DIRECTION_AND_LINE_CODES = (0x061C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {code: f"\\x{code:02x}" for code in _CONTROL_CODES}
_ESCAPES |= {code: f"\\u{code:04x}" for code in _DIRECTION_AND_LINE_CODES}


def say(text: str) -> None:
    print(text.translate(_ESCAPES), flush=True)


def remark(text: str) -> None:
    print(text.translate(_ESCAPES), file=sys.stderr, flush=True)


def say_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields), flush=True)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    body = [["" if cell is None else str(cell).translate(_ESCAPES) for cell in row] for row in rows]
    widths = [max(map(_width_of, column)) for column in zip(headings, *body, strict=True)]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else _MAX_WIDTH_IN_A_FILE
    is_too_wide = sum(widths) + len(_BETWEEN_COLUMNS) * (len(widths) - 1) > room
    if is_too_wide and len(body) <= _MAX_FOLDED_ROWS:
        _say_folded_table(headings, body, room)
        return
    typer.secho(_padded(headings, widths), bold=True)
    print("".join(f"{_padded(row, widths)}\n" for row in body), end="", flush=True)


def _padded(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = (cell + " " * (width - _width_of(cell)) for cell, width in zip(cells, widths, strict=True))
    return _BETWEEN_COLUMNS.join(padded)


def _width_of(text: str) -> int:
    """Return how many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _say_folded_table(headings: Sequence[str], rows: Iterable[Sequence[str]], width: int) -> None:
    """Print a table that is too wide. Rich can fold its cells, but takes about half a millisecond for each row."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(heading, overflow="fold") for heading in headings]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def confirm(question: str, yes: bool) -> None:
    try:
        agreed = yes or typer.confirm(question.translate(_ESCAPES), err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise InvalidInputError("Nothing was done. To go ahead without being asked, add --yes.")


def ask(question: str) -> bool:
    """Ask a question that has no safe default, so neither --yes nor Enter answers it."""
    try:
        return typer.confirm(question.translate(_ESCAPES), default=None, err=True)
    except typer.Abort:
        raise InvalidInputError("Nothing was done.") from None


def ask_for_a_passphrase(*, twice: bool) -> str:
    try:
        return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice, err=True))
    except typer.Abort:
        raise InvalidInputError("Nothing was done. Type a passphrase, or set FACESIM_PASSPHRASE.") from None


def confirm_certificate(camera: str, fingerprint: str, yes: bool) -> None:
    remark(f"The certificate of {camera} has the SHA-256 fingerprint {fingerprint}.")
    confirm("Does the camera's own page show the same one?", yes)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes how many items are done and their total. A few items get no bar."""
    with ExitStack() as stack:
        draw: Callable[..., None] | None = None

        def update(done: int, total: int) -> None:
            nonlocal draw
            if total > _MAX_ITEMS_WITHOUT_A_BAR and draw is None:
                draw = stack.enter_context(_bar(title))
            if draw is not None:
                draw(completed=done, total=total)

        yield update


@contextmanager
def _bar(title: str) -> Iterator[Callable[..., None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True)
    with Progress(
        *columns, console=Console(stderr=True), redirect_stdout=sys.stdout.isatty(), refresh_per_second=4
    ) as bar:
        yield partial(bar.update, bar.add_task(title))
