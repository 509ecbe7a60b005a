"""Trying the INT8 embedder on this processor, where it may be slower than float, or saturate."""

import platform
import re
import timeit
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facesim.arrays import Doubles, Floats
from facesim.matching.measures import cosine
from facesim.packs.sessions import RUNTIME_VERSION, Session

# On the drawn face, sound kernels give 0.99 or more, and saturating ones about 0.96.
_AGREES_FROM = 0.985
# The centre, width and height of each eye and brow, of the nose and of the mouth.
_DRAWN_FEATURES = (
    (38, 52, 8, 4),
    (74, 52, 8, 4),
    (38, 42, 12, 2.5),
    (74, 42, 12, 2.5),
    (56, 77, 9, 3),
    (56, 92, 16, 3),
)
_LINUX_PROCESSORS = Path("/proc/cpuinfo")


@dataclass(frozen=True)
class Trial:
    agreement: float
    """The cosine to the exact graph's vector."""
    speedup: float

    @property
    def agrees(self) -> bool:
        return self.agreement >= _AGREES_FROM

    @property
    def wins(self) -> bool:
        return self.agrees and self.speedup > 1.1


def processor_key() -> str:
    """Identify the kind of processor, so that machines that share a models folder each run their own trial."""
    # Linux lists the processor's features. Other systems name its model, from which the features follow.
    if _LINUX_PROCESSORS.is_file():
        processor = str(re.findall(r"^(?:flags|Features).*", _LINUX_PROCESSORS.read_text(), re.MULTILINE)[:1])
    else:
        processor = platform.processor()
    description = f"{platform.machine()} {processor} {RUNTIME_VERSION}"
    return f"{zlib.crc32(description.encode()):08x}"


def compare(exact: Session, candidate: Session) -> Trial:
    feed = {exact.get_inputs()[0].name: _drawn_face()}

    def seconds(session: Session) -> float:
        return min(timeit.repeat(lambda: session.run(None, feed), number=1, repeat=5))

    vectors = (session.run(None, feed)[0].ravel() for session in (exact, candidate))
    return Trial(float(cosine(*vectors)), seconds(exact) / seconds(candidate))


def _drawn_face() -> Floats:
    """Draw an oval with eyes, brows, a nose and a mouth. It drives the kernels as a photo does, and needs no file."""
    rows, columns = np.mgrid[:112, :112]

    def blob(x: float, y: float, width: float, height: float) -> Doubles:
        spot: Doubles = np.exp(-(((columns - x) / width) ** 2) - ((rows - y) / height) ** 2)
        return spot

    grey = 40 + 170 * blob(56, 62, 48, 64)
    for feature in _DRAWN_FEATURES:
        grey *= 1 - 0.6 * blob(*feature)
    face: Floats = (grey * np.array([1, 0.8, 0.7])[:, None, None]).round()[None].astype(np.float32)
    return face
