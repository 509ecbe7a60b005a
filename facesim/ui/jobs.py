"""Long work. A tab's clicks wait until its page is drawn, so such work has a thread of its own."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import streamlit as st

from facesim.ui import backend

R = TypeVar("R")
Progress = Callable[[int, int], None]
# Work that ends within this time is shown at once, without a bar.
_TIMEOUT_SECONDS = 0.4
_POLL_SECONDS = 0.5


class _StoppedError(Exception):
    pass


@dataclass
class _Run(Generic[R]):
    """The state that a job's thread holds. The job is not part of it, so a job that no page keeps is collected."""

    counts: tuple[int, int] = (0, 0)
    is_stopped: bool = False
    result: R | None = None
    error: Exception | None = None

    def do(self, work: Callable[[Progress], R]) -> None:
        try:
            self.result = work(self._note_progress)
        except _StoppedError:
            pass
        except Exception as error:  # It is raised again on the page that asks for the outcome.
            self.error = error

    def _note_progress(self, done: int, total: int) -> None:
        if self.is_stopped:
            raise _StoppedError
        self.counts = done, total


class Job(Generic[R]):
    def __init__(self, title: str, work: Callable[[Progress], R], inputs: Any = None, *, saves: bool = False) -> None:
        """Start the work in a thread.

        `inputs` are the values that the result is valid for. A job stops when nothing refers to it any more, unless it
        `saves` something.
        """
        self.title = title
        self.inputs = inputs
        self._saves = saves
        self._run = _Run[R]()
        self._thread = threading.Thread(
            target=self._run.do, args=(backend.for_this_caller(work),), name="facesim-job", daemon=True
        )
        self._thread.start()
        self._thread.join(_TIMEOUT_SECONDS)

    def __del__(self) -> None:
        self.stop()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive() and not self.is_stopped

    @property
    def is_stopped(self) -> bool:
        return self._run.is_stopped

    @property
    def has_failed(self) -> bool:
        return self._run.error is not None

    def stop(self) -> None:
        self._run.is_stopped = not self._saves

    def outcome(self) -> R | None:
        """Return the result, or raise the work's error. While the work runs, draw a progress bar and return None."""
        if self.is_running:
            self._show_progress()
            return None
        if self._run.error:
            raise self._run.error.with_traceback(None)
        return None if self.is_stopped else self._run.result

    def _show_progress(self) -> None:
        @st.fragment(run_every=_POLL_SECONDS)
        def bar() -> None:
            if not self.is_running:
                st.rerun()
            done, total = self._run.counts
            share = min(done / max(total, 1), 1)
            label = f"{self.title}: {done:,} of {total:,}" if total else self.title
            st.progress(share, label)

        bar()
