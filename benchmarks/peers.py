"""facesim against OpenCV and insightface: whole processes, the same photos, the same embedder."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import onnx

from benchmarks.everyday_photos import FULL_HD, PHONE, WEBCAM, group, portrait, write
from benchmarks.faces import lfw_photos
from benchmarks.measuring import Run, command, lead, seconds_of, table, whole_process
from benchmarks.publishing import publish
from benchmarks.release import Release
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


def folder_of(folder: Path, photos: list[Path | str]) -> Path:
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


def _lead(ours: Sequence[Run], theirs: Sequence[Run]) -> str:
    return lead([run.seconds for run in ours], [run.seconds for run in theirs])


def _compared(case: _Case, models: list[str]) -> list[object]:
    """They take turns, because a shared machine's speed drifts."""
    count, faces = len(list(case.photos.iterdir())), "main" if case.words[0] == "embed" else "all"
    peer = [sys.executable, "-m", "benchmarks.with_opencv", *models, case.photos, case.reduction, faces]
    words = [*case.words, case.photos]
    turns = ((command(*words), whole_process(peer), command(*words, "--precision", "exact")) for _ in range(_TURNS))
    ours, theirs, in_float = zip(*turns, strict=True)
    assert "no face" not in ours[0].out
    assert int(theirs[0].out) > 0.99 * count
    rates = (f"{count / median(one.seconds for one in runs):.1f}" for runs in (ours, theirs))
    memory = max(one.megabytes for one in (*ours, *in_float))
    return [f"{count:,} {case.title}", *rates, _lead(ours, theirs), _lead(in_float, theirs), f"{memory:.0f}"]


def _against_the_release(scratch: Path, photos: Path) -> str:
    release = Release(scratch)
    release.command("enroll", "--from", folder_of(scratch / "people", lfw_photos()[::74]))
    turns = (
        (command("identify", "--gallery", scratch / "gallery", photos), release.command("identify", photos))
        for _ in range(_TURNS)
    )
    return _lead(*zip(*turns, strict=True))


def run(scratch: Path) -> None:
    lfw, models = folder_of(scratch / "lfw", lfw_photos()[:PHOTOS]), opencv_models(scratch)
    phone = write(scratch / "phone", 200, lambda number: portrait(number, PHONE))
    webcam = write(scratch / "webcam", 100, lambda number: portrait(number, WEBCAM))
    full_hd = write(scratch / "1080p", 100, lambda number: portrait(number, FULL_HD))
    with Recognizer(scratch / "gallery") as recognizer:
        list(recognizer.enroll_many((photo.parent.name, photo) for photo in lfw_photos()[::74]))
    Recognizer(precision="exact").models.load()
    embed, identify = ["embed", "--out", scratch / "vectors.npz"], ["identify", "--gallery", scratch / "gallery"]
    cases = [
        _Case("of 720p, `identify`", webcam, identify, 1),
        _Case("of 1080p, `identify`", full_hd, identify, 1),
        _Case("groups, `identify`", write(scratch / "groups", 30, group), identify, 2),
        _Case("phone photos, `identify`", phone, identify, 2),
        _Case("phone photos, `embed`", phone, embed, 4),
        _Case("of 720p, `embed`", webcam, embed, 2),
        _Case("of LFW, `embed`", lfw, embed, 1),
    ]
    headings = ["Photos", "facesim, a second", "OpenCV", "Lead", "Lead in float", "Peak MB"]
    table(headings, (_compared(case, models) for case in cases), published_as="peers")
    over_the_release = _against_the_release(scratch, webcam)
    insightface = folder_of(scratch / "insightface", [assets.EXTRA_MODELS / "det_500m.onnx", models[1]])
    few = folder_of(scratch / "few", lfw_photos()[:200])
    seconds = whole_process([sys.executable, "-m", "benchmarks.with_insightface", insightface, few]).seconds
    publish(
        "other-peers",
        f"On the 720p pictures, the lead of `identify` over the last release is {over_the_release}.",
        f"insightface's `FaceAnalysis`, with `det_500m` and SFace, embeds {200 / seconds:.0f} LFW photos a second.",
    )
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
