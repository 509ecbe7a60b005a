"""Running a tab's requests one after another, so that no click or edit is lost on a slow server.

By itself, Streamlit stops a run as soon as the browser asks for the next one. A click is sent only once, so a run that
is stopped before it has saved loses the click. This module reaches past Streamlit's public API to prevent that.
"""

from typing import Any
from weakref import WeakKeyDictionary

from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner_utils.script_requests import _has_active_trigger_value
from streamlit.runtime.state.session_state import SessionState

_start_run = AppSession.request_rerun
_handle_event = AppSession._handle_scriptrunner_event_on_event_loop  # noqa: SLF001
# These are each tab's queued requests. Only the event loop's thread uses them.
_waiting = WeakKeyDictionary[AppSession, list[ClientState]]()


def install() -> None:
    AppSession.request_rerun = _request_run  # type: ignore[method-assign, assignment]
    AppSession._handle_scriptrunner_event_on_event_loop = _after_event  # type: ignore[method-assign, assignment]  # noqa: SLF001


def _request_run(session: AppSession, request: ClientState | None) -> None:
    if request is None:
        _start_run(session, None)
        return
    if _is_running(session):
        # The browser may have dropped these messages from its cache by the time that the request is run.
        request.ClearField("cached_message_hashes")
    still_needed = [earlier for earlier in _waiting.get(session, []) if not _replaces(request, earlier)]
    _waiting[session] = [*still_needed, request]
    _start_next_run(session)


def _after_event(session: AppSession, *arguments: Any, **options: Any) -> None:
    try:
        _handle_event(session, *arguments, **options)
    finally:
        _start_next_run(session)


def _start_next_run(session: AppSession) -> None:
    # Streamlit ignores some requests, such as one for a dialog that has closed. The next is then started at once.
    while _waiting.get(session) and not _is_running(session):
        request = _waiting[session].pop(0)
        _drop_values_of_gone_widgets(request, session.session_state)
        _start_run(session, request)


def _is_running(session: AppSession) -> bool:
    return session._scriptrunner is not None  # noqa: SLF001


def _replaces(later: ClientState, earlier: ClientState) -> bool:
    """Return whether the later request makes the earlier one needless.

    Every request holds the values of all widgets, so an earlier one matters only if it holds a click.
    """
    has_a_click = any(map(_has_active_trigger_value, earlier.widget_states.widgets))
    return not has_a_click and later.fragment_id == earlier.fragment_id


def _drop_values_of_gone_widgets(request: ClientState, state: SessionState) -> None:
    """Remove the values of widgets that the page no longer has.

    A browser that is behind still sends them. Streamlit would take each for a new edit, and run its callback.
    """
    widgets = request.widget_states.widgets
    for widget in list(widgets):
        if not _has_active_trigger_value(widget) and _is_gone(widget.id, state):
            widgets.remove(widget)


def _is_gone(widget_id: str, state: SessionState) -> bool:
    if state.get_widget_metadata(widget_id) is None:
        # This session has never drawn it. The browser is restoring its values after a lost connection.
        return False
    try:
        state.get_widget_value(widget_id)
    except KeyError:
        return True
    return False
