"""What a scene costs, beside the last release and beside its bare decoding."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks import release
from benchmarks.measuring import table
from benchmarks.watching import AS_A_CAMERA_ENCODES, RATE, SECONDS, room_frames
from tests.support import assets
from tests.support.running import environment
from tests.support.videos import write_video

_TURNS = 5
# It prints the processor's seconds for watching, and for only decoding. The first watch loads what it needs.
_PROGRAM = """
import sys, time, av
from facesim import Recognizer
from facesim.process import set_up_process
set_up_process(verbose=False)
recognizer = Recognizer()
recognizer.enroll("Walker", sys.argv[1])
list(recognizer.watch(sys.argv[1] + ".mp4"))
start = time.process_time()
list(recognizer.watch(sys.argv[2]))
watched = time.process_time()
with av.open(sys.argv[2]) as video:
    video.streams.video[0].codec_context.thread_count = 1
    for _ in video.decode(video=0):
        pass
print(watched - start, time.process_time() - watched)
"""


def _seconds(code: Path, photo: Path, clip: Path) -> list[float]:
    words = [sys.executable, "-c", _PROGRAM, photo, clip]
    done = subprocess.run(words, cwd=code, env=environment(), stdout=subprocess.PIPE, check=True)
    return list(map(float, done.stdout.split()))


def run(scratch: Path) -> None:
    (photo := scratch / "walker.jpg").write_bytes(assets.jpeg(assets.frames("book.mkv")[0]))
    write_video(f"{photo}.mp4", assets.frames("book.mkv")[:5])
    scenes = {
        "Still, 1080p": room_frames(SECONDS, is_still=True),
        "Busy, 1080p": room_frames(SECONDS, is_still=False),
        "Still, 4K": (cv2.resize(frame, (3840, 2160)) for frame in room_frames(SECONDS, is_still=True)),
    }
    released, rows = release.unpacked(scratch), []
    for title, frames in scenes.items():
        clip = write_video(scratch / "scene.mp4", frames, rate=RATE, **AS_A_CAMERA_ENCODES)
        turns = [[*_seconds(assets.ROOT, photo, clip), _seconds(released, photo, clip)[0]] for _ in range(_TURNS)]
        now, decoding, before = np.transpose(turns)
        rows.append([title, *(f"{np.median(figures):.2f}" for figures in (now, now / before, now / decoding))])
    table([f"{SECONDS} s", "Seconds of a core", f"Against {release.COMMIT}", "Against decoding"], rows)
