"""The errors that facesim raises on purpose. Each message is one line, written for the end user."""

from facesim.reasons import Reason


class FacesimError(Exception):
    """The base of all facesim's errors."""

    code = "error"
    """A stable word for programs; the HTTP API answers with it."""

    def __init__(self, *message: object, flags: str = "") -> None:
        """Append `flags`, a sentence of advice for commands and programs. Pages omit it, and name their controls."""
        if flags:
            message = (f"{message[0]} {flags}",)
        super().__init__(*message)
        self._flags = flags

    @property
    def without_flags(self) -> str:
        """The message without the advice for commands and programs."""
        return str(self).removesuffix(self._flags).rstrip()


class InvalidInputError(FacesimError, ValueError):
    """A name, number, table or option that cannot be used."""

    code = "invalid_input"


class PhotoError(FacesimError):
    """A photo that cannot be used."""


class UnreadablePhotoError(PhotoError):
    """A missing, damaged or oversized file, or something that is not an image."""

    code = "unreadable"


class NoFaceError(PhotoError):
    """A readable photo without a face."""

    code = "no_face"

    def __init__(self, *message: object, reason: Reason = Reason.NO_FACE) -> None:
        """A `reason` other than `NO_FACE` is the likely cause, and is added to the message."""
        if reason is not Reason.NO_FACE:
            message = (f"{message[0]} {reason.message}",)
        super().__init__(*message)
        self.reason = reason


class PoorPhotoError(PhotoError):
    """A photo that would make a bad enrollment: its face is poor, or none stands out."""

    code = "rejected"


class WrongPersonError(PoorPhotoError):
    """A face that is clearly not the person whom it was to be added to."""


class NotOnePersonError(WrongPersonError):
    """Photos that were given under one new name, and are not mostly of one person."""


class VideoError(FacesimError):
    """A video file, a stream or a camera that cannot be read."""

    code = "unreadable_video"


class ModelError(FacesimError):
    """A model file that is missing, damaged or cannot run here."""

    code = "model_unavailable"


class GalleryError(FacesimError):
    """A gallery that cannot be opened, read or written."""

    code = "gallery_unavailable"


class NoGalleryError(GalleryError):
    """A gallery that does not exist, and was not to be created."""


class DamagedGalleryError(GalleryError):
    """A gallery whose database can no longer be read."""


class WrongEmbedderError(GalleryError):
    """The gallery's vectors were made by another embedder than the one in use."""

    code = "wrong_embedder"


class NotFoundError(FacesimError, LookupError):
    """No such person or photo in the gallery."""

    code = "not_found"


class ConflictError(FacesimError):
    """A change that clashes with what the gallery holds, such as a name that is taken."""

    code = "conflict"


class NameTakenError(ConflictError):
    """A name that belongs to somebody with another external id."""


class SharedNameError(ConflictError):
    """A name that several people have, given without an external id."""


class NoPhotoError(ConflictError):
    """A person who was to be compared with a face, and has no photo."""


class ForbiddenError(FacesimError):
    """Something that the role of the caller's key does not allow."""

    code = "forbidden"
