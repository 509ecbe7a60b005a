"""facesim gallery export and import"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from facesim.cli import options, shared
from facesim.cli.console import ask_for_a_passphrase, remark, say, say_json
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
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help="With a passphrase that is asked for, or FACESIM_PASSPHRASE.")
    ] = False,
) -> None:
    """Write an archive, also while the app runs. Only an encrypted one holds the keys and the cameras' passwords.

    Example: facesim gallery export backup.zip.age --encrypt
    """
    who = None if person is None else options.who(person, by_external_id)
    if file.suffix.lower() == ".age" and not encrypt:
        raise InvalidInputError(f"{file} would not be encrypted, whatever its name says. Add --encrypt.")
    opened = open_gallery(config)
    passphrase = (config.passphrase or ask_for_a_passphrase(twice=True)) if encrypt else None
    say(f"Wrote {counted(opened.export_file(file, who, passphrase=passphrase), 'person', 'people')} to {file}")
    for note in opened.left_out_unless_encrypted() if who is None and not encrypt else ():
        remark(note)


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
    from facesim.gallery.archives.encryption import is_encrypted

    with file.open("rb") as opened:
        passphrase = (config.passphrase or ask_for_a_passphrase(twice=False)) if is_encrypted(opened) else None
    recognizer = open_recognizer(config, create=True)
    if config.pack:
        load_models(recognizer, yes)
    imported = recognizer.gallery.import_file(file, on_conflict=on_conflict, passphrase=passphrase)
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
