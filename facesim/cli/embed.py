"""facesim embed"""

from pathlib import Path
from typing import Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config
from facesim.disk import check_outputs, replacing
from facesim.errors import PhotoError
from facesim.words import counted


@shared.configured(shared.GALLERY_IF_GIVEN, shared.PACK, shared.INFERENCE)
def embed(
    config: Config,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="An .npz of `paths` and `vectors`.")],
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Write the unit vector of each photo's main face.

    Example: facesim embed photos --out vectors.npz
    """
    import numpy as np

    from facesim.tables.folders import SkippedFiles, photo_files

    recognizer = open_recognizer(config)
    skipped = SkippedFiles()
    photos = photo_files(paths, skipped)
    check_outputs([out], photos if out.exists() else ())
    load_models(recognizer, yes)
    kept: list[str] = []
    vectors = np.empty((len(photos), recognizer.models.dimension), np.float32)
    with progress_bar("Embedding") as update:
        for done, (photo, found) in enumerate(zip(photos, recognizer.embed_many(photos), strict=True), 1):
            if isinstance(found, PhotoError):
                remark(str(found))
            else:
                vectors[len(kept)] = found
                kept.append(str(photo))
            update(done, len(photos))
    with replacing(out, private=True) as file:
        np.savez(file, paths=np.array(kept, dtype=str), vectors=vectors[: len(kept)])
    if json:
        say_json({"photos": len(photos), "embedded": len(kept), "out": str(out)})
    else:
        say(f"Wrote {counted(len(kept), 'vector')} to {out}")
    if skipped:
        remark(str(skipped))
    raise typer.Exit(SOME_REFUSED if len(kept) < len(photos) else 0)
