"""The one memory budget that all decoding of photos in a process shares."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import ExifTags, Image

from facesim.config import DECODING_MEGABYTES

# One photo never takes more than this share of the budget, so that ordinary photos need not wait for a huge one.
_MAX_SHARE_PER_PHOTO = 0.9
# Bytes for each pixel that a decoder holds beside the image that it fills.
_WORKING_BYTES = {"WEBP": 12, "HEIF": 5, "AVIF": 7}
_BYTES_OF_MODES = {"1": 1, "L": 1, "P": 1, "I;16": 2, "I;16B": 2, "I;16L": 2}


class Budget:
    def __init__(self, megabytes: int) -> None:
        self.megabytes = megabytes
        self._taken = 0
        self._freed = threading.Condition()

    @contextmanager
    def taking(self, needed: int) -> Iterator[None]:
        """Wait until `needed` bytes are free, and hold them. Raise `ValueError` at once if they never could be."""
        total = self.megabytes * 10**6
        limit = _MAX_SHARE_PER_PHOTO * total
        if needed > limit:
            raise ValueError(
                f"it would take {needed // 10**6:,} MB to decode, and the limit is {limit // 10**6:,.0f} MB. "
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
    """Estimate from the header how much memory decoding takes.

    `full_pixels` is more than the image's size for a JPEG that is decoded at a reduced size.
    """
    bands = len(image.getbands())
    image_bytes = image.width * image.height * _BYTES_OF_MODES.get(image.mode, 4)
    if image.format == "TIFF":
        tags = image.getexif()
        # Each strip is decoded into a buffer of its own, and one strip may be the whole image.
        strip_share = min(tags.get(ExifTags.Base.RowsPerStrip, image.height) / image.height, 1)
        # Pillow turns an image upright with a full copy.
        is_upright = tags.get(ExifTags.Base.Orientation, 1) == 1
        extra_share = strip_share if is_upright else 1
        return round(image_bytes * (1 + extra_share))
    if image.format == "JPEG2000":
        return image_bytes + (4 * bands + 4) * full_pixels
    if image.info.get("progressive"):
        # Every coefficient of the whole picture is held until the last pass.
        samples = [across * down for _, across, down, _ in getattr(image, "layer", [])] or [1]
        return image_bytes + 2 * full_pixels * sum(samples) // max(*samples, 1)
    return image_bytes + _WORKING_BYTES.get(image.format or "", 0) * full_pixels
