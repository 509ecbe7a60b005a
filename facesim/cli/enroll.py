"""facesim enroll"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer, report_written
from facesim.config import Config
from facesim.errors import InvalidInputError


@shared.configured(shared.GALLERY, shared.PACK, shared.INFERENCE)
@shared.with_details
def enroll(
    config: Config,
    details: dict[str, Any],
    name: Annotated[str | None, typer.Argument(metavar="NAME")] = None,
    photos: Annotated[list[Path] | None, typer.Argument(metavar="PHOTO...")] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER|TABLE", help="Name/photo.jpg, Name.jpg, or a table of name and photo."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also take poor photos, and those with no clear main face.")
    ] = False,
    keep: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="Take only each person's K best, most varied.")
    ] = None,
    root: options.Root = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    name_column: options.NameColumn = None,
    photo_column: options.PhotoColumn = None,
    id_column: options.IdColumn = None,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Add people's photos to the gallery.

    Example: facesim enroll "Ada Lovelace" ada1.jpg ada2.jpg
    """
    from facesim.gallery.person import clean_name
    from facesim.tables.folders import SkippedFiles, named_photos, photo_files

    external_id = details.pop("external_id", None)
    skipped = SkippedFiles()
    entries: list[tuple[str, Path, str | None]]
    if source is None and name is not None and photos:
        entries = [(clean_name(name), photo, external_id) for photo in photo_files(photos, skipped)]
    elif source is None or name is not None or external_id is not None:
        raise InvalidInputError("Give a name and at least one photo, or else --from with a folder or a table.")
    elif source.is_dir():
        entries = [(owner, photo, None) for owner, photo in named_photos(source, skipped)]
    else:
        named = {"name": name_column, "photo": photo_column, "external_id": id_column}
        entries = _from_table(source, root or source.parent, sheet, encoding, named)
    recognizer = open_recognizer(config, create=True)
    load_models(recognizer, yes)
    counts = Counter[str]()
    with progress_bar("Enrolling") as update:
        for outcome in recognizer.enroll_many(entries, force=force, keep=keep, **details):
            counts["not kept" if outcome.surplus else outcome.status.replace("_", " ")] += 1
            if json:
                say_json(outcome.as_json())
            elif outcome.reason:
                remark(f"{outcome.path}: not enrolled. {outcome.reason}")
            else:
                say(f"{outcome.path}: {outcome.status.replace('_', ' ')} as {outcome.name}")
            update(counts.total(), len(entries))
    if len(entries) > 1:
        remark(f"Photos: {', '.join(f'{number:,} {status}' for status, number in counts.items())}.")
    if skipped:
        remark(str(skipped))
    report_written(recognizer.gallery)
    raise typer.Exit(SOME_REFUSED if counts["rejected"] else 0)


def _from_table(
    path: Path, root: Path, sheet: str | None, encoding: str | None, named: dict[str, str | None]
) -> list[tuple[str, Path, str | None]]:
    from facesim.tables.locating import PhotosOnDisk, check_first_paths
    from facesim.tables.people import people_in_table
    from facesim.tables.reading import read_table

    rows, photos = people_in_table(read_table(path, sheet, encoding), named), PhotosOnDisk(root)
    check_first_paths([typed for _, typed, _ in rows], photos)
    return [(name, Path(photos.find(typed) or root / typed), badge) for name, typed, badge in rows]
