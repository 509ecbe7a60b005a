"""facesim against OpenCV and insightface: whole processes, the same photos, the same embedder."""

import shutil
import sys
from pathlib import Path
from statistics import median

import cv2
import onnx
from PIL import Image

from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, median_seconds, seconds_of, table, whole_process
from benchmarks.with_opencv import OpenCv
from facesim import Recognizer
from facesim.inference.graphs import with_float_weights
from facesim.vision.photos import load_photo
from tests.support import assets
from tests.support.inside import pipeline_of
from tests.support.made_up import SFACE
from tests.support.running import FACESIM

PHOTOS = 3000
_TURNS = 5


def opencv_models(scratch: Path) -> list[str]:
    """With the weights expanded to float, which is how OpenCV runs them fastest."""
    for file in SFACE.files:
        onnx.save(with_float_weights((assets.models() / "sface" / file.name).read_bytes()), scratch / file.name)
    return [str(scratch / file.name) for file in (SFACE.detector, SFACE.embedder)]


def _folder_of(folder: Path, photos: list[Path | str]) -> Path:
    folder.mkdir()
    for number, photo in enumerate(photos):
        shutil.copy(photo, folder / f"{number:05}{Path(photo).suffix}")
    return folder


def run(scratch: Path) -> None:
    everything, out, models = lfw_photos(), scratch / "vectors.npz", opencv_models(scratch)
    photos = _folder_of(scratch / "photos", everything[:PHOTOS])
    insightface = _folder_of(scratch / "insightface", [assets.EXTRA_MODELS / "det_500m.onnx", models[1]])
    for precision in ("auto", "exact"):
        command("verify", *everything[:2], "--precision", precision, codes=(0, 1))  # Tunes the models, once for good.
    programs = {
        "`facesim embed`": [*FACESIM, "embed", photos, "--out", out],
        "`facesim embed --precision exact`": [*FACESIM, "embed", photos, "--out", out, "--precision", "exact"],
        "OpenCV": [sys.executable, "-m", "benchmarks.with_opencv", *models, photos],
        "insightface": [sys.executable, "-m", "benchmarks.with_insightface", insightface, photos],
    }
    rates: dict[str, list[float]] = {name: [] for name in programs}
    # They take turns, because a shared machine's speed drifts. The slowest runs once, in the middle.
    for turn in range(_TURNS):
        for name, words in programs.items():
            if name != "insightface" or turn == _TURNS // 2:
                rates[name].append(PHOTOS / whole_process(words).seconds)
    ours = median(rates["`facesim embed`"])
    table(
        [f"{PHOTOS:,} LFW photos", "Photos a second", "Slowest and fastest run", "facesim's lead"],
        ([n, f"{median(r):.0f}", f"{min(r):.0f}, {max(r):.0f}", f"{ours / median(r):.2f} x"] for n, r in rates.items()),
    )
    _stages(everything[:200], OpenCv(*models))
    _memory_and_start(scratch, photos)


def _stages(photos: list[Path], peer: OpenCv) -> None:
    """Where one core's time goes."""
    pipeline, decoded = pipeline_of(Recognizer()), [load_photo(photo).pixels for photo in photos]
    crops = [pipeline.detect_main(pixels).main_face().crop for pixels in decoded]
    stages = {
        "Decoding": lambda: [load_photo(photo) for photo in photos],
        "Finding and aligning": lambda: [pipeline.detect_main(pixels).main_face() for pixels in decoded],
        "Embedding": lambda: pipeline.embed_crops(crops),
        "OpenCV, all of it": lambda: [peer.embed(cv2.imread(str(photo))) for photo in photos],
    }
    turns = [[seconds_of(stage) * 1000 / len(photos) for stage in stages.values()] for _ in range(_TURNS)]
    table(["", *stages], [["ms a photo", *(f"{median(times):.1f}" for times in zip(*turns, strict=True))]])


def _memory_and_start(scratch: Path, photos: Path) -> None:
    canvas = Image.new("RGB", (4000, 3000), "grey")
    canvas.paste(Image.open(assets.GROUP_PHOTO), (2000, 1500))
    canvas.save(scratch / "large.jpg")
    large, out, pair = _folder_of(scratch / "large", [scratch / "large.jpg"] * 100), scratch / "v.npz", lfw_photos()[:2]
    command("enroll", "Ada", pair[0], "--gallery", scratch / "gallery")
    table(
        ["Command", "Time and memory"],
        [
            [f"`embed`, {PHOTOS:,} photos", command("embed", photos, "--out", out)],
            [f"`embed`, {len(lfw_photos()):,} photos", command("embed", assets.LFW, "--out", out)],
            ["`embed`, 100 photos of 4000 x 3000", command("embed", large, "--out", out)],
            ["`identify`, the same, six faces each", command("identify", large, "--gallery", scratch / "gallery")],
            ["`verify`", f"{median_seconds(lambda _: command('verify', *pair, codes=(0, 1)), range(5)):.2f} s"],
            ["`--help`", f"{median_seconds(lambda _: command('--help'), range(5)):.2f} s"],
        ],
    )
