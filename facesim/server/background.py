"""What a running app does by itself: run the cameras, deliver events, tidy the gallery and forget closed tabs."""

import asyncio
import gc
import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from functools import partial

from facesim.errors import FacesimError
from facesim.packs.catalog import LIVENESS
from facesim.recognizer import Recognizer
from facesim.server.streamlit_internals import ClosedTabs
from facesim.ui import workspace

_EVERY_SECONDS = 5
_TABS_EVERY_SECONDS = 2
_STOP_TIMEOUT_SECONDS = 2

logger = logging.getLogger(__name__)


class _MaintenanceTask:
    """Background work that may be repeated. A failure is logged when it begins and when it ends, not at every try."""

    def __init__(self, title: str, work: Callable[[], object]) -> None:
        self._title = title
        self._work = work
        self._last_failure: str | None = None

    def attempt(self) -> None:
        failure = None
        try:
            self._work()
        except FacesimError as error:
            failure = str(error)
        except Exception as error:  # The thread must go on. A library's message might hold personal data.
            failure = f"Unexpected {type(error).__name__}."
        if failure and failure != self._last_failure:
            logger.warning("%s failed. %s", self._title, failure)
        elif self._last_failure and not failure:
            logger.warning("%s works again.", self._title)
        self._last_failure = failure


async def _forget_closed_tabs() -> None:
    tabs = ClosedTabs()

    def forget() -> None:
        ended_sessions = tabs.end_their_sessions()
        forgot_workspaces = workspace.forget_abandoned()
        if ended_sessions or forgot_workspaces:
            # A session and its uploads refer to each other, so only the collector frees them.
            gc.collect()

    task = _MaintenanceTask("Forgetting closed tabs", forget)
    while True:
        await asyncio.sleep(_TABS_EVERY_SECONDS)
        task.attempt()


@asynccontextmanager
async def run_background_work(recognizer: Recognizer, channels: Iterable[str] = ()) -> AsyncIterator[None]:
    """Run the app's background threads for as long as the context is open, and then close the recognizer."""
    stopping = threading.Event()

    def work() -> None:
        _MaintenanceTask("Preparing the search", lambda: recognizer.gallery.prepare_search()).attempt()
        _MaintenanceTask("Loading the models", recognizer.models.load).attempt()
        _MaintenanceTask("Blanking bystanders", lambda: recognizer.gallery.blank_bystanders()).attempt()
        tidying = _MaintenanceTask("Tidying the gallery", lambda: recognizer.gallery.tidy())
        while not stopping.wait(_EVERY_SECONDS):
            tidying.attempt()

    def fetch_liveness() -> None:
        # Older installations lack this model, because the check used to be off by default.
        cameras = recognizer.cameras
        if recognizer.gallery.settings.liveness or any(map(cameras.asks_for_a_live_face, cameras.names())):
            folder = recognizer.models.folder
            folder.fetch(folder.missing([LIVENESS]))

    fetching = _MaintenanceTask("Fetching the liveness model", fetch_liveness)
    threading.Thread(target=fetching.attempt, daemon=True).start()
    threading.Thread(target=work, name="facesim-upkeep", daemon=True).start()
    runs: list[Callable[[threading.Event], None]] = [recognizer.cameras.run]
    runs += (partial(recognizer.receivers.run, channel) for channel in channels)
    workers = [threading.Thread(target=run, args=(stopping,), daemon=True) for run in runs]
    for worker in workers:
        worker.start()
    forgetting = asyncio.create_task(_forget_closed_tabs())
    try:
        yield
    finally:
        forgetting.cancel()
        stopping.set()
        # The cameras report who was in view as they stop. Whatever is not delivered by then stays in the queue.
        for worker in workers:
            await asyncio.to_thread(worker.join, _STOP_TIMEOUT_SECONDS)
        recognizer.close()
