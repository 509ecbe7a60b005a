"""facesim identify"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.person import Person
    from facesim.recognition.results import Identification
    from facesim.tables.folders import SkippedFiles
    from facesim.tables.person_folders import PersonFolders
    from facesim.tables.writing import Cell

_MAX_NAMES_LISTED = 30


@shared.configured(shared.RULE, shared.GALLERY, shared.PACK, shared.INFERENCE)
def identify(
    config: Config,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    top: Annotated[int, typer.Option(metavar="N", help="How many candidates to list for each face.")] = 3,
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write copies of the photos to this folder, with boxes and names."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a row for each face, as .csv or .xlsx.")
    ] = None,
    by_person: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Copy the photos into this folder, with a subfolder for each person."),
    ] = None,
    liveness: options.Liveness = False,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Say who is in each photo.

    Example: facesim identify door.jpg --annotate out
    """
    from facesim.disk import check_outputs, make_output_folder
    from facesim.recognition.by_person import people_named_in
    from facesim.tables.annotated import AnnotatedCopies
    from facesim.tables.folders import SkippedFiles
    from facesim.tables.identifications import rows_of
    from facesim.tables.person_folders import PersonFolders

    recognizer = open_recognizer(config)
    skipped = SkippedFiles()
    photos = _photos_to_read(paths, skipped, annotate, by_person)
    for folder in (annotate, by_person):
        if folder:
            make_output_folder(folder)
    check_outputs([out] if out else [], photos if out else [])
    load_models(recognizer, yes, liveness=liveness)
    annotated = AnnotatedCopies(annotate, paths, photos) if annotate else None
    people = recognizer.gallery.people() if by_person else []
    folders = PersonFolders(by_person, people) if by_person else None
    rows: list[list[Cell]] = []
    refused = False
    uncertain_faces = 0
    with progress_bar("Identifying") as update:
        results = recognizer.identify_many(photos, top=top, liveness=liveness)
        for done, (photo, result) in enumerate(zip(photos, results, strict=True), 1):
            refused |= result.status == "unreadable"
            uncertain_faces += sum(face.outcome == "uncertain" for face in result.faces)
            if out:
                rows += rows_of(result)
            if annotated and result.status != "unreadable":
                annotated.write(photo, result.faces)
            if folders:
                for person in people_named_in(result):
                    folders.add(photo, person)
            if json:
                say_json(result.as_json())
            else:
                _describe(result)
            update(done, len(photos))
    if out:
        _write_table(out, rows)
    if not json:
        remark(str(recognizer.threshold()))
    if folders:
        _describe_folders(folders, people, uncertain_faces)
    if skipped:
        remark(str(skipped))
    raise typer.Exit(SOME_REFUSED if refused else 0)


def _photos_to_read(
    paths: list[Path], skipped: "SkippedFiles", annotate: Path | None, by_person: Path | None
) -> list[Path]:
    """List the photos, without the copies that an earlier run wrote among them."""
    from facesim.disk import is_same_file
    from facesim.tables.annotated import without_earlier_copies
    from facesim.tables.folders import photo_files

    if by_person and by_person.is_dir():
        if any(by_person.resolve().is_relative_to(path.resolve()) for path in paths if path.is_dir()):
            remark(f"The photos in {by_person} are not read, because the copies go there.")
        # A pattern such as photos/* names the folder of the copies too.
        paths = [path for path in paths if not is_same_file(path, by_person)]
        if not paths:
            raise InvalidInputError(f"Choose another folder for --by-person, such as {by_person / 'by-person'}.")
    photos = photo_files(paths, skipped, without=by_person)
    if annotate:
        photos = without_earlier_copies(photos, paths, annotate)
    if not photos:
        raise InvalidInputError(f"There are no photos to read, only the annotated copies in {annotate}.")
    return photos


def _describe(result: "Identification") -> None:
    if result.status == "no_face":
        say(f"{result.path}: no face")
    if result.reason:
        remark(result.reason)
    for face in result.faces:
        closest = ", ".join(f"{candidate.name} {candidate.score:.3f}" for candidate in face.candidates)
        page = f" on page {face.page}" if face.page else ""
        figures = f"  (closest: {closest}; threshold {face.threshold:.3f})" if closest else ""
        say(f"{result.path}: {face.label} at {list(face.box)}{page}{figures}")
        for explanation in face.explanations:
            remark(f"{result.path}: {explanation}")


def _describe_folders(folders: "PersonFolders", people: list["Person"], uncertain_faces: int) -> None:
    from facesim.recognition.by_person import in_no_photo

    for person, name in folders.used.items():
        if name != person.name:
            remark(f'The folder of {person.label} is "{name}", as their name is taken or is not a valid folder name.')
    copies = counted(folders.copied, "copy", "copies")
    found = counted(len(folders.used), "person", "people")
    already_there = f" {folders.already_there:,} already there." if folders.already_there else ""
    remark(f"Found {found}. Made {copies} in {folders.root}.{already_there}")
    if uncertain_faces:
        remark(f"No copy was made for {counted(uncertain_faces, 'uncertain face')}.")
    missing = in_no_photo(people, folders.used)
    if missing:
        names = ", ".join(person.label for person in missing[:_MAX_NAMES_LISTED])
        others = len(missing) - _MAX_NAMES_LISTED
        and_others = f" and {counted(others, 'other')}" if others > 0 else ""
        remark(f"In no photo: {names}{and_others}.")


def _write_table(out: Path, rows: list[list["Cell"]]) -> None:
    from facesim.disk import replacing
    from facesim.tables.identifications import HEADINGS
    from facesim.tables.writing import check_fits, write_table

    check_fits(out, len(rows))
    with replacing(out) as file:
        write_table(file, out, HEADINGS, rows)
    remark(f"Wrote {out}")
