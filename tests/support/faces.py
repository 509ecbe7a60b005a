"""Real faces that need no download, cut from the group photo that insightface ships, and clips made of them."""

import math

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from tests.support.assets import GROUP_PHOTO

_HEADS = {"ada": (700, 290, 880, 510), "bob": (420, 215, 620, 460), "cyd": (1090, 225, 1270, 445)}
NAMES = tuple(_HEADS)


def head(name):
    with Image.open(GROUP_PHOTO) as group:
        return ImageOps.scale(group.crop(_HEADS[name]), 1.5)


def another_photo(name):
    """The same head mirrored, tilted and darker."""
    return ImageEnhance.Brightness(ImageOps.mirror(head(name)).rotate(9)).enhance(0.85)


def clip(name, *, mirrored=False, frames=40):
    """BGR frames of 640 x 480, in which the head sways, leans and comes closer. It can be played in a loop."""
    picture, shown = ImageOps.mirror(head(name)) if mirrored else head(name), []
    for phase in np.linspace(0, 2 * math.pi, frames, endpoint=False):
        posed = ImageOps.scale(picture.convert("RGBA"), 1 + 0.1 * math.cos(phase))
        posed = posed.rotate(6 * math.sin(phase), Image.Resampling.BICUBIC, expand=True)
        frame = Image.new("RGB", (640, 480), "gray")
        frame.paste(posed, (round(320 + 60 * math.sin(phase)) - posed.width // 2, 240 - posed.height // 2), posed)
        shown.append(np.ascontiguousarray(np.asarray(frame)[:, :, ::-1]))
    return shown
