"""The cameras' WebSockets: one JPEG in, one JSON answer out."""

import asyncio
import base64
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pydantic
from starlette.routing import WebSocketRoute
from starlette.types import Message
from starlette.websockets import WebSocket, WebSocketDisconnect

from facesim.errors import FacesimError, InvalidInputError
from facesim.frontdesk import kiosk
from facesim.recognition.results import Face
from facesim.recognizer import Recognizer
from facesim.server.answers import error_body
from facesim.server.auth import caller_of
from facesim.server.fields import check_names
from facesim.ui.score import chart_data
from facesim.video.pacing import PacedSession
from facesim.video.session import LiveSession

MAX_FRAME = 2 * 2**20
# A camera that sends nothing for this long has stopped, and whoever it saw has left.
_SILENCE_SECONDS = 15
_MESSAGES_EVERY_SECONDS = 2
Answer = dict[str, Any]


class _LiveSettings(pydantic.BaseModel, extra="forbid", strict=True):
    fmr: float | None = None
    threshold: float | None = None
    liveness: bool | None = None
    explain: bool | None = None


class _KioskMessages:
    """A watch on the kiosk's messages. A kiosk stays open for months, so the owner's changes have to be sent to it."""

    def __init__(self, recognizer: Recognizer, language: str | None) -> None:
        self._recognizer = recognizer
        self._language = kiosk.language_for([language]) if language else None
        self._sent: dict[str, str] = {}
        self._checked_at = -math.inf

    def changes(self) -> Answer:
        """Return the messages if they differ from those that were sent last, and otherwise an empty answer."""
        if not self._language or time.monotonic() - self._checked_at < _MESSAGES_EVERY_SECONDS:
            return {}
        self._checked_at = time.monotonic()
        previous = self._sent
        self._sent = kiosk.messages(self._language, self._recognizer.gallery.settings.kiosk_messages)
        return {} if self._sent == previous else {"messages": self._sent}


class _Explainer:
    """What the Identify page shows beside its camera: the score chart of the largest face, and who comes closest."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._is_on = False
        self._pictured_id: int | None = None

    def turn(self, *, on: bool) -> None:
        self._is_on = on
        self._pictured_id = None

    def about(self, faces: list[Face]) -> Answer:
        if not (self._is_on and faces):
            return {}
        face = max(faces, key=lambda face: face.box[3] - face.box[1])
        closest = face.identity or next(iter(face.candidates), None)
        if face.explanation is None or closest is None:
            return {}
        explained: Answer = {"track": face.track, "closest": closest.name, "chart": chart_data(face.explanation)}
        if closest.id != self._pictured_id:
            self._pictured_id = closest.id
            crop = self._recognizer.gallery.crops([closest.id]).get(closest.id)
            explained["picture"] = base64.b64encode(crop).decode() if crop else None
        return {"explained": explained}


def routes(recognizer: Recognizer) -> list[WebSocketRoute]:
    # Each socket has one frame here at most, so cameras take turns, and none waits behind the API's queue.
    worker_pool = ThreadPoolExecutor(recognizer.config.workers, "facesim-live")

    async def next_message(socket: WebSocket, on_silence: Callable[[], None]) -> Message:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SILENCE_SECONDS):
                return await socket.receive()
        await asyncio.get_running_loop().run_in_executor(worker_pool, on_silence)
        return await socket.receive()

    async def answer_messages(
        socket: WebSocket,
        on_frame: Callable[[bytes], Answer],
        on_text: Callable[[str], None] = lambda text: None,
        on_silence: Callable[[], None] = lambda: None,
    ) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            while True:
                message = await next_message(socket, on_silence)
                if message["type"] != "websocket.receive":
                    break
                frame = message.get("bytes")
                if frame is not None and len(frame) > MAX_FRAME:
                    await socket.send_json(error_body("too_large", "A frame may be 2 MB at most."))
                    continue
                work = partial(on_text, message["text"]) if frame is None else partial(on_frame, frame)
                answer = await asyncio.get_running_loop().run_in_executor(worker_pool, _answer_or_error, work)
                if answer:
                    await socket.send_json(answer)

    async def live(socket: WebSocket) -> None:
        caller = caller_of(socket)
        names = (name for name, _ in socket.query_params.multi_items())
        if "kiosk" in socket.query_params:
            # The kiosk view faces visitors, whichever key its browser has.
            caller = replace(caller, role="kiosk")
        try:
            check_names(
                names, ["camera", "kiosk", "lang"], _LiveSettings.model_fields, "a text message, not in the query"
            )
            camera = socket.query_params.get("camera") or None
            session = recognizer.acting_for(caller).live(camera=camera, send=True)
        except FacesimError as error:
            refusal = error_body(error.code, str(error))
            await answer_messages(socket, lambda frame: refusal)
            return
        kiosk_messages = _KioskMessages(recognizer, socket.query_params.get("lang"))
        paced = PacedSession(session, recognizer.models)
        explainer = _Explainer(recognizer.acting_for(caller))

        def on_frame(frame: bytes) -> Answer:
            faces = paced.process(frame)
            return _answer_with(session, faces) | explainer.about(faces) | kiosk_messages.changes()

        def on_text(text: str) -> None:
            if caller.role != "kiosk":
                paced.finish()
                _configure(session, explainer, text)

        with closing(paced):
            await answer_messages(socket, on_frame, on_text, on_silence=paced.close)

    async def capture(socket: WebSocket) -> None:
        guide = recognizer.guided_capture()
        await answer_messages(socket, lambda frame: vars(guide.process(frame)))

    return [WebSocketRoute("/api/v1/live", live), WebSocketRoute("/capture", capture)]


def _answer_with(session: LiveSession, faces: list[Face]) -> Answer:
    answer: Answer = {"faces": [face.as_json() for face in faces]}
    if session.trouble:
        answer["warnings"] = [session.trouble]
    if session.is_at_an_exit:
        answer["direction"] = "out"
    return answer


def _answer_or_error(work: Callable[[], Answer | None]) -> Answer | None:
    try:
        return work()
    except FacesimError as error:
        return error_body(error.code, str(error))


def _configure(session: LiveSession, explainer: _Explainer, text: str) -> None:
    try:
        settings = _LiveSettings.model_validate_json(text)
    except pydantic.ValidationError as error:
        raise InvalidInputError("Settings are a JSON object with `fmr` or `threshold`, and `liveness`.") from error
    if settings.explain is not None:
        explainer.turn(on=settings.explain)
    if "liveness" in settings.model_fields_set:
        session.set_liveness(settings.liveness)
    if settings.model_fields_set & {"fmr", "threshold"}:
        session.set_rule(fmr=settings.fmr, threshold=settings.threshold)
