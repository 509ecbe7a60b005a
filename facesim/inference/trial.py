"""Trying the INT8 embedder on this processor, where it may be slower than float, or saturate."""

import importlib.util
import platform
import timeit
import zlib
from dataclasses import dataclass
from pathlib import Path

import numkong
import numpy as np
from PIL import Image

from facesim.arrays import Floats
from facesim.errors import ModelError
from facesim.inference.sessions import RUNTIME_VERSION, Session
from facesim.matching.measures import cosine

# Sound kernels give 0.99 or more on the sample, and saturating ones far less.
_AGREES_FROM = 0.985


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
    """Differs where a trial could end differently, as when machines share one models folder."""
    features = sorted(name for name, present in numkong.get_capabilities().items() if present)
    return f"{zlib.crc32(f'{platform.machine()} {features} {RUNTIME_VERSION}'.encode()):08x}"


def compare(exact: Session, candidate: Session) -> Trial:
    feed = {exact.get_inputs()[0].name: _sample_face()}

    def seconds(session: Session) -> float:
        return min(timeit.repeat(lambda: session.run(None, feed), number=1, repeat=5))

    vectors = (session.run(None, feed)[0].ravel() for session in (exact, candidate))
    return Trial(float(cosine(*vectors)), seconds(exact) / seconds(candidate))


def _sample_face() -> Floats:
    """The aligned crop that insightface ships. It is found without importing the library, which takes seconds."""
    library = importlib.util.find_spec("insightface")
    try:
        folder = Path(library.origin or "").parent if library else Path()
        with Image.open(folder / "data" / "images" / "Tom_Hanks_54745.png") as image:
            return np.asarray(image.convert("RGB"), np.float32).transpose(2, 0, 1)[None].copy()
    except OSError as error:
        raise ModelError("insightface's sample face is missing. Reinstall it, or use --precision exact.") from error
