"""Process-wide settings. Only facesim's own entry points apply them; the library never does."""

import ctypes
import logging
import os
import platform
import sys
import warnings
from pathlib import Path

from facesim.config import MAX_PHOTO_PIXELS

REQUEST_LOGGER = "facesim.requests"
# Parameters of glibc's mallopt.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def set_up_process(*, verbose: bool) -> None:
    """Configure threads, Pillow and logging. Call this before any photo is decoded."""
    # Each core works on a photo of its own, so the libraries' own threads would only get in the way.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    _avoid_unreadable_home()
    from PIL import Image

    # facesim checks every photo against its own, higher limit.
    Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    # Only facesim's own loggers are turned up, because those of its libraries might print users' data.
    logger = logging.getLogger("facesim")
    logger.handlers = [handler]
    logger.propagate = False
    logger.setLevel(logging.INFO if verbose else logging.WARNING)
    logging.getLogger(REQUEST_LOGGER).setLevel(logging.INFO)


def _avoid_unreadable_home() -> None:
    """Point HOME at a missing folder if the real one cannot be read, as is usual for a service.

    Streamlit copes with a home that is missing, but not with one that it may not read.
    """
    try:
        Path("~/.streamlit").expanduser().stat()
    except PermissionError:
        os.environ["HOME"] = "/nonexistent"
    except (OSError, RuntimeError):
        pass


def set_up_for_serving() -> None:
    """Tune the interpreter and the allocator for an app that runs for months and serves several people at once."""
    # A recognition releases the GIL dozens of times, and waits this long to get it back if another thread is busy.
    sys.setswitchinterval(0.001)
    if platform.libc_ver()[0] == "glibc":
        # By itself, glibc lets each thread keep the memory of the largest photo that it ever decoded.
        library = ctypes.CDLL(None)
        library.mallopt(_M_MMAP_THRESHOLD, 8 * 2**20)
        library.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
