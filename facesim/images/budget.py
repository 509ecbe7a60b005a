"""The one memory budget that all decoding of photos in a process shares."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import ExifTags, Image

from facesim.config import DECODING_MEGABYTES

# The rest of the budget is never taken by one photo, so that ordinary ones need not wait for a huge one.
_SHARE_OF_ONE = 0.9
# Bytes for each pixel that a decoder holds beside the image that it fills.
_WORKING_BYTES = {"WEBP": 12, "HEIF": 5, "AVIF": 7}
_BYTES_OF_MODES = {"1": 1, "L": 1, "P": 1, "I;16": 2, "I;16B": 2, "I;16L": 2}


class Budget:
    def __init__(self, megabytes: int) -> None:
        self.megabytes, self._taken, self._freed = megabytes, 0, threading.Condition()

    @contextmanager
    def taking(self, needed: int) -> Iterator[None]:
        """Wait until that many bytes are free. Raises `ValueError` at once if they never could be."""
        total = self.megabytes * 10**6
        if needed > (most := _SHARE_OF_ONE * total):
            raise ValueError(
                f"it would take {needed // 10**6:,} MB to decode, and the limit is {most // 10**6:,.0f} MB. "
                "Make it smaller, or save it as a baseline JPEG"
            )
        with self._freed:
            self._freed.wait_for(lambda: self._taken + needed <= total)
            self._taken += needed
        try:
            yield
        finally:
            with self._freed:
                self._taken -= needed
                self._freed.notify_all()


budget = Budget(DECODING_MEGABYTES)


def bytes_to_decode(image: Image.Image, full_pixels: int) -> int:
    """An estimate from the header. `full_pixels` is more than the image's size for a JPEG that is decoded reduced."""
    bands = len(image.getbands())
    own = image.width * image.height * _BYTES_OF_MODES.get(image.mode, 4)
    if image.format == "TIFF":
        # A strip is decoded apart, and may be all of it. Pillow turns the image upright with a copy.
        tags = image.getexif()
        strip = min(tags.get(ExifTags.Base.RowsPerStrip, image.height) / image.height, 1)
        return round(own * (1 + (strip if tags.get(ExifTags.Base.Orientation, 1) == 1 else 1)))
    if image.format == "JPEG2000":
        return own + (4 * bands + 4) * full_pixels
    if image.info.get("progressive"):
        # Every coefficient of the whole picture is held until the last pass.
        samples = [across * down for _, across, down, _ in getattr(image, "layer", [])] or [1]
        return own + 2 * full_pixels * sum(samples) // max(*samples, 1)
    return own + _WORKING_BYTES.get(image.format or "", 0) * full_pixels
