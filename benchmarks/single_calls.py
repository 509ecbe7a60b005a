"""One call at a time, as a login, a page or a kiosk makes it, against OpenCV on all cores."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks import live, peers
from benchmarks.everyday_photos import WEBCAM, portrait, write
from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, lead, seconds_of, table, whole_process
from benchmarks.with_opencv import OpenCv
from facesim import Recognizer
from facesim.config import cores
from tests.support import assets
from tests.support.running import running_app

_TURNS = 5
_NINE_MEGAPIXELS = (3464, 2600)
_OPENCV_SCRIPT = """
import sys, cv2
detector = cv2.FaceDetectorYN.create(sys.argv[1], "", (250, 250))
embedder = cv2.FaceRecognizerSF.create(sys.argv[2], "")
photos = [cv2.imread(path) for path in sys.argv[3:]]
vectors = [embedder.feature(embedder.alignCrop(photo, detector.detect(photo)[1][0])) for photo in photos]
print(embedder.match(*vectors))
"""


def _compared(title: str, ours: Callable[[], object], theirs: Callable[[], object], calls: int) -> list[str]:
    """They take turns, because a shared machine's speed drifts. The first turn only warms them up."""
    turns = [(seconds_of(ours), seconds_of(theirs)) for _ in range(1 + _TURNS)][1:]
    own_seconds, other_seconds = zip(*turns, strict=True)
    times = (f"{1000 * median(seconds) / calls:.1f}" for seconds in (own_seconds, other_seconds))
    return [title, *times, lead(own_seconds, other_seconds)]


def _verifying(title: str, recognizer: Recognizer, peer: OpenCv, photos: Sequence[Path], flag: int) -> list[str]:
    pairs = list(zip(photos[::2], photos[1::2], strict=True))

    def with_opencv() -> None:
        for pair in pairs:
            first, second = (peer.embed(cv2.imread(str(photo), flag)) for photo in pair)
            assert np.isfinite(first @ second.T)

    return _compared(title, lambda: [recognizer.verify(*pair) for pair in pairs], with_opencv, len(pairs))


def _six_faces(number: int) -> np.ndarray:
    group = cv2.imread(str(assets.GROUP_PHOTO))
    return np.roll(group[20 + 3 * number :][: WEBCAM[1], : WEBCAM[0]], number, axis=1)


def _identifying(title: str, recognizer: Recognizer, peer: OpenCv, photos: Sequence[Path], faces: int) -> list[str]:
    def ours() -> None:
        assert all(len(recognizer.identify(photo)) == faces for photo in photos)

    def theirs() -> None:
        assert all(len(peer.embed_all(cv2.imread(str(photo)))) == faces for photo in photos)

    return _compared(title, ours, theirs, len(photos))


def _on_the_socket(gallery: Path, peer: OpenCv) -> list[str]:
    frames = [assets.jpeg(frame) for frame in assets.frames("walk.mkv")]

    def theirs() -> None:
        for frame in frames:
            peer.embed(cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR))

    with running_app(gallery) as app:
        title = "The live socket, one moving face"
        return _compared(title, lambda: live.view(app, frames, len(frames)), theirs, len(frames))


def _whole_command(models: list[str]) -> list[str]:
    photos = lfw_photos()[:2]
    script = [sys.executable, "-c", _OPENCV_SCRIPT, *models, *photos]
    title = "`facesim verify` as a whole command"
    return _compared(title, lambda: command("verify", *photos, codes=(0, 1)), lambda: whole_process(script), 1)


def _folder(scratch: Path, models: list[str]) -> list[str]:
    photos = peers.folder_of(scratch / "lfw", lfw_photos()[:1000])
    peer = [sys.executable, "-m", "benchmarks.with_opencv", *models, photos, 1, "main"]
    words = ["embed", "--out", scratch / "vectors.npz", photos]
    return _compared("`embed`, each of 1,000 LFW photos", lambda: command(*words), lambda: whole_process(peer), 1000)


def run(scratch: Path) -> None:
    models = peers.opencv_models(scratch)
    peer = OpenCv(*models, threads=cores())
    large = sorted(write(scratch / "large", 12, lambda number: portrait(number, _NINE_MEGAPIXELS)).iterdir())
    groups = sorted(write(scratch / "groups", 12, _six_faces).iterdir())
    frames = assets.frames("walk.mkv")
    stills = sorted(write(scratch / "stills", 20, lambda number: frames[4 * number]).iterdir())
    with Recognizer(scratch / "gallery") as recognizer:
        live.enroll_fifty(recognizer)
        rows = [
            _verifying("`verify`, two LFW photos", recognizer, peer, lfw_photos()[::90][:80], cv2.IMREAD_COLOR),
            _verifying("`verify`, two of 9 megapixels", recognizer, peer, large, cv2.IMREAD_REDUCED_COLOR_8),
            _identifying("`identify`, one face from a webcam", recognizer, peer, stills, faces=1),
            _identifying("`identify`, six faces in 720p", recognizer, peer, groups, faces=6),
        ]
    rows += [_on_the_socket(scratch / "gallery", peer), _whole_command(models), _folder(scratch, models)]
    table(["One call", "facesim, ms", "OpenCV, ms", "Lead"], rows, published_as="single-calls")
