"""The live socket against a bare OpenCV loop, at 640 x 480 with 50 people enrolled."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.faces import lfw_photos
from benchmarks.measuring import megabytes, seconds_of, table
from benchmarks.peers import opencv_models
from benchmarks.with_opencv import OpenCv
from facesim import Recognizer
from tests.support import assets
from tests.support.running import App, exchange, running_app

_FRAMES = 150


def view(app: App, frames: list[bytes], count: int) -> float:
    """Frames a second, for a viewer who sends the next when the last is answered."""
    with app.socket() as socket:
        start = time.perf_counter()
        faces = sum(len(exchange(socket, frame)["faces"]) for frame in islice(cycle(frames), count))
        assert faces > 0.95 * count
        return count / (time.perf_counter() - start)


def _turn(app: App, frames: list[bytes], peer: OpenCv, decoded: list[np.ndarray]) -> list[float]:
    bare = _FRAMES / seconds_of(lambda: [peer.embed(frame) for frame in islice(cycle(decoded), _FRAMES)])
    alone, hurried = view(app, frames, _FRAMES), view(app, frames[::5], _FRAMES)
    with ThreadPoolExecutor(4) as pool:
        slowest = min(pool.map(lambda _: view(app, frames, _FRAMES), range(4)))
    return [bare, alone, hurried, slowest]


def enroll_fifty(recognizer: Recognizer) -> None:
    list(recognizer.enroll_many(((photo.parent.name, photo) for photo in lfw_photos()[::100][:49]), force=True))
    recognizer.enroll("Walker", assets.frames("book.mkv")[0])
    assert recognizer.gallery.count() == 50


def run(scratch: Path) -> None:
    with Recognizer(scratch / "gallery") as recognizer:
        enroll_fifty(recognizer)
    frames, peer = list(map(assets.jpeg, assets.frames("walk.mkv"))), OpenCv(*opencv_models(scratch))
    decoded = [cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR) for frame in frames]
    with running_app(scratch / "gallery") as app:
        with app.socket() as socket:
            named = [any(face["name"] == "Walker" for face in exchange(socket, one)["faces"]) for one in frames]
        # They take turns, because a shared machine's speed drifts.
        rates = np.median([_turn(app, frames, peer, decoded) for _ in range(7)], axis=0)
        names = (
            "OpenCV, on decoded frames",
            "One viewer",
            "The video five times as fast",
            "The slowest of four viewers",
        )
        rows = ([name, f"{rate:.0f}", f"{rate / rates[0]:.2f} x"] for name, rate in zip(names, rates, strict=True))
        table(["", "Frames a second", "Of OpenCV"], rows, published_as="live")
        before = megabytes(app.process.pid)
        view(app, frames, 10_000)
        print(
            f"The app holds {before:.0f} MB before 10,000 more frames, and {megabytes(app.process.pid):.0f} MB after."
        )
    print(f"Enrolled from one frame of book.mkv, she is named in {sum(named)} of walk.mkv's {len(named)} frames.")
