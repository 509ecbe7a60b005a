"""A grid of small faces with captions. It is one element, so a hundred faces are drawn as quickly as one."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass

from facesim.ui.components import component


@dataclass(frozen=True)
class Tile:
    jpeg: bytes
    caption: str
    title: str = ""
    """A bold line above the caption."""
    hint: str = ""
    """What the pointer shows, after the caption."""


def face_tiles(tiles: Iterable[Tile], key: str) -> None:
    shown = [
        {
            "picture": f"data:image/jpeg;base64,{base64.b64encode(tile.jpeg).decode()}",
            "title": tile.title,
            "caption": tile.caption,
            "hint": tile.hint,
        }
        for tile in tiles
    ]
    draw = component(__name__, "tiles", "tiles.html", "tiles.css", "tiles.js")
    draw(key=key, data=shown)
