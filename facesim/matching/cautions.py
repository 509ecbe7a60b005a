"""Why a face is `uncertain`, and what to do about it."""

from enum import Enum


class Caution(Enum):
    """Each has a few words for a table's cell, and a message for everywhere else. No message names anybody."""

    ALIKE_TO_THE_MODEL = (
        "faces that the model confuses",
        "The model can hardly tell faces like these apart, and this score is too low for them. Check in another way.",
    )
    BOTH_OBSCURED = (
        "both faces poor or covered",
        "Both faces are poor or covered, which makes strangers look alike. Use a clear photo.",
    )
    WEAK_FOR_SUCH_FACES = (
        "weak match for such photos",
        "Strangers in photos like these can score this high. Try a clearer photo.",
    )
    ANOTHER_PERSON_MATCHES = (
        "another person matches too",
        "This face matches another enrolled person nearly as well. Check in another way or, if they are one person "
        "under two names, merge the two.",
    )
    NAMED_TWICE = (
        "named twice in one picture",
        "Another face in this picture matches the same person better. Try again with one face in view.",
    )
    GREY_PICTURE = (
        "no colour for the liveness check",
        "The picture is grey, as in night mode, so the liveness check cannot tell a live face from a print. "
        "Add light, or make the camera keep its colours.",
    )

    def __init__(self, label: str, message: str) -> None:
        self.label, self.message = label, message
