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


def _text(metavar: str, help: str, default: str | None = None) -> tuple[Any, Any]:
    return Annotated[str | None, Option(metavar=metavar, help=help)], default


GALLERY = {"gallery": _text("DIR|URL", "A folder, or a PostgreSQL address.  [default: FACESIM_GALLERY, or ./gallery]")}
GALLERY_IF_GIVEN = {"gallery": _text("DIR|URL", "Use this gallery's pack and saved threshold.")}
RULE = {"fmr": (options.Fmr, None), "threshold": (options.Threshold, None)}
MODELS = {
    "models": (
        Annotated[
            Path | None, Option(metavar="DIR", help="The models folder.  [default: ./models, or else your cache]")
        ],
        None,
    )
}
PACK = {"pack": _text("NAME", "The models.  [default: the gallery's, or sface]")}
INFERENCE = MODELS | {
    "precision": _text("auto|exact|int8", "auto uses INT8 where it is faster and agrees."),
    "device": _text("cpu|cuda", "Where the embedder runs.", "cpu"),
    "workers": (Annotated[int | None, Option(metavar="N", help="Photos at a time.  [default: one a core]")], None),
}
_COLUMNS = {
    "a": "first photos",
    "b": "second photos",
    "document": "identity documents, for selfies to be verified against",
    "label": "labels",
    "name": "names",
    "id": "external ids",
    "photo": "each person's photo",
    "expiry": "last days",
    "consent": "days of consent",
    "note": "notes",
    "groups": "groups",
    "status": "who is active and who has left",
    "leaving": "days of leaving",
}
_VERBOSE = {"verbose": (Annotated[bool, Option("--verbose", help="Say what is being done, on standard error.")], False)}


def configured(*groups: Options) -> Callable[[Command], Command]:
    """Give a command these options and --verbose. It gets them resolved, as its `config`."""

    def resolve(*, verbose: bool, **given: Any) -> Config:
        set_up_process(verbose=verbose)
        config = Config.resolve(**given)
        return config.with_a_gallery() if GALLERY in groups else config

    return _as_one_argument("config", {name: group[name] for group in (*groups, _VERBOSE) for name in group}, resolve)


def with_details(command: Command) -> Command:
    """Give a command an option for each detail of a person. It gets those that were given, as its `details`."""

    def option_for(detail: Detail) -> tuple[Any, Any]:
        if detail.kind == "groups":
            help = f"{detail.description} Repeat it for several."
            return Annotated[list[str] | None, Option("--group", metavar="GROUP", help=help)], None
        return _text("YYYY-MM-DD" if detail.kind == "day" else "TEXT", detail.description)

    def given(**values: Any) -> dict[str, Any]:
        typed = {field: value for field, value in values.items() if value is not None}
        return cleaned(typed | {field: _day_in(typed[field], field) for field in typed if DETAILS[field].kind == "day"})

    return _as_one_argument("details", {field: option_for(detail) for field, detail in DETAILS.items()}, given)(command)


def _day_in(text: str, field: str) -> date | None:
    try:
        return datetime.strptime(text.strip(), "%Y-%m-%d").date() if text.strip() else None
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
        statuses = dict.fromkeys(self.active_status or (), True) | dict.fromkeys(self.left_status or (), False)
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
    how = {"root": options.Root, "sheet": options.Sheet, "encoding": options.Encoding, "date_order": options.DateOrder}
    how |= {"active_status": options.ActiveStatus, "left_status": options.LeftStatus}
    columns = _column_options("name", "photo", "id", "expiry", "consent", "note", "groups", "status", "leaving")

    def combine(**given: Any) -> PeopleTableOptions:
        return PeopleTableOptions(columns=_by_role(**{key: given.pop(key) for key in columns}), **given)

    return _as_one_argument("reading", {name: (kind, None) for name, kind in how.items()} | columns, combine)(command)


def with_pair_columns(command: Command) -> Command:
    """Give a command an option for each column of a table of pairs. It gets them by role, as its `columns`."""
    columns = _column_options("a", "b", "document", "label", "name", "id", "photo")
    return _as_one_argument("columns", columns, _by_role)(command)


def with_labelled_columns(command: Command) -> Command:
    """The same for a table of people's photos to measure on."""
    return _as_one_argument("columns", _column_options("name", "id", "photo"), _by_role)(command)


def _column_options(*roles: str) -> dict[str, tuple[Any, Any]]:
    help = "The column of {}, by heading or number."
    return {f"{role}_column": _text("HEADING", help.format(_COLUMNS[role])) for role in roles}


def _by_role(**given: str | None) -> dict[str, str | None]:
    return {"external_id" if key == "id_column" else key.removesuffix("_column"): given[key] for key in given}


def _as_one_argument(argument: str, options: Options, combine: Callable[..., object]) -> Callable[[Command], Command]:
    """Typer reads a command's options from its signature, so they are written into that in place of `argument`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            combined = combine(**{name: arguments.pop(name) for name in options})
            command(**{argument: combined}, **arguments)

        parameters = [one for one in inspect.signature(command).parameters.values() if one.name != argument]
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for name, (annotation, default) in options.items()
        ]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate
