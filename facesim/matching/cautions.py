"""The warnings that a result carries where the error rate cannot be promised."""

from enum import Enum


class Caution(Enum):
    """Each has a few words for a table's cell, and a message for everywhere else."""

    ALIKE_TO_THE_MODEL = (
        "faces that the model confuses",
        "The model can hardly tell faces like these apart, so the error rate may not hold. Check in another way.",
    )
    BOTH_OBSCURED = (
        "both faces poor or covered",
        "Both faces are poor or covered, which makes strangers look alike, so the error rate may not hold. "
        "Use a clear photo.",
    )
    WEAK_FOR_SUCH_FACES = (
        "weak match for such photos",
        "Strangers in photos like these can score this high, so the error rate may not hold. Try a clearer photo.",
    )
    ANOTHER_PERSON_MATCHES = (
        "another person matches too",
        "This face matches more than one enrolled person. They may be relatives, or one person under two names.",
    )
    NAMED_TWICE = (
        "named twice in one picture",
        "Another face in this picture matches the same person better, so this one may be somebody else.",
    )

    def __init__(self, label: str, message: str) -> None:
        self.label, self.message = label, message
