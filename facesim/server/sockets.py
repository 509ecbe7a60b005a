"""The cameras' WebSockets: one JPEG in, one JSON answer out."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pydantic
from starlette.routing import WebSocketRoute
from starlette.types import Message
from starlette.websockets import WebSocket, WebSocketDisconnect

from facesim.errors import FacesimError, InvalidInputError
from facesim.frontdesk import kiosk
from facesim.recognizer import Recognizer
from facesim.server.answers import error_body
from facesim.server.auth import caller_of
from facesim.server.fields import check_names
from facesim.video.session import LiveSession

MAX_FRAME = 2 * 2**20
# A camera that sends nothing for this long has stopped, and whoever it saw has left.
_SILENCE_SECONDS = 15
_REWORDING_EVERY_SECONDS = 2
Answer = dict[str, Any]


class _LiveSettings(pydantic.BaseModel, extra="forbid", strict=True):
    fmr: float | None = None
    threshold: float | None = None
    liveness: bool | None = None


class _Rewording:
    """A kiosk hangs on its wall for months, so the owner's new words have to reach it there."""

    def __init__(self, recognizer: Recognizer, language: str | None) -> None:
        self._recognizer, self._language = recognizer, language and kiosk.language_for([language])
        self._sent, self._looked_at = dict[str, str](), -math.inf

    def news(self) -> Answer:
        if not self._language or time.monotonic() - self._looked_at < _REWORDING_EVERY_SECONDS:
            return {}
        before, self._looked_at = self._sent, time.monotonic()
        self._sent = kiosk.messages(self._language, self._recognizer.gallery.settings.kiosk_messages)
        return {} if self._sent == before else {"messages": self._sent}


def routes(recognizer: Recognizer) -> list[WebSocketRoute]:
    # Each socket has one frame here at most, so cameras take turns, and none waits behind the API's queue.
    cores = ThreadPoolExecutor(recognizer.config.workers, "facesim-live")

    async def next_message(socket: WebSocket, on_silence: Callable[[], None]) -> Message:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SILENCE_SECONDS):
                return await socket.receive()
        await asyncio.get_running_loop().run_in_executor(cores, on_silence)
        return await socket.receive()

    async def converse(
        socket: WebSocket,
        on_frame: Callable[[bytes], Answer],
        on_text: Callable[[str], None] = lambda text: None,
        on_silence: Callable[[], None] = lambda: None,
    ) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            while (message := await next_message(socket, on_silence))["type"] == "websocket.receive":
                frame = message.get("bytes")
                work = partial(on_text, message["text"]) if frame is None else partial(on_frame, frame)
                if frame is not None and len(frame) > MAX_FRAME:
                    await socket.send_json(error_body("too_large", "A frame may be 2 MB at most."))
                elif answer := await asyncio.get_running_loop().run_in_executor(cores, _guarded, work):
                    await socket.send_json(answer)

    async def live(socket: WebSocket) -> None:
        caller, names = caller_of(socket), (name for name, _ in socket.query_params.multi_items())
        if "kiosk" in socket.query_params:
            # The kiosk view faces visitors, whichever key its browser has.
            caller = replace(caller, role="kiosk")
        try:
            check_names(
                names, ["camera", "kiosk", "lang"], _LiveSettings.model_fields, "a text message, not in the query"
            )
            session = recognizer.acting_for(caller).live(camera=socket.query_params.get("camera") or None, send=True)
        except FacesimError as error:
            refusal = error_body(error.code, str(error))
            await converse(socket, lambda frame: refusal)
            return
        rewording = _Rewording(recognizer, socket.query_params.get("lang"))
        with session:
            await converse(
                socket,
                lambda frame: _answer_to(session, frame) | rewording.news(),
                lambda text: None if caller.role == "kiosk" else _configure(session, text),
                session.close,
            )

    async def capture(socket: WebSocket) -> None:
        guide = recognizer.guided_capture()
        await converse(socket, lambda frame: vars(guide.process(frame)))

    return [WebSocketRoute("/api/v1/live", live), WebSocketRoute("/capture", capture)]


def _answer_to(session: LiveSession, frame: bytes) -> Answer:
    answer: Answer = {"faces": [face.as_json() for face in session.process(frame)]}
    if session.trouble:
        answer["warnings"] = [session.trouble]
    if session.is_at_an_exit:
        answer["direction"] = "out"
    return answer


def _guarded(work: Callable[[], Answer | None]) -> Answer | None:
    try:
        return work()
    except FacesimError as error:
        return error_body(error.code, str(error))


def _configure(session: LiveSession, text: str) -> None:
    try:
        settings = _LiveSettings.model_validate_json(text)
    except pydantic.ValidationError as error:
        raise InvalidInputError("Settings are a JSON object with `fmr` or `threshold`, and `liveness`.") from error
    if "liveness" in settings.model_fields_set:
        session.set_liveness(settings.liveness)
    if settings.model_fields_set & {"fmr", "threshold"}:
        session.set_rule(fmr=settings.fmr, threshold=settings.threshold)
