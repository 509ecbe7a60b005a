"""What to show for one side of a pair. A run keeps no pictures, so they are made again."""

from facesim.batch.journal import BatchInput
from facesim.batch.reviews import UNUSABLE
from facesim.errors import PhotoError
from facesim.images.photos import encode, load_photo
from facesim.recognizer import Recognizer
from facesim.tables.locating import Photos


def crop_of(recognizer: Recognizer, photos: Photos, side: BatchInput) -> bytes | str:
    """The face as a JPEG, or a few words on why there is none."""
    if side.status != "ok":
        return UNUSABLE[side.status].capitalize()
    try:
        if side.key:
            return encode(recognizer.portrait(photos.open(side.key)).crop, ".jpg")
    except PhotoError as error:
        return UNUSABLE[error.code].capitalize()
    stored = side.person_id and recognizer.gallery.crops([side.person_id]).get(side.person_id)
    return encode(load_photo(stored).pixels, ".jpg") if stored else "No picture"
