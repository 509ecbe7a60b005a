"""Video files made of frames, and a scene in which people come and go."""

from functools import cache
from itertools import chain

import av
import numpy as np

from tests.support.faces import clip

RATE = 20
EMPTY = np.full((480, 640, 3), 128, np.uint8)


@cache
def _clip_of(name):
    return clip(name, mirrored=True)


def scene(*parts):
    """Each part is who is in view, or None, and for how many seconds."""
    return [
        _clip_of(name)[number % 40] if name else EMPTY
        for name, seconds in parts
        for number in range(round(seconds * RATE))
    ]


def add_h264(container, frame, rate=RATE, **options):
    stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "tune": "zerolatency", "g": "10"} | options)
    stream.height, stream.width = frame.shape[:2]
    return stream


def write_video(target, frames, format=None, rate=RATE, **options):
    frames = iter(frames)
    first = next(frames)
    with av.open(target, "w", format=format) as container:
        stream = add_h264(container, first, rate, **options)
        for frame in chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        container.mux(stream.encode())
    return target
