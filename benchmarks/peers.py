"""facesim against OpenCV and insightface: whole processes, the same photos, the same embedder."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import onnx

from benchmarks.everyday_photos import PHONE, WEBCAM, group, portrait, write
from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, seconds_of, table, whole_process
from facesim import Recognizer
from facesim.images.photos import load_photo
from facesim.packs.graphs import with_float_weights
from tests.support import assets
from tests.support.inside import pipeline_of
from tests.support.made_up import SFACE

PHOTOS = 3000
_TURNS = 3


def opencv_models(scratch: Path) -> list[str]:
    """With the weights expanded to float, which is how OpenCV runs them fastest."""
    for file in (SFACE.detector, SFACE.embedder):
        onnx.save(with_float_weights((assets.models() / "sface" / file.name).read_bytes()), scratch / file.name)
    return [str(scratch / file.name) for file in (SFACE.detector, SFACE.embedder)]


def _folder_of(folder: Path, photos: list[Path | str]) -> Path:
    folder.mkdir()
    for number, photo in enumerate(photos):
        shutil.copy(photo, folder / f"{number:05}{Path(photo).suffix}")
    return folder


@dataclass(frozen=True)
class _Case:
    title: str
    photos: Path
    words: list[object]
    """facesim's command, without the photos."""
    reduction: int
    """The most that OpenCV can reduce the photos by, and still find the same faces."""


def _compared(case: _Case, models: list[str]) -> list[object]:
    """They take turns, because a shared machine's speed drifts."""
    count, faces = len(list(case.photos.iterdir())), "main" if case.words[0] == "embed" else "all"
    peer = [sys.executable, "-m", "benchmarks.with_opencv", *models, case.photos, case.reduction, faces]
    ours, theirs = zip(*((command(*case.words, case.photos), whole_process(peer)) for _ in range(_TURNS)), strict=True)
    assert "no face" not in ours[0].out
    leads = sorted(other.seconds / own.seconds for own, other in zip(ours, theirs, strict=True))
    rates = (f"{count / median(one.seconds for one in runs):.1f}" for runs in (ours, theirs))
    lead = f"{median(leads):.2f} ({leads[0]:.2f} to {leads[-1]:.2f})"
    return [case.title, count, *rates, lead, f"{max(one.megabytes for one in ours):.0f} MB", theirs[0].out.strip()]


def run(scratch: Path) -> None:
    lfw, models = _folder_of(scratch / "lfw", lfw_photos()[:PHOTOS]), opencv_models(scratch)
    phone = write(scratch / "phone", 200, lambda number: portrait(number, PHONE))
    webcam = write(scratch / "webcam", 100, lambda number: portrait(number, WEBCAM))
    with Recognizer(scratch / "gallery") as recognizer:
        list(recognizer.enroll_many((photo.parent.name, photo) for photo in lfw_photos()[::74]))
    Recognizer(precision="exact").models.load()
    embed, identify = ["embed", "--out", scratch / "vectors.npz"], ["identify", "--gallery", scratch / "gallery"]
    cases = [
        _Case("Phone photos, `embed`", phone, embed, 4),
        _Case("Phone photos, `identify`", phone, identify, 2),
        _Case("Webcam frames, `embed`", webcam, embed, 2),
        _Case("Webcam frames, `identify`", webcam, identify, 1),
        _Case("Group photos, `identify`", write(scratch / "groups", 30, group), identify, 2),
        _Case("LFW, `embed`", lfw, embed, 1),
        _Case(
            "LFW, `embed --precision exact`",
            _folder_of(scratch / "some", lfw_photos()[:1000]),
            [*embed, "--precision", "exact"],
            1,
        ),
    ]
    headings = ["Case", "Photos", "facesim, a second", "OpenCV", "facesim's lead", "Memory", "OpenCV found a face in"]
    table(headings, (_compared(case, models) for case in cases))
    insightface = _folder_of(scratch / "insightface", [assets.EXTRA_MODELS / "det_500m.onnx", models[1]])
    few = _folder_of(scratch / "few", lfw_photos()[:200])
    seconds = whole_process([sys.executable, "-m", "benchmarks.with_insightface", insightface, few]).seconds
    print(f"insightface embeds {200 / seconds:.1f} LFW photos a second.\n")
    rows = [["Phone", *_stages(sorted(phone.iterdir())[:20], 960)], ["LFW", *_stages(lfw_photos()[:200], None)]]
    table(["ms a photo, on one core", "Decoding", "Finding and aligning the main face", "Embedding"], rows)


def _stages(photos: list[Path], enough: int | None) -> list[str]:
    pipeline, decoded = pipeline_of(Recognizer()), [load_photo(photo, enough=enough).pixels for photo in photos]
    crops = [pipeline.detect_main(pixels).main_face().crop for pixels in decoded]
    stages = (
        lambda: [load_photo(photo, enough=enough) for photo in photos],
        lambda: [pipeline.detect_main(pixels).main_face() for pixels in decoded],
        lambda: pipeline.embed_crops(crops),
    )
    return [f"{median(seconds_of(stage) for _ in range(_TURNS)) * 1000 / len(photos):.1f}" for stage in stages]
