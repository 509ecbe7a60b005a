"""Groups of options that commands share. A command gets each group as one argument."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from facesim.cli import options
from facesim.cli.console import ask, remark
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.person import DETAILS, Detail, cleaned
from facesim.process import set_up_process

if TYPE_CHECKING:
    from facesim.tables.people import PeopleTable

Command = Callable[..., None]
Options = Mapping[str, tuple[Any, Any]]
"""Each option's name, with its annotation for Typer and its default."""


def _text_option(metavar: str, help: str, default: str | None = None) -> tuple[Any, Any]:
    return Annotated[str | None, Option(metavar=metavar, help=help)], default


GALLERY = {
    "gallery": _text_option(
        "DIR|URL", "The gallery's folder or PostgreSQL URL.  [default: FACESIM_GALLERY, or ./gallery]"
    )
}
GALLERY_IF_GIVEN = {"gallery": _text_option("DIR|URL", "Use this gallery's pack and saved threshold.")}
RULE = {"fmr": (options.Fmr, None), "threshold": (options.Threshold, None)}
MODELS = {
    "models": (
        Annotated[
            Path | None,
            Option(
                metavar="DIR",
                help="The models folder.  [default: FACESIM_MODELS, ./models if it exists, or your cache folder]",
            ),
        ],
        None,
    )
}
PACK = {"pack": _text_option("NAME", "The model pack to use.  [default: the gallery's, or sface]")}
INFERENCE = MODELS | {
    "precision": _text_option(
        "auto|exact|int8",
        "`auto` uses the INT8 model if it is faster here and agrees with the exact one.  [default: auto]",
    ),
    "device": _text_option("cpu|cuda", "Where the embedding model runs.", "cpu"),
    "workers": (
        Annotated[
            int | None, Option(metavar="N", help="How many photos to process at a time.  [default: one for each core]")
        ],
        None,
    ),
}
_COLUMNS = {
    "a": "first photos",
    "b": "second photos",
    "document": "identity documents to verify selfies against",
    "label": "labels (same person or not)",
    "name": "names",
    "id": "external ids",
    "photo": "each person's photo",
    "expiry": "expiry dates",
    "consent": "consent dates",
    "note": "notes",
    "groups": "groups",
    "status": "membership statuses",
    "leaving": "leaving dates",
}
_VERBOSE = {
    "verbose": (
        Annotated[
            bool, Option("--verbose", help="Log each step to standard error, not only warnings and the app's requests.")
        ],
        False,
    )
}


def configured(*groups: Options) -> Callable[[Command], Command]:
    """Give a command these options and --verbose. It gets them resolved, as its `config`."""

    def resolve(*, verbose: bool, **given: Any) -> Config:
        set_up_process(verbose=verbose)
        config = Config.resolve(**given)
        return config.with_a_gallery() if GALLERY in groups else config

    all_options: dict[str, tuple[Any, Any]] = {}
    for group in (*groups, _VERBOSE):
        all_options.update(group)
    return _as_one_argument("config", all_options, resolve)


def with_details(command: Command) -> Command:
    """Give a command an option for each detail of a person. It gets those that were given, as its `details`."""

    def option_for(detail: Detail) -> tuple[Any, Any]:
        if detail.kind == "groups":
            help = f"{detail.description} Repeat it for several."
            return Annotated[list[str] | None, Option("--group", metavar="GROUP", help=help)], None
        return _text_option("YYYY-MM-DD" if detail.kind == "day" else "TEXT", detail.description)

    def combine(**values: Any) -> dict[str, Any]:
        given = {}
        for field, value in values.items():
            if value is not None:
                given[field] = _parse_day(value, field) if DETAILS[field].kind == "day" else value
        return cleaned(given)

    detail_options = {field: option_for(detail) for field, detail in DETAILS.items()}
    return _as_one_argument("details", detail_options, combine)(command)


def _parse_day(text: str, field: str) -> date | None:
    if not text.strip():
        return None
    try:
        return datetime.strptime(text.strip(), "%Y-%m-%d").date()
    except ValueError:
        raise InvalidInputError(f"--{field} takes a day such as 2027-06-30, not {text[:60]!r}.") from None


