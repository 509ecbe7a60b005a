"""Long work. Streamlit stops a page at every click, so such work has a thread of its own."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import streamlit as st

R = TypeVar("R")
Progress = Callable[[int, int], None]
# Work that ends within this time is shown at once, without a bar.
_PATIENCE_SECONDS = 0.4
_LOOK_EVERY_SECONDS = 0.5


class _StoppedError(Exception):
    pass


class Job(Generic[R]):
    def __init__(self, title: str, work: Callable[[Progress], R], inputs: Any = None, *, saves: bool = False) -> None:
        """`inputs` are what the result holds for. A job that `saves` always runs to its end."""
        self.title, self.inputs, self._saves = title, inputs, saves
        self.is_stopped, self._counts = False, (0, 0)
        self._result: R | None = None
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), name="facesim-job", daemon=True)
        self._thread.start()
        self._thread.join(_PATIENCE_SECONDS)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive() and not self.is_stopped

    @property
    def has_failed(self) -> bool:
        return self._error is not None

    def stop(self) -> None:
        self.is_stopped = not self._saves

    def outcome(self) -> R | None:
        """The result, or the work's error raised again. Until there is one, a progress bar is drawn."""
        if self.is_running:
            self._show_progress()
            return None
        if self._error:
            raise self._error.with_traceback(None)
        return None if self.is_stopped else self._result

    def _run(self, work: Callable[[Progress], R]) -> None:
        try:
            self._result = work(self._note_progress)
        except _StoppedError:
            pass
        except Exception as error:  # It is raised again on the page that asks for the outcome.
            self._error = error

    def _note_progress(self, done: int, total: int) -> None:
        if self.is_stopped:
            raise _StoppedError
        self._counts = done, total

    def _show_progress(self) -> None:
        @st.fragment(run_every=_LOOK_EVERY_SECONDS)
        def bar() -> None:
            if not self.is_running:
                st.rerun()
            done, total = self._counts
            st.progress(min(done / max(total, 1), 1), f"{self.title}: {done:,} of {total:,}" if total else self.title)

        bar()
