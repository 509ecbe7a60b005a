"""Settings that reach the whole process. Only facesim's own entry points make them; the library never does."""

import ctypes
import logging
import os
import platform
import sys
import warnings
from pathlib import Path

from facesim.config import MAX_PHOTO_PIXELS

REQUEST_LOGGER = "facesim.requests"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def set_up_process(*, verbose: bool) -> None:
    """Call it before any photo is looked at."""
    # Each core works on a photo of its own, so the libraries' own threads would only get in the way.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    _leave_a_closed_home()
    from PIL import Image

    # facesim checks every photo against its own, higher limit.
    Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    # Only facesim's own loggers are turned up, because those of its libraries might print users' data.
    logger = logging.getLogger("facesim")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO if verbose else logging.WARNING)
    logging.getLogger(REQUEST_LOGGER).setLevel(logging.INFO)


def _leave_a_closed_home() -> None:
    """A service may be kept out of its home. Streamlit copes with one that is missing, but not with that."""
    try:
        Path("~/.streamlit").expanduser().stat()
    except PermissionError:
        os.environ["HOME"] = "/nonexistent"
    except (OSError, RuntimeError):
        pass


def set_up_for_serving() -> None:
    """An app runs for months, and its threads serve different people."""
    # A recognition lets go of the interpreter dozens of times, and waits this long whenever another thread is busy.
    sys.setswitchinterval(0.001)
    if platform.libc_ver()[0] == "glibc":
        # By itself, glibc lets each thread keep the memory of the largest photo that it ever decoded.
        library = ctypes.CDLL(None)
        library.mallopt(_M_MMAP_THRESHOLD, 8 * 2**20)
        library.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