@dataclass(frozen=True)
class PeopleTableOptions:
    root: Path | None
    sheet: str | None
    encoding: str | None
    date_order: Literal["dmy", "mdy"] | None
    active_status: list[str] | None
    left_status: list[str] | None
    columns: dict[str, str | None]

    def read(self, path: Path, *, as_roster: bool = False) -> "PeopleTable":
        """Read the table, say which of its columns were used, and ask about each status that is not known."""
        from facesim.tables.people import MAX_ASKED, PeopleTable
        from facesim.tables.reading import read_table

        table = read_table(path, self.sheet, self.encoding)
        statuses = dict.fromkeys(self.active_status or (), True)
        statuses |= dict.fromkeys(self.left_status or (), False)
        read = partial(PeopleTable.of, table, self.columns, self.date_order, as_roster=as_roster, statuses=statuses)
        people = read()
        for note in people.notes:
            remark(note)
        if 0 < len(people.unknown_statuses) <= MAX_ASKED and sys.stdin.isatty():
            for status in people.unknown_statuses:
                statuses[status] = ask(f"Does the status {status!r} let somebody in?")
            people = read()
        elif people.unknown_statuses:
            listed = ", ".join(repr(status[:60]) for status in people.unknown_statuses[:MAX_ASKED])
            remark(
                f"These statuses are not known, so their rows change nothing: {listed}. Give each to --active-status "
                'or --left-status, or ignore the column with --status-column "".'
            )
        return people


def with_table_options(command: Command) -> Command:
    """Give a command the options for reading a table of people. It gets them as its `reading`."""
    table_options = {
        "root": (options.Root, None),
        "sheet": (options.Sheet, None),
        "encoding": (options.Encoding, None),
        "date_order": (options.DateOrder, None),
        "active_status": (options.ActiveStatus, None),
        "left_status": (options.LeftStatus, None),
    }
    columns = _column_options("name", "photo", "id", "expiry", "consent", "note", "groups", "status", "leaving")

    def combine(**given: Any) -> PeopleTableOptions:
        headings = {option: given.pop(option) for option in columns}
        return PeopleTableOptions(columns=_by_role(**headings), **given)

    return _as_one_argument("reading", table_options | columns, combine)(command)


def with_pair_columns(command: Command) -> Command:
    """Give a command an option for each column of a table of pairs. It gets them by role, as its `columns`."""
    columns = _column_options("a", "b", "document", "label", "name", "id", "photo")
    return _as_one_argument("columns", columns, _by_role)(command)


def with_labelled_columns(command: Command) -> Command:
    """Give a command an option for each column of a table of labelled photos. It gets them as its `columns`."""
    return _as_one_argument("columns", _column_options("name", "id", "photo"), _by_role)(command)


def with_changes(change_options: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Give a command an option for each of these annotations. It gets those that were given, as its `changes`."""

    def combine(**values: Any) -> dict[str, Any]:
        return {name: value for name, value in values.items() if value is not None}

    optional = {name: (annotation, None) for name, annotation in change_options.items()}
    return _as_one_argument("changes", optional, combine, in_place=True)


def _column_options(*roles: str) -> dict[str, tuple[Any, Any]]:
    help = "The column of {}, by heading or number."
    return {f"{role}_column": _text_option("HEADING", help.format(_COLUMNS[role])) for role in roles}


def _by_role(**given: str | None) -> dict[str, str | None]:
    """Key the headings by their column's role, such as `name` for `name_column`."""
    headings = {}
    for option, heading in given.items():
        role = "external_id" if option == "id_column" else option.removesuffix("_column")
        headings[role] = heading
    return headings


def _as_one_argument(
    argument: str, options: Options, combine: Callable[..., object], *, in_place: bool = False
) -> Callable[[Command], Command]:
    """Replace a command's `argument` with `options`, whose values `combine` turns into that argument.

    Typer reads a command's options from its signature, so the signature is rewritten. The options come last in
    `--help` or, with `in_place`, where `argument` was, which must then be keyword-only.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            combined = combine(**{name: arguments.pop(name) for name in options})
            command(**{argument: combined}, **arguments)

        declared = inspect.signature(command).parameters
        parameters = [parameter for parameter in declared.values() if parameter.name != argument]
        position = list(declared).index(argument) if in_place else len(parameters)
        parameters[position:position] = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for name, (annotation, default) in options.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
