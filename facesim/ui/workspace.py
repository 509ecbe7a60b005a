"""What belongs to one browser, and outlasts a reload: a batch, and long work. It goes when the last tab has closed."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import uuid4

import streamlit as st

from facesim.ui import backend
from facesim.ui.jobs import Job, Progress

BROWSER_COOKIE = "facesim_browser"
"""The cookie that tells browsers apart. It grants no access."""
KEPT_SECONDS = 30
# A tab that is closed says so. One that just falls silent is on a laptop that sleeps, or has lost its network.
KEPT_WHILE_AWAY_SECONDS = 16 * 3600
T = TypeVar("T")


@dataclass
class Workspace:
    jobs: dict[str, Job[Any]] = field(default_factory=dict)
    _kept: dict[type, Any] = field(default_factory=dict)
    open_tabs: int = 0
    left_at: float = 0

    def kept(self, kind: type[T]) -> T:
        """Return the browser's one object of this class, which is created on first use."""
        found: T = self._kept.setdefault(kind, kind())
        return found

    def discard(self, kind: type) -> None:
        self._kept.pop(kind, None)

    def start(
        self, name: str, title: str, work: Callable[[Progress], object], inputs: object = None, *, saves: bool = False
    ) -> None:
        self.end(name)
        self.jobs[name] = Job(title, work, inputs, saves=saves)

    def is_running(self, name: str) -> bool:
        return name in self.jobs and self.jobs[name].is_running

    def end(self, name: str) -> None:
        if job := self.jobs.pop(name, None):
            job.stop()


_workspaces: dict[str, Workspace] = {}
_away_since: dict[str, float] = {}
"""For each browser, when it lost its connection without closing its tab."""
_lock = threading.Lock()


def current() -> Workspace:
    browser = st.context.cookies.get(BROWSER_COOKIE) or st.session_state.setdefault("app.browser", uuid4().hex)
    # Whoever signs in next at this browser must not find the work of the last.
    return _enter(f"{browser} {backend.caller().name}")


def note_leaving(browser: str, *, said_goodbye: bool) -> None:
    with _lock:
        if said_goodbye:
            _away_since.pop(browser, None)
        else:
            _away_since[browser] = time.monotonic()


def forget_abandoned() -> bool:
    """Drop the workspaces that no tab will come back to, stop their jobs, and return whether there were any."""
    with _lock:
        now = time.monotonic()
        for browser, since in list(_away_since.items()):
            if now - since > KEPT_WHILE_AWAY_SECONDS:
                del _away_since[browser]
        gone = [key for key, workspace in _workspaces.items() if _is_abandoned(key, workspace, now)]
        for key in gone:
            for job in _workspaces.pop(key).jobs.values():
                job.stop()
    return bool(gone)


def _is_abandoned(key: str, workspace: Workspace, now: float) -> bool:
    # A workspace's key is the browser's id, a space, and the caller's name.
    browser, _, _ = key.partition(" ")
    return not workspace.open_tabs and now - workspace.left_at > KEPT_SECONDS and browser not in _away_since


def _leave(workspace: Workspace) -> None:
    with _lock:
        workspace.open_tabs -= 1
        workspace.left_at = time.monotonic()


# Streamlit releases a session's resources as soon as its tab disconnects.
@st.cache_resource(scope="session", on_release=_leave, show_spinner=False)
def _enter(browser: str) -> Workspace:
    with _lock:
        workspace = _workspaces.setdefault(browser, Workspace())
        workspace.open_tabs += 1
    return workspace
