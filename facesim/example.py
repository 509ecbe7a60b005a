"""An example that needs no camera and no photos: sample faces, in a gallery that exists only in memory.

The photos come with insightface and scikit-image. They show each person once, so a probe is an altered copy.
"""

import io
import math
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from facesim.errors import FacesimError, InvalidInputError
from facesim.recognizer import Recognizer

ONE_PHOTO_EACH = (
    "The samples have only one photo of each person, so their second photo is a mirrored copy of the first. "
    "A copy scores higher than a real second photo would."
)
MAX_TURN = 70
_GROUP_PHOTO = ("insightface", "data/images/t1.jpg")
_ASTRONAUT = ("skimage", "data/astronaut.png")
# Each person's sample photo, and the part of it that shows their head: left, top, right, bottom.
_HEADS = {
    "Person A": (_ASTRONAUT, (115, 20, 335, 260)),
    "Person B": (_GROUP_PHOTO, (410, 215, 630, 455)),
    "Person C": (_GROUP_PHOTO, (686, 285, 906, 525)),
    "Person D": (_GROUP_PHOTO, (1060, 215, 1280, 455)),
    "Person E": (_GROUP_PHOTO, (6, 205, 226, 445)),
}
NAMES = tuple(_HEADS)
ENROLLED = NAMES[:4]
STRANGER = NAMES[4]
# The strongest setting of each alteration leaves a face that can barely be made out.
_MAX_BLUR_RADIUS = 7
_LOWEST_BRIGHTNESS = 0.012
_SMALLEST_SCALE = 0.12


@dataclass(frozen=True)
class Alteration:
    """How a probe is made worse. `turn` is in degrees away from the camera, and the others run from 0 to 100."""

    blur: int = 0
    darken: int = 0
    turn: int = 0
    shrink: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            highest = MAX_TURN if name == "turn" else 100
            if not 0 <= value <= highest:
                raise InvalidInputError(f"The value of {name} runs from 0 to {highest}, not {value}.")

    def applied_to(self, photo: Image.Image) -> Image.Image:
        # Turning a photo in its own plane would change nothing, because facesim sets every face upright.
        turned_width = round(photo.width * math.cos(math.radians(self.turn)))
        photo = ImageOps.pad(photo.resize((turned_width, photo.height)), photo.size, color="gray")
        photo = photo.filter(ImageFilter.GaussianBlur(_MAX_BLUR_RADIUS * self.blur / 100))
        photo = ImageEnhance.Brightness(photo).enhance(_LOWEST_BRIGHTNESS ** (self.darken / 100))
        return ImageOps.scale(photo, _SMALLEST_SCALE ** (self.shrink / 100))


UNALTERED = Alteration()


def photo_of(name: str) -> bytes:
    """Return the one photo of a sample person, as a JPEG."""
    return _jpeg(_head(name))


def probe_of(name: str, alteration: Alteration = UNALTERED) -> bytes:
    """Return a mirrored and altered copy of a sample person's photo."""
    return _jpeg(alteration.applied_to(ImageOps.mirror(_head(name))))


def probe_of_two(alteration: Alteration = UNALTERED) -> bytes:
    """Return one photo that shows an enrolled person beside the stranger."""
    member = ImageOps.mirror(_head(ENROLLED[0]))
    stranger = ImageOps.mirror(_head(STRANGER))
    both = Image.new("RGB", (member.width + stranger.width, member.height))
    both.paste(member)
    both.paste(stranger, (member.width, 0))
    return _jpeg(alteration.applied_to(both))


def table_and_photos() -> tuple[bytes, dict[str, bytes]]:
    """Return a CSV table of pairs for a batch, and the photos that it names."""
    first, second, third, fourth, fifth = NAMES
    # Each row has the person on file, the person in the new photo, and what is done to that photo.
    rows = [
        (first, first, "blurred", Alteration(blur=35)),
        (second, second, "dark", Alteration(darken=60, shrink=30)),
        (third, third, "small", Alteration(shrink=65)),
        (fourth, fourth, "very blurred", Alteration(blur=85)),
        (first, fifth, "mirrored", UNALTERED),
        (second, fourth, "mirrored", UNALTERED),
    ]
    lines = ["photo on file,new photo,same"]
    photos = {}
    for on_file, presented, description, alteration in rows:
        reference_name = f"{on_file}.jpg"
        probe_name = f"{presented} {description}.jpg"
        photos[reference_name] = photo_of(on_file)
        photos[probe_name] = probe_of(presented, alteration)
        known_answer = "yes" if on_file == presented else "no"
        lines.append(f"{reference_name},{probe_name},{known_answer}")
    return "\n".join(lines).encode(), photos


def recognizer_for(recognizer: Recognizer) -> Recognizer:
    """Return a recognizer with the same models and strictness, whose gallery in memory holds the `ENROLLED`."""
    example = recognizer.with_a_gallery_in_memory()
    for name in ENROLLED:
        example.enroll(name, photo_of(name), force=True)
    return example


@cache
def _head(name: str) -> Image.Image:
    (package, file_name), box = _HEADS[name]
    # Importing these packages would take seconds, and only their folders are needed.
    spec = find_spec(package)
    path = Path(spec.origin).parent / file_name if spec and spec.origin else None
    if path is None or not path.is_file():
        raise FacesimError(f"The example needs the sample photo {file_name} of {package}, which is not installed.")
    with Image.open(path) as photo:
        return photo.convert("RGB").crop(box)


def _jpeg(photo: Image.Image) -> bytes:
    file = io.BytesIO()
    photo.save(file, "JPEG", quality=90)
    return file.getvalue()
