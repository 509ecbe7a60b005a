"""facesim enroll"""

from collections import Counter
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, confirm, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer, report_written
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.gallery.enrollees import Namesakes
    from facesim.recognition.enrollment import Entry
    from facesim.recognition.results import Enrollment
    from facesim.tables.clusters import NamedClusters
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
        typer.Option(
            "--from",
            metavar="FOLDER|TABLE",
            help="Enroll many people from a folder (Name/photo.jpg or Name.jpg) or a table, such as that of `cluster`.",
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also accept poor photos, and faces that seem to be somebody else.")
    ] = False,
    keep: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, help="Keep only K photos of each person, chosen for quality and variety."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Erase each person's earlier photos, if new ones are accepted.")
    ] = False,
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
    clusters = None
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
        table = reading.read(source)
        root = reading.root or source.parent
        if table.lists_faces:
            clusters = _from_clusters(table.rows, root)
        else:
            entries, unreadable_rows = _from_table(table.rows, root)
        namesakes = "always" if namesake else "if_ids_differ"
    if replace:
        whose = name or "everybody who gets new photos"
        confirm(f"Replace the photos of {whose}? The earlier ones are erased for good.", yes)
    recognizer = open_recognizer(config, create=not by_external_id)
    load_models(recognizer, yes)
    chosen = None
    if clusters:
        from facesim.batch.named_clusters import choose_faces
        from facesim.recognition.clusters import PHOTOS_KEPT

        keep = keep or PHOTOS_KEPT
        with progress_bar("Finding the faces") as update:
            chosen = choose_faces(recognizer, clusters, keep, update, with_poor=force, allow_namesakes=namesake)
        entries = chosen.entries
        unreadable_rows = chosen.refused
    counts = Counter[str]()
    total = len(entries) + len(unreadable_rows)
    with progress_bar("Enrolling") as update:
        outcomes = recognizer.enroll_many(
            entries,
            force=force,
            keep=keep,
            replace=replace,
            namesakes=namesakes,
            may_renew_consent=source is None,
            **details,
        )
        if chosen:
            outcomes = chosen.with_row_numbers(outcomes)
        for outcome in chain(outcomes, unreadable_rows):
            status = "not kept" if outcome.surplus else outcome.status.replace("_", " ")
            counts[status] += 1
            if json:
                say_json(outcome.as_json())
            elif not (chosen and outcome.surplus):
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
        remark(f"{outcome.path or outcome.name}: not enrolled. {outcome.reason}")
    else:
        say(f"{outcome.path}: {outcome.status.replace('_', ' ')} as {outcome.name}")
    for warning in outcome.warnings:
        remark(f"Warning for {outcome.path}: {warning}")


def _from_table(rows: list["PersonRow"], root: Path) -> tuple[list["Entry"], list["Enrollment"]]:
    """Return the entries to enroll, and a rejection for each row that cannot be used."""
    from facesim.recognition.results import Enrollment
    from facesim.tables.locating import PhotosOnDisk, check_first_paths, locate
    from facesim.tables.people import guessed_path_warning

    photos = PhotosOnDisk(root)
    check_first_paths([row.photo for row in rows], photos)
    located = locate((row.photo for row in rows), photos)
    entries: list[Entry] = []
    refused = []
    for row in rows:
        location = located[row.photo]
        name = row.fields.get("name") or ""
        photo = Path(location.key or root / row.photo)
        if row.refusal:
            refused.append(Enrollment(str(photo), name, "rejected", row.refusal))
            continue
        if location.key and location.remark:
            remark(f"Warning: {guessed_path_warning(row.photo)}")
        entries.append((name, photo, row.details))
    return entries, refused


def _from_clusters(rows: list["PersonRow"], root: Path) -> "NamedClusters":
    """Read the names in a table of clusters. If it has none, end the command before a gallery is created."""
    from facesim.tables.clusters import NamedClusters
    from facesim.tables.locating import PhotosOnDisk

    clusters = NamedClusters.of(rows, PhotosOnDisk(root))
    for warning in clusters.warnings:
        remark(f"Warning: {warning}")
    if not clusters.named and not clusters.refused:
        remark("Nobody was enrolled, because no cluster has a name. Type a name on one row of each cluster to enroll.")
        raise typer.Exit
    if clusters.unnamed:
        remark(f"Skipped {counted(clusters.unnamed, 'cluster')} without a name.")
    return clusters
