"""The cache of files that are derived from a publisher's model."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress

from facesim.disk import replacing
from facesim.errors import ModelError
from facesim.packs.catalog import ModelFile
from facesim.packs.folder import ModelFolder

logger = logging.getLogger(__name__)


def derived(folder: ModelFolder, file: ModelFile, recipe: str, make: Callable[[bytes], bytes], suffix: str) -> bytes:
    """Return `make(published file)`. The result is cached on the disk under the name of its `recipe`.

    It is kept beside the original or, where that is read-only, in the user's cache. Its name ends in its own CRC, so
    a damaged copy is noticed and made again.
    """
    published = folder.read(file)
    stem = f"{file.checksums[0][:16]}.{recipe}"
    places = [folder.path / file.folder / "tuned", folder.cache / "tuned"]
    for place in places:
        for path in place.glob(f"{stem}.*{suffix}"):
            with suppress(OSError):
                content = path.read_bytes()
                if path.name == f"{stem}.{zlib.crc32(content):08x}{suffix}":
                    return content
                path.unlink()
    logger.info("Deriving %s from %s", recipe, file.name)
    try:
        content = make(published)
    except ModelError:
        raise
    except Exception as error:  # protobuf and onnx share no base class for "this is not a model".
        raise ModelError(f"{folder.home_of(file)} is not a usable ONNX model: {error}") from error
    for place in places:
        with suppress(OSError):
            place.mkdir(parents=True, exist_ok=True)
            with replacing(place / f"{stem}.{zlib.crc32(content):08x}{suffix}", public=True) as output:
                output.write(content)
            break
    return content
