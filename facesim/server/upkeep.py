"""What a running app does by itself: warm up, finish pending erasures, and let old log rows go."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from facesim.errors import FacesimError
from facesim.recognizer import Recognizer, engine_of

_EVERY_SECONDS = 5


@asynccontextmanager
async def upkeep(recognizer: Recognizer) -> AsyncIterator[None]:
    stopping = threading.Event()

    def work() -> None:
        # Whatever fails here fails again, with its message, for the page or request that needs it.
        with suppress(FacesimError):
            engine = engine_of(recognizer)
            engine.searcher.prepare()
            engine.models.pipeline(engine.pack())
        while not stopping.wait(_EVERY_SECONDS):
            with suppress(FacesimError):
                recognizer.gallery.tidy()

    threading.Thread(target=work, name="facesim-upkeep", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        recognizer.close()
