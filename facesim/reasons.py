"""The reasons why a face gets no match or no name, each with a stable code and its wording."""

from enum import StrEnum, auto
from typing import NamedTuple


class Reason(StrEnum):
    """Why there is no match or no name. Later releases may add reasons."""

    # The comparison
    LOW_SCORE = auto()
    NOBODY_ENROLLED = auto()
    SEVERAL_PEOPLE = auto()
    ALIKE_TO_THE_MODEL = auto()
    BOTH_OBSCURED = auto()
    BOTH_DISTORTED = auto()
    WEAK_FOR_SUCH_FACES = auto()
    ANOTHER_PERSON_MATCHES = auto()
    NAMED_TWICE = auto()
    # The person
    EXPIRED = auto()
    NOT_ALLOWED = auto()
    # The liveness check
    NOT_LIVE = auto()
    LIVENESS_UNCLEAR = auto()
    TOO_CLOSE = auto()
    GREY_PICTURE = auto()
    # The photo
    NO_FACE = auto()
    TOO_SMALL = auto()
    CUT_OFF = auto()
    TOO_DARK = auto()
    WASHED_OUT = auto()
    TURNED_AWAY = auto()
    EYES_COVERED = auto()
    BLURRED = auto()
    MOTION_BLUR = auto()
    PHOTOCOPY = auto()

    @property
    def label(self) -> str:
        """A few words, for a table's cell."""
        return _WORDING[self].label

    @property
    def advice(self) -> str:
        """One sentence on what to do next."""
        return _WORDING[self].advice

    @property
    def message(self) -> str:
        """The cause followed by the advice. The text never contains a person's name."""
        return f"{_WORDING[self].cause} {self.advice}"


LIVENESS_DOUBTS = frozenset(
    (
        Reason.LIVENESS_UNCLEAR,
        Reason.TOO_CLOSE,
        Reason.GREY_PICTURE,
        Reason.TOO_SMALL,
        Reason.TOO_DARK,
        Reason.BLURRED,
        Reason.MOTION_BLUR,
    )
)
"""Why the liveness check may be unable to judge a face."""


class _Wording(NamedTuple):
    label: str
    cause: str
    advice: str


_WORDING = {
    Reason.LOW_SCORE: _Wording(
        "low score",
        "The score is below the threshold.",
        "If this should match, try a clear, recent photo taken from the front.",
    ),
    Reason.NOBODY_ENROLLED: _Wording(
        "nobody enrolled",
        "There is nobody to compare this face with.",
        "Enroll somebody first.",
    ),
    Reason.SEVERAL_PEOPLE: _Wording(
        "several people",
        "The photo shows more than one person.",
        "Use a photo that shows only one person.",
    ),
    Reason.ALIKE_TO_THE_MODEL: _Wording(
        "faces that the model confuses",
        "The model can hardly tell faces like these apart, and this score is too low for them.",
        "Check in another way.",
    ),
    Reason.BOTH_OBSCURED: _Wording(
        "both faces poor or covered",
        "Both faces are poor or covered, which makes strangers look alike.",
        "Use a clear photo.",
    ),
    Reason.BOTH_DISTORTED: _Wording(
        "both faces distorted",
        "Both faces seem to be distorted by a wide-angle lens, which makes strangers look alike.",
        "Stand in the middle of the picture, or use another camera.",
    ),
    Reason.WEAK_FOR_SUCH_FACES: _Wording(
        "weak match for such photos",
        "Strangers in photos like these can score this high.",
        "Try a clearer photo.",
    ),
    Reason.ANOTHER_PERSON_MATCHES: _Wording(
        "another person matches too",
        "This face matches another enrolled person nearly as well.",
        "Check in another way or, if they are one person under two names, merge the two.",
    ),
    Reason.NAMED_TWICE: _Wording(
        "named twice in one picture",
        "Another face in this picture matches the same person better.",
        "Try again with one face in view.",
    ),
    Reason.EXPIRED: _Wording(
        "expired",
        "This person's last day has passed.",
        "Ask the staff to renew it.",
    ),
    Reason.NOT_ALLOWED: _Wording(
        "not allowed here",
        "This person is in none of the groups that this camera allows.",
        "Ask the staff for access.",
    ),
    Reason.NOT_LIVE: _Wording(
        "not live",
        "It looks like a printed photo or a screen.",
        "Face the camera in person.",
    ),
    Reason.LIVENESS_UNCLEAR: _Wording(
        "liveness unclear",
        "The liveness check cannot tell whether this is a live face.",
        "Step back a little, face the light and hold still.",
    ),
    Reason.TOO_CLOSE: _Wording(
        "too close for the liveness check",
        "The face fills the picture, and the liveness check needs to see around it.",
        "Step back from the camera, and do not crop the photo.",
    ),
    Reason.GREY_PICTURE: _Wording(
        "no colour for the liveness check",
        "The picture is grey, as in night mode, so the liveness check cannot tell a live face from a print.",
        "Add light, or make the camera keep its colours.",
    ),
    Reason.NO_FACE: _Wording(
        "no face",
        "No face was found.",
        "Use a photo that shows the whole face.",
    ),
    Reason.TOO_SMALL: _Wording(
        "too small",
        "The face is too small.",
        "Move closer, or use a larger photo.",
    ),
    Reason.CUT_OFF: _Wording(
        "cut off",
        "Part of the face is outside the photo.",
        "Move to the middle of the picture.",
    ),
    Reason.TOO_DARK: _Wording(
        "too dark",
        "The photo is too dark.",
        "Add light, or face a window or a lamp.",
    ),
    Reason.WASHED_OUT: _Wording(
        "washed out",
        "The face is washed out.",
        "Move out of direct light, or turn the flash off.",
    ),
    Reason.TURNED_AWAY: _Wording(
        "turned away",
        "The face is turned away.",
        "Look towards the camera.",
    ),
    Reason.EYES_COVERED: _Wording(
        "eyes covered",
        "The eyes are covered or in deep shadow.",
        "Take off dark glasses, and face the light.",
    ),
    Reason.BLURRED: _Wording(
        "blurred",
        "The face is blurred.",
        "Hold still, and check the focus and the lens.",
    ),
    Reason.MOTION_BLUR: _Wording(
        "blurred by movement",
        "The face is blurred by movement.",
        "Hold still, or add light.",
    ),
    Reason.PHOTOCOPY: _Wording(
        "black-and-white scan",
        "The photo is a black-and-white scan, which loses the detail of a face.",
        "Scan it again in grey or colour.",
    ),
}
