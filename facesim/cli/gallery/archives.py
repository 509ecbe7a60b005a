"""facesim gallery export and import"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from facesim.cli import options, shared
from facesim.cli.console import remark, say, say_json
from facesim.cli.opening import load_models, open_gallery, open_recognizer, report_written
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.words import counted

File = Annotated[Path, typer.Argument(metavar="FILE")]


@shared.configured(shared.GALLERY)
def export_file(
    config: Config,
    file: File,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    by_external_id: options.ByExternalId = False,
) -> None:
    """Write an archive, also while the app runs.

    Example: facesim gallery export backup.zip
    """
    who = None if person is None else options.who(person, by_external_id)
    say(f"Wrote {counted(open_gallery(config).export_file(file, who), 'person', 'people')} to {file}")


@shared.configured(shared.GALLERY, shared.PACK, shared.MODELS)
def import_file(
    config: Config,
    file: File,
    on_conflict: Annotated[Literal["stop", "skip", "merge"], typer.Option(help="For a name that is taken.")] = "stop",
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Add the people of an archive, or of an .npz of `names` and `vectors`: all or none.

    For an .npz, --pack says which pack made it.

    Example: facesim gallery import backup.zip
    """
    if not file.is_file():
        raise InvalidInputError(f"Cannot import {file}: there is no such file.")
    recognizer = open_recognizer(config, create=True)
    if config.pack:
        load_models(recognizer, yes)
    imported = recognizer.gallery.import_file(file, on_conflict=on_conflict)
    if json:
        say_json(vars(imported))
    else:
        clashes = f"; {imported.conflicts:,} were already there" if imported.conflicts else ""
        say(f"Imported {counted(imported.people, 'person', 'people')} and {counted(imported.photos, 'photo')}{clashes}")
    for lost in imported.lost:
        remark(f"Not taken over for {lost}")
    for note in imported.notes:
        remark(note)
    report_written(recognizer.gallery)
