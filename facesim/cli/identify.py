"""facesim identify"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config

if TYPE_CHECKING:
    from facesim.recognition.results import Face, Identification
    from facesim.tables.writing import Cell

_HEADINGS = ["photo", "name", "score", "external_id", "outcome", "threshold", "box", "warnings", "person", "reason"]


@shared.configured(shared.RULE, shared.GALLERY, shared.PACK, shared.INFERENCE)
def identify(
    config: Config,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    top: Annotated[int, typer.Option(metavar="N", help="How many candidates to list for each face.")] = 3,
    annotate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write copies with boxes and names here.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a row for each face, as .csv or .xlsx.")
    ] = None,
    liveness: options.Liveness = False,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Say who is in each photo.

    Example: facesim identify door.jpg --annotate out
    """
    from facesim.disk import check_outputs
    from facesim.tables.folders import SkippedFiles, photo_files

    recognizer = open_recognizer(config)
    skipped = SkippedFiles()
    photos = photo_files(paths, skipped)
    check_outputs([out] if out else [], photos if out else [])
    load_models(recognizer, yes, liveness=liveness)
    if annotate:
        annotate.mkdir(0o700, parents=True, exist_ok=True)
    rows: list[list[Cell]] = []
    refused = False
    taken_paths = {_path_key(photo) for photo in photos} if annotate else set()
    with progress_bar("Identifying") as update:
        results = recognizer.identify_many(photos, top=top, liveness=liveness)
        for done, (photo, result) in enumerate(zip(photos, results, strict=True), 1):
            refused |= result.status == "unreadable"
            if out:
                rows += _rows_of(result)
            if annotate and result.status != "unreadable":
                _write_annotated(photo, result.faces, annotate, taken_paths)
            if json:
                say_json(result.as_json())
            else:
                _describe(result)
            update(done, len(photos))
    if out:
        _write_table(out, rows)
    if not json:
        remark(str(recognizer.threshold()))
    if skipped:
        remark(str(skipped))
    raise typer.Exit(SOME_REFUSED if refused else 0)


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


def _rows_of(result: "Identification") -> list[list["Cell"]]:
    """Return a table row for each face. A photo without a face gets one row too."""
    rows: list[list[Cell]] = []
    for face in result.faces:
        score = None if face.score is None else round(face.score, 6)
        box = " ".join(map(str, face.box))
        rows.append(
            [
                result.path,
                face.name,
                score,
                face.external_id,
                face.outcome,
                round(face.threshold, 6),
                box,
                " ".join(face.warnings),
                face.person.name if face.person else None,
                face.reason.value if face.reason else None,
            ]
        )
    return rows or [[result.path, None, None, None, result.status, None, None, result.reason, None, result.status]]


def _write_table(out: Path, rows: list[list["Cell"]]) -> None:
    from facesim.disk import replacing
    from facesim.tables.writing import check_fits, write_table

    check_fits(out, len(rows))
    with replacing(out) as file:
        write_table(file, out, _HEADINGS, rows)
    remark(f"Wrote {out}")


def _write_annotated(photo: Path, faces: list["Face"], folder: Path, taken: set[str]) -> None:
    """Write an annotated copy. It never overwrites an input, or the copy of another photo with the same name."""
    from facesim.disk import replacing
    from facesim.recognition.drawing import annotated_jpeg

    target = folder / f"{photo.stem}.jpg"
    number = 1
    while _path_key(target) in taken:
        number += 1
        target = folder / f"{photo.stem}-{number}.jpg"
    taken.add(_path_key(target))
    with replacing(target, sweep_once=True) as file:
        file.write(annotated_jpeg(photo, faces))


def _path_key(path: Path) -> str:
    """Return a key that is equal for two paths to one file, also where the file system ignores case."""
    return str(path.resolve()).casefold()
