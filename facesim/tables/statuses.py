"""Reading from a roster's status columns who is active, and who has left."""

from collections.abc import Mapping

from facesim.gallery.person import bare_letters

MOST_ASKED = 20
"""A column with more unknown words than this is hardly one of statuses."""
_YES, _NO = ("true", "yes", "y", "1", "wahr", "ja", "oui"), ("false", "no", "n", "0", "falsch", "nein", "non")
_ACTIVE = "active current enrolled employed enabled valid aktiv actif activo"
_LEFT = (
    "inactive terminated withdrawn disabled left leaver resigned retired graduated dismissed deceased former alumni "
    "tobedeleted deleted archived suspended expired lapsed cancelled canceled revoked blocked banned transferredout "
    "inaktiv ausgetreten gesperrt inactif inactivo"
)
_KNOWN = dict.fromkeys(_ACTIVE.split(), True) | dict.fromkeys(_LEFT.split(), False)


def is_active(status: str, answers: Mapping[str, bool], *, true_means_left: bool) -> bool | None:
    """None if the word could mean either, as "On leave" does. `answers` are the user's own for such words."""
    word = _key(status)
    if word in (own := {_key(text): answer for text, answer in answers.items()}):
        return own[word]
    if word in _YES + _NO:
        return (word in _YES) != true_means_left
    return _KNOWN.get(word)


def _key(status: str) -> str:
    return bare_letters(status) or status.strip()
