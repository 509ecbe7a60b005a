"""The one recognizer that every browser tab shares with the sockets and the API."""

from datetime import date

from facesim.recognizer import Recognizer
from facesim.recognizer.gallery import Gallery

_shared: Recognizer


def share(recognizer: Recognizer) -> None:
    global _shared
    _shared = recognizer


def recognizer() -> Recognizer:
    return _shared


def gallery() -> Gallery:
    return _shared.gallery


def people_and_settings() -> object:
    """A value that changes whenever a decision could."""
    return gallery().people_revision, gallery().settings, date.today()


def everything() -> object:
    return gallery().revision, date.today()
