"""facesim cluster"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, confirm, progress_bar, remark, say, say_json, say_table
from facesim.cli.opening import load_models, open_for_a_plan
from facesim.config import Config
from facesim.errors import InvalidInputError, NoFaceError
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.recognition.clusters import ClusteredFace, ClusteredFaces
    from facesim.recognizer import Recognizer

_CLUSTERS_LISTED = 50


@shared.configured(shared.GALLERY, shared.PACK, shared.INFERENCE)
def cluster(
    config: Config,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Write a row for each face, as .csv or .xlsx, for `facesim enroll --from`."),
    ] = None,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Group the faces of unsorted photos by person.

    It takes up to 100,000 faces, and stores nothing. If there is a gallery, the enrolled people's clusters are named.

    Example: facesim cluster photos --out faces.xlsx
    """
    from facesim.disk import check_outputs, replacing
    from facesim.tables.clusters import write_clusters
    from facesim.tables.folders import SkippedFiles, photo_files

    skipped = SkippedFiles()
    photos = list(dict.fromkeys(photo_files(paths, skipped)))
    check_outputs([out], photos if out and out.exists() else ())
    recognizer = open_for_a_plan(config)
    if out and _holds_names_to_enroll(out, recognizer):
        remark(f"{out} has names that were typed in, and are not enrolled yet.")
        confirm("Overwrite it?", yes)
    load_models(recognizer, yes)
    with progress_bar("Clustering") as update:
        faces = recognizer.cluster(photos, update)
    if out:
        with replacing(out) as file:
            write_clusters(file, out, faces)
    for error in faces.unusable.values():
        remark(str(error))
    if json:
        for face in faces:
            say_json(face.as_json())
    else:
        _summarise(faces, len(photos))
    if faces.copies:
        remark(f"{counted(faces.copies, 'photo is a copy', 'photos are copies')} of another, and counted only once.")
    if skipped:
        remark(str(skipped))
    if recognizer.config.gallery is None and config.gallery != config.default_gallery:
        remark("The gallery that was given does not exist, so no cluster has a name.")
    if out:
        remark(f"Wrote {out}")
    if faces and not json:
        remark(_next_step(out, config))
    is_any_unreadable = any(not isinstance(error, NoFaceError) for error in faces.unusable.values())
    raise typer.Exit(SOME_REFUSED if is_any_unreadable else 0)


def _holds_names_to_enroll(path: Path, recognizer: "Recognizer") -> bool:
    from facesim.batch.named_clusters import enrolled_as
    from facesim.tables.clusters import typed_name_in
    from facesim.tables.columns import Columns, face_columns
    from facesim.tables.people import PeopleTable
    from facesim.tables.reading import read_table

    if not path.is_file():
        return False
    lists_faces = False
    try:
        content = read_table(path)
        lists_faces = bool(face_columns(Columns.of(content, {}, of_people=True)))
        table = PeopleTable.of(content, {})
    except InvalidInputError:
        # A table of clusters that needs options to be read has been edited.
        return lists_faces
    names = {typed_name_in(row) for row in table.rows} - {""}
    return any(not any(person.photos for person in enrolled_as(recognizer, name)) for name in names)


def _summarise(faces: "ClusteredFaces", photos: int) -> None:
    if not faces:
        say(f"No faces were found in {counted(photos, 'photo')}.")
        return
    clusters = faces.clusters
    distinct = [face for face in faces if not face.is_a_copy]
    alone = sum(face.cluster is None for face in distinct)
    say(
        f"{counted(len(distinct), 'face')} in {counted(photos, 'photo')}: {counted(len(clusters), 'cluster')}, "
        f"and {counted(alone, 'face')} in no cluster."
    )
    if clusters:
        say_table(("Cluster", "Faces", "Enrolled as", "Best face"), map(_line_about, clusters[:_CLUSTERS_LISTED]))
    if rest := clusters[_CLUSTERS_LISTED:]:
        enrolled = sum(best.person is not None for best, *_ in rest)
        say(f"Not listed: {counted(len(rest), 'smaller cluster')}, {enrolled:,} of them enrolled.")


def _line_about(faces: list["ClusteredFace"]) -> tuple[object, ...]:
    best = faces[0]
    return best.cluster, len(faces), best.person.label if best.person else None, f"{best.path} at {list(best.box)}"


def _next_step(out: Path | None, config: Config) -> str:
    if out is None:
        return "To name these people and enroll them, run this again with --out faces.xlsx."
    # The gallery's address is not repeated, because it may hold a password.
    same_gallery = "" if config.gallery == config.default_gallery else ", with the same --gallery"
    command = f"facesim enroll --from {shlex.quote(str(out))}"
    return f"Next, type a name on one row of each cluster that you want to enroll. Then run `{command}`{same_gallery}."
