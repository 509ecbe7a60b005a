"""An embedder as heavy as buffalo_l's. Its weights are random, so only speed and memory are measured."""

import shutil
import time
from pathlib import Path
from statistics import median

from benchmarks.faces import lfw_photos
from benchmarks.live import view
from benchmarks.measuring import command, median_seconds, table
from benchmarks.peers import folder_of
from facesim import Recognizer
from tests.support import assets
from tests.support.heavy_model import HEAVY_PACK, add_heavy_pack
from tests.support.running import App, exchange, running_app

_CAMERA_RATE = 30
_FRAMES = 300
_TURNS = 3
_PAIRS = 20
_FOLDER_SIZE = 500
# Random weights give any two faces a high score. So a face is named at the first threshold. At the second it is
# unnamed, and close enough to the threshold that the session keeps trying, which costs the most.
_THRESHOLDS = {"named": 0.4, "unnamed": 0.9999}


def _at_a_cameras_pace(app: App, frames: list[bytes], is_named: bool) -> float:
    """Frames answered a second. The camera goes on during an answer, and then its latest frame is sent."""
    names = []
    with app.socket() as socket:
        start = time.perf_counter()
        number = 0
        while number < _FRAMES:
            time.sleep(max(start + number / _CAMERA_RATE - time.perf_counter(), 0))
            faces = exchange(socket, frames[number % len(frames)])["faces"]
            names.append(any(face["name"] for face in faces))
            latest = int((time.perf_counter() - start) * _CAMERA_RATE)
            number = max(latest, number + 1)
        seconds = max(time.perf_counter() - start, _FRAMES / _CAMERA_RATE)
    assert (median(names) > 0.5) == is_named
    return len(names) / seconds


def _live_rows(gallery: Path, models: Path, kind: str) -> list[list[str]]:
    walk = [assets.jpeg(frame) for frame in assets.frames("walk.mkv")]
    # Played forth and back, the face never jumps.
    frames = walk + walk[::-1]
    with Recognizer(gallery, pack=HEAVY_PACK, models=models) as recognizer:
        recognizer.enroll("Walker", assets.frames("book.mkv")[0])
        recognizer.gallery.configure(threshold=_THRESHOLDS[kind])
    with running_app(gallery, FACESIM_MODELS=str(models)) as app:
        view(app, frames, _CAMERA_RATE)
        paced = median(_at_a_cameras_pace(app, frames, kind == "named") for _ in range(_TURNS))
        unpaced = median(view(app, frames, _FRAMES) for _ in range(_TURNS))
        peak = f"{app.peak_megabytes:,.0f}"
    return [
        [
            f"Live, one {kind} face, from a camera of {_CAMERA_RATE} frames a second",
            f"{paced:.0f} frames a second",
            peak,
        ],
        [f"Live, one {kind} face, as fast as it is answered", f"{unpaced:.0f} frames a second", peak],
    ]


def _library_rows(models: Path) -> list[list[str]]:
    photos = lfw_photos()[::90][: 2 * _PAIRS]
    pairs = list(zip(photos[::2], photos[1::2], strict=True))
    with Recognizer(pack=HEAVY_PACK, models=models) as recognizer:
        recognizer.models.load()
        one_face = median_seconds(recognizer.embed, photos)
        one_pair = median_seconds(lambda pair: recognizer.verify(*pair), pairs)
    return [
        ["`embed`, one LFW photo", f"{1000 * one_face:.0f} ms", ""],
        ["`verify`, two LFW photos", f"{1000 * one_pair:.0f} ms", ""],
    ]


def run(scratch: Path) -> None:
    models = shutil.copytree(assets.models(), scratch / "models")
    add_heavy_pack(models)
    options = "--pack", HEAVY_PACK, "--models", models
    rows = []
    for title in ("`facesim verify`, the first use of the pack", "`facesim verify` as a whole command"):
        verified = command("verify", *lfw_photos()[:2], *options, codes=(0, 1))
        rows.append([title, f"{verified.seconds:.1f} s", f"{verified.megabytes:,.0f}"])
    rows += _library_rows(models)
    folder = folder_of(scratch / "lfw", lfw_photos()[:_FOLDER_SIZE])
    embedded = command("embed", "--out", scratch / "vectors.npz", folder, *options)
    rate = f"{_FOLDER_SIZE / embedded.seconds:.0f} photos a second"
    rows.append([f"`facesim embed`, a folder of {_FOLDER_SIZE} LFW photos", rate, f"{embedded.megabytes:,.0f}"])
    for kind in _THRESHOLDS:
        rows += _live_rows(scratch / kind, models, kind)
    table(["", "Speed", "Peak memory, MB"], rows, published_as="heavy-model")
