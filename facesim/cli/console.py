"""Results go to standard output; progress, questions and errors to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import typer

from facesim.errors import InvalidInputError

SOME_REFUSED = NO_MATCH = CHECK_FAILED = 1
COULD_NOT_RUN = 2
_FEW = 5
# A file name or a note must not be able to move the cursor, start a new line, or turn the rest of its line around.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))} | {
    code: f"\\u{code:04x}" for code in (0x061C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A))
}


def say(text: str) -> None:
    print(text.translate(_CONTROLS), flush=True)


def remark(text: str) -> None:
    print(text.translate(_CONTROLS), file=sys.stderr, flush=True)


def say_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields), flush=True)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*("" if cell is None else str(cell).translate(_CONTROLS) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 1000).print(table)


def confirm(question: str, yes: bool) -> None:
    try:
        agreed = yes or typer.confirm(question.translate(_CONTROLS), err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise InvalidInputError("Nothing was done. To go ahead without being asked, add --yes.")


def ask(question: str) -> bool:
    """For a question that has no safe answer, so that neither --yes nor Enter gives one."""
    try:
        return typer.confirm(question.translate(_CONTROLS), default=None, err=True)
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
    """Yields a function that takes how much is done and how much there is. A few items get no bar."""
    with ExitStack() as shown:
        started: list[Callable[..., None]] = []

        def update(done: int, total: int) -> None:
            if total > _FEW and not started:
                started.append(shown.enter_context(_bar(title)))
            for draw in started:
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
