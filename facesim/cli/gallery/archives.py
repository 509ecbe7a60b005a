"""facesim gallery export and import"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from facesim.cli import options, shared
from facesim.cli.console import ask_for_a_passphrase, remark, say, say_json
from facesim.cli.opening import load_models, open_for_a_plan, open_gallery, open_recognizer, report_written
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.words import counted, when_and_how_long_ago

if TYPE_CHECKING:
    from facesim.backup.importer import Imported

File = Annotated[Path, typer.Argument(metavar="FILE")]


@shared.configured(shared.GALLERY)
def export_file(
    config: Config,
    file: File,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    by_external_id: options.ByExternalId = False,
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help="Encrypt it. Asks for a passphrase, or uses FACESIM_PASSPHRASE.")
    ] = False,
    keep: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Treat FILE as a folder: add a dated backup, and keep the newest N."),
    ] = None,
) -> None:
    """Back up the gallery to an archive, even while the app runs.

    Only an encrypted archive holds the access keys and the cameras' passwords.

    Example: facesim gallery export backup.zip.age --encrypt
    """
    who = None if person is None else options.who(person, by_external_id)
    if file.suffix.lower() == ".age" and not encrypt:
        raise InvalidInputError(f"{file} ends in .age, but would not be encrypted. Add --encrypt.")
    if keep and who is not None:
        raise InvalidInputError("--keep backs up the whole gallery, so it cannot be combined with --person.")
    gallery = open_gallery(config)
    passphrase = None
    if encrypt:
        passphrase = config.passphrase or ask_for_a_passphrase(twice=True)
    if keep:
        backup = gallery.back_up(file, keep, passphrase=passphrase)
        say(f"Wrote {backup}")
    else:
        exported = gallery.export_file(file, who, passphrase=passphrase)
        say(f"Wrote {counted(exported, 'person', 'people')} to {file}")
    if who is None and not encrypt:
        for note in gallery.left_out_unless_encrypted():
            remark(note)


@shared.configured(shared.GALLERY, shared.PACK, shared.MODELS)
def import_file(
    config: Config,
    file: File,
    on_conflict: Annotated[
        Literal["stop", "skip", "merge", "replace"],
        typer.Option(help="What to do with people who are already here. `replace` restores their fields."),
    ] = "stop",
    person: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this person, even if they were erased. Repeat it.")
    ] = None,
    by_external_id: options.ByExternalId = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Import people from an archive, or from an .npz file of `names` and `vectors`. An error imports nobody.

    Whoever was erased from this gallery stays erased, unless --person names them.

    For an .npz, --pack says which pack made it.

    Example: facesim gallery import backup.zip
    """
    if not file.is_file():
        raise InvalidInputError(f"Cannot import {file}: there is no such file.")
    from facesim.backup.encryption import is_encrypted

    passphrase = None
    with file.open("rb") as archive:
        if is_encrypted(archive):
            passphrase = config.passphrase or ask_for_a_passphrase(twice=False)
    recognizer = open_for_a_plan(config) if dry_run else open_recognizer(config, create=True)
    if config.pack:
        load_models(recognizer, yes)
    people = [options.who(name, by_external_id) for name in person or ()]
    imported = recognizer.gallery.import_file(
        file, on_conflict=on_conflict, passphrase=passphrase, people=people, dry_run=dry_run
    )
    if json:
        made = imported.made.isoformat(timespec="seconds") if imported.made else None
        say_json(vars(imported) | {"made": made})
    else:
        _describe(imported, dry_run=dry_run, in_detail=dry_run or on_conflict == "replace")
    if imported.made:
        remark(f"The backup was made {when_and_how_long_ago(imported.made.astimezone())}.")
    for lost in imported.lost:
        remark(f"Not imported for {lost}")
    for note in imported.notes:
        remark(note)
    if not dry_run:
        report_written(recognizer.gallery)


def _describe(imported: "Imported", *, dry_run: bool, in_detail: bool) -> None:
    if in_detail:
        for change in imported.changes:
            say(change)
    verb = "Would import" if dry_run else "Imported"
    clashes = f"; {counted(imported.conflicts, 'was', 'were')} already there" if imported.conflicts else ""
    say(f"{verb} {counted(imported.people, 'person', 'people')} and {counted(imported.photos, 'photo')}{clashes}")
