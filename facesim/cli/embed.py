"""facesim embed"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config
from facesim.disk import check_outputs, replacing
from facesim.errors import InvalidInputError, PhotoError
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.images.sources import PhotoSource
    from facesim.recognizer import Recognizer

_Arrays = dict[str, Any]


@shared.configured(shared.GALLERY_IF_GIVEN, shared.PACK, shared.INFERENCE)
def embed(
    config: Config,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an .npz file with the arrays `paths` and `vectors`.")
    ] = None,
    all_faces: Annotated[
        bool,
        typer.Option(
            "--all-faces",
            help="Embed every face. The .npz file gains `boxes`, `landmarks`, `detection_scores` and `qualities`.",
        ),
    ] = False,
    box: Annotated[
        list[str] | None,
        typer.Option(metavar="X1,Y1,X2,Y2", help="Your own face detection, for a single photo. Repeat it for several."),
    ] = None,
    aligned: Annotated[bool, typer.Option("--aligned", help="The photos are aligned 112 x 112 crops.")] = False,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Compute the embedding (a unit vector) of each photo's main face, or of all its faces.

    Example: facesim embed photos --out vectors.npz
    """
    import numpy as np

    from facesim.tables.folders import SkippedFiles, photo_files

    all_faces = all_faces or bool(box)
    if out is None and not (all_faces and json):
        raise InvalidInputError("Give --out FILE, or print the faces with --all-faces --json.")
    recognizer = open_recognizer(config)
    skipped = SkippedFiles()
    photos = photo_files(paths, skipped)
    sources = _sources(photos, box or [], aligned)
    check_outputs([out], photos if out and out.exists() else ())
    load_models(recognizer, yes)
    if all_faces:
        arrays, failures = _all_faces(recognizer, photos, sources, json)
    else:
        arrays, failures = _main_faces(recognizer, photos, sources)
    if out:
        with replacing(out) as file:
            arrays["paths"] = np.array(arrays["paths"], dtype=str)
            np.savez(file, **arrays)
    written = f"Wrote {counted(len(arrays['paths']), 'vector')} to {out}"
    if not json:
        say(written)
    elif not all_faces:
        say_json({"photos": len(photos), "embedded": len(arrays["paths"]), "out": str(out)})
    elif out:
        remark(written)
    if skipped:
        remark(str(skipped))
    empty_boxes = max(len(box or ()) - len(arrays["paths"]), 0)
    if empty_boxes:
        remark(f"No face was found in {counted(empty_boxes, 'box', 'boxes')}.")
    raise typer.Exit(SOME_REFUSED if failures or empty_boxes else 0)


def _sources(photos: list[Path], boxes: list[str], aligned: bool) -> list["PhotoSource"]:
    from facesim.images.sources import AlignedCrop, WithBoxes

    if boxes and (aligned or len(photos) != 1):
        raise InvalidInputError("--box goes with one photo, which is not --aligned.")
    if boxes:
        return [WithBoxes(photos[0], [box.split(",") for box in boxes])]
    return [AlignedCrop(photo) if aligned else photo for photo in photos]


def _main_faces(recognizer: "Recognizer", photos: list[Path], sources: list["PhotoSource"]) -> tuple[_Arrays, int]:
    """Embed each photo's main face. Return the arrays to save, and how many photos gave no vector."""
    import numpy as np

    kept: list[str] = []
    vectors = np.empty((len(photos), recognizer.models.dimension), np.float32)
    with progress_bar("Embedding") as update:
        for done, (photo, found) in enumerate(zip(photos, recognizer.embed_many(sources), strict=True), 1):
            if isinstance(found, PhotoError):
                remark(str(found))
            else:
                vectors[len(kept)] = found
                kept.append(str(photo))
            update(done, len(photos))
    return {"paths": kept, "vectors": vectors[: len(kept)]}, len(photos) - len(kept)


def _all_faces(
    recognizer: "Recognizer", photos: list[Path], sources: list["PhotoSource"], json: bool
) -> tuple[_Arrays, int]:
    """Embed every face. Return the arrays to save, and how many photos gave no vector."""
    import numpy as np

    # Each array's name, with the portrait's field that fills it, its shape and its dtype.
    layout = {
        "vectors": ("vector", (-1, recognizer.models.dimension), np.float32),
        "boxes": ("box", (-1, 4), np.int32),
        "landmarks": ("landmarks", (-1, 5, 2), np.float32),
        "detection_scores": ("detection_score", (-1,), np.float32),
        "qualities": ("quality", (-1,), np.float32),
    }
    # Only these fields are kept, because the faces' crops would fill the memory.
    rows: list[dict[str, Any]] = []
    paths: list[str] = []
    failures = 0
    with progress_bar("Embedding") as update:
        for done, (photo, found) in enumerate(zip(photos, recognizer.all_portraits_many(sources), strict=True), 1):
            faces = [] if isinstance(found, PhotoError) else found
            if not faces:
                remark(str(found or f"No face was found in {photo}."))
                failures += 1
            for face in faces:
                rows.append({field: getattr(face, field) for field, *_ in layout.values()})
                paths.append(str(photo))
                if json:
                    say_json(face.as_json())
            update(done, len(photos))
    arrays = {
        name: np.array([row[field] for row in rows], dtype).reshape(shape)
        for name, (field, shape, dtype) in layout.items()
    }
    return {"paths": paths, **arrays}, failures
