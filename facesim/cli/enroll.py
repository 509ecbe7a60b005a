"""facesim enroll"""

from collections import Counter
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer, report_written
from facesim.config import Config
from facesim.errors import InvalidInputError

if TYPE_CHECKING:
    from facesim.gallery.enrollees import Namesakes
    from facesim.recognition.enrollment import Entry
    from facesim.recognition.results import Enrollment
    from facesim.tables.people import PersonRow


@shared.configured(shared.GALLERY, shared.PACK, shared.INFERENCE)
@shared.with_details
@shared.with_table_options
def enroll(
    config: Config,
    details: dict[str, Any],
    reading: shared.PeopleTableOptions,
    name: Annotated[str | None, typer.Argument(metavar="NAME")] = None,
    photos: Annotated[list[Path] | None, typer.Argument(metavar="PHOTO...")] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER|TABLE", help="Name/photo.jpg, Name.jpg, or a table of name and photo."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also take poor photos, and faces that seem to be somebody else.")
    ] = False,
    keep: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="Take only each person's K best, most varied.")
    ] = None,
    by_external_id: options.ByExternalId = False,
    namesake: options.Namesake = False,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Add people's photos to the gallery.

    Example: facesim enroll "Ada Lovelace" ada1.jpg ada2.jpg
    """
    from facesim.person import clean_name
    from facesim.tables.folders import SkippedFiles, named_photos, photo_files

    skipped = SkippedFiles()
    namesakes: Namesakes = "always" if namesake else "never"
    entries: list[Entry]
    unreadable_rows: list[Enrollment] = []
    if namesake and source is None and not details.get("external_id"):
        raise InvalidInputError("A namesake needs an --external-id, which tells the two apart.")
    if source is None and name is not None and photos:
        who = options.who(clean_name(name), by_external_id)
        entries = [(who, photo) for photo in photo_files(photos, skipped)]
    elif source is None or name is not None or details.get("external_id") is not None:
        raise InvalidInputError("Give a name and at least one photo, or else --from with a folder or a table.")
    elif source.is_dir():
        entries = [(options.who(owner, by_external_id), photo) for owner, photo in named_photos(source, skipped)]
    else:
        entries, unreadable_rows = _from_table(source, reading)
        namesakes = "always" if namesake else "if_ids_differ"
    recognizer = open_recognizer(config, create=not by_external_id)
    load_models(recognizer, yes)
    counts = Counter[str]()
    total = len(entries) + len(unreadable_rows)
    with progress_bar("Enrolling") as update:
        outcomes = recognizer.enroll_many(
            entries, force=force, keep=keep, namesakes=namesakes, may_renew_consent=source is None, **details
        )
        for outcome in chain(outcomes, unreadable_rows):
            status = "not kept" if outcome.surplus else outcome.status.replace("_", " ")
            counts[status] += 1
            if json:
                say_json(outcome.as_json())
            else:
                _describe(outcome)
            update(counts.total(), total)
    if total > 1:
        tally = ", ".join(f"{number:,} {status}" for status, number in counts.items())
        remark(f"Photos: {tally}.")
    if skipped:
        remark(str(skipped))
    report_written(recognizer.gallery)
    raise typer.Exit(SOME_REFUSED if counts["rejected"] else 0)


def _describe(outcome: "Enrollment") -> None:
    if outcome.reason:
        remark(f"{outcome.path}: not enrolled. {outcome.reason}")
    else:
        say(f"{outcome.path}: {outcome.status.replace('_', ' ')} as {outcome.name}")
    for warning in outcome.warnings:
        remark(f"Warning for {outcome.path}: {warning}")


def _from_table(path: Path, reading: shared.PeopleTableOptions) -> tuple[list["Entry"], list["Enrollment"]]:
    """Return the entries to enroll, and a rejection for each row that cannot be used. A blank cell changes nothing."""
    from facesim.recognition.results import Enrollment
    from facesim.tables.locating import PhotosOnDisk, check_first_paths, locate
    from facesim.tables.people import guessed_path_warning

    root = reading.root or path.parent
    rows = reading.read(path).rows
    photos = PhotosOnDisk(root)
    check_first_paths([row.photo for row in rows], photos)
    located = locate((row.photo for row in rows), photos)
    entries: list[Entry] = []
    refused = []
    for row in rows:
        location = located[row.photo]
        given = {"external_id": row.external_id} | row.fields
        name = given.pop("name", None) or ""
        photo = Path(location.key or root / row.photo)
        if problem := _why_refused(row):
            refused.append(Enrollment(str(photo), name, "rejected", problem))
            continue
        last_days = [day for day in (given.get("expiry"), row.leaves_on) if day]
        given["expiry"] = min(last_days, default=None)
        given["agreed"] = row.agreed
        if location.key and location.remark:
            remark(f"Warning: {guessed_path_warning(row.photo)}")
        entries.append((name, photo, {field: value for field, value in given.items() if value}))
    return entries, refused


def _why_refused(row: "PersonRow") -> str | None:
    if row.problem:
        return row.problem
    if not row.is_current:
        return f"Row {row.number} says that they have left."
    if row.agreed is False:
        return f"Row {row.number} says that they do not agree."
    return None
