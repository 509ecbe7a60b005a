"""The one recognizer that every browser tab shares with the sockets and the API, as the tab's key may use it."""

import json
from collections.abc import Callable
from contextvars import Context, ContextVar
from datetime import date
from typing import ParamSpec, TypeVar

import streamlit as st

from facesim.library.gallery import Gallery
from facesim.recognizer import Recognizer
from facesim.roles import Caller

CALLER_HEADER = "x-facesim-caller"
"""The auth middleware sets this header on every request that it admits, in place of any that the client sent."""
P = ParamSpec("P")
R = TypeVar("R")

_shared: Recognizer
_background_caller = ContextVar[Caller]("caller")


def share(recognizer: Recognizer) -> None:
    global _shared
    _shared = recognizer


def header_for(caller: Caller) -> str:
    return json.dumps(vars(caller))


def caller() -> Caller:
    if background_caller := _background_caller.get(None):
        return background_caller
    # Streamlit reads the headers from the tab's connection. A tab may close at any point of a run, and its run must
    # then end here, because Streamlit itself ends it only at the next element that is drawn.
    header = st.context.headers.get(CALLER_HEADER)
    if header is None:
        st.stop()
    return Caller(**json.loads(header))


def is_owner() -> bool:
    return caller().has("owner")


def sees_all_cameras() -> bool:
    return caller().camera is None


def for_this_caller(work: Callable[P, R]) -> Callable[P, R]:
    """Bind `work` to the tab's caller, so that it can run in another thread, which cannot see the tab's key."""
    context = Context()
    context.run(_background_caller.set, caller())
    return lambda *arguments, **options: context.copy().run(work, *arguments, **options)


def recognizer() -> Recognizer:
    return _shared.acting_for(caller())


def gallery() -> Gallery:
    return recognizer().gallery


def people_and_settings() -> object:
    """Return a value that changes whenever a decision could."""
    return gallery().people_revision, gallery().settings, date.today()


def everything() -> object:
    """Return a value that changes with every change to the gallery, and with the date."""
    return gallery().revision, date.today()
