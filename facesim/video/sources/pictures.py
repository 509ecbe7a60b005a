"""A decoded frame as a player would show it."""

from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from facesim.arrays import Pixels
from facesim.errors import VideoError
from facesim.images.photos import MAX_FRAME_PIXELS
from facesim.video.addresses import MAX_STRETCH
from facesim.video.movement import thumbnail_of

# The first plane of these pixel formats is the brightness.
_LUMA_FIRST_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "nv12")
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
# Recorders keep half of the columns or rows to save space, and many do not flag it. No sensor has these sizes.
_SQUEEZED_SIZES = {
    **dict.fromkeys([(640, 720), (944, 1080), (960, 1080), (960, 1088), (1280, 1440), (1344, 1520)], 16 / 9),
    **dict.fromkeys([(1440, 1620), (1920, 2160)], 16 / 9),
    **dict.fromkeys([(352, 480), (352, 576), (1280, 1944), (1296, 1944)], 4 / 3),
    **dict.fromkeys([(704, 240), (704, 288), (720, 240), (720, 288)], 4 / 3),
}
_UNSPECIFIED = 2
_YCGCO = 8
_YCGCO_TO_BGR = np.array([[1.0, -1, -1, 256], [1, 1, 0, -128], [1, -1, 1, 0]])


def stretched(pixels: Pixels, aspect: float) -> Pixels:
    """Stretch the pixels to this aspect. Only the side that is too short changes, so that no detail is lost."""
    height, width = pixels.shape[:2]
    size = max(width, round(height * aspect)), max(height, round(width / aspect))
    if size == (width, height) or size[0] * size[1] > min(MAX_FRAME_PIXELS, 2 * MAX_STRETCH * width * height):
        return pixels
    return cast(Pixels, cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC))


class Converter:
    """Converts the frames of one video. It is kept, because setting up a conversion costs more than running it."""

    def __init__(self, pixel_aspect: float, aspect: float | None) -> None:
        self._pixel_aspect = pixel_aspect
        self._aspect = aspect
        self._to_colour = VideoReformatter()
        self._to_grey = VideoReformatter()

    def pixels(self, frame: av.VideoFrame) -> Pixels:
        pixels = self._bgr(frame)
        size = (frame.width, frame.height)
        unsqueezed_aspect = _SQUEEZED_SIZES.get(size) if self._pixel_aspect == 1 else None
        aspect = unsqueezed_aspect or self._pixel_aspect * frame.width / frame.height
        if self._aspect:
            aspect = 1 / self._aspect if frame.rotation % 180 == 90 else self._aspect
        if frame.interlaced_frame:
            # The two fields were taken at different moments, so a face that moves is whole only in one of them.
            pixels = pixels[::2]
        pixels = stretched(pixels, aspect)
        return _upright(pixels, frame)

    def thumbnail(self, frame: av.VideoFrame) -> Pixels:
        grey = frame if frame.format.name in _LUMA_FIRST_FORMATS else _converted(self._to_grey, frame, "gray")
        brightness = np.frombuffer(cast(bytes, grey.planes[0]), np.uint8).reshape(frame.height, -1)
        return _upright(thumbnail_of(brightness[:, : frame.width]), frame)

    def _bgr(self, frame: av.VideoFrame) -> Pixels:
        if frame.colorspace != _YCGCO:
            return cast(Pixels, _converted(self._to_colour, frame, "bgr24").to_ndarray())
        planes = _converted(self._to_colour, frame, "yuvj444p").to_ndarray()
        return cast(Pixels, cv2.transform(np.dstack(list(planes)), _YCGCO_TO_BGR))


def _converted(reformatter: VideoReformatter, frame: av.VideoFrame, pixel_format: str) -> av.VideoFrame:
    """Convert a frame to another pixel format, if need be without its colour tags.

    FFmpeg refuses some of those tags, such as the reserved values that cheap cameras write.
    """
    tags = frame.colorspace, frame.color_primaries, frame.color_trc
    try:
        return reformatter.reformat(frame, format=pixel_format)
    except av.FFmpegError:
        frame.colorspace = frame.color_primaries = frame.color_trc = _UNSPECIFIED
    try:
        return reformatter.reformat(frame, format=pixel_format)
    except av.FFmpegError:
        raise VideoError(f"Its pictures, in {frame.format.name}, cannot be converted.") from None
    finally:
        frame.colorspace, frame.color_primaries, frame.color_trc = tags


def _upright(pixels: Pixels, frame: av.VideoFrame) -> Pixels:
    turn = _TURNS.get(frame.rotation % 360)
    return cast(Pixels, np.ascontiguousarray(pixels) if turn is None else cv2.rotate(pixels, turn))


class DecodedFrame:
    def __init__(self, frame: av.VideoFrame, time: float, converter: Converter) -> None:
        self._frame = frame
        self.time = time
        self._converter = converter

    def pixels(self) -> Pixels:
        return self._converter.pixels(self._frame)

    def thumbnail(self) -> Pixels:
        return self._converter.thumbnail(self._frame)
