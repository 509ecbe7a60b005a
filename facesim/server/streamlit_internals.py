"""Reaching past Streamlit's public API, to configure it, keep its answers and end closed tabs.

An installed package has no config.toml of its own, and `st.set_option` refuses most of these options.
"""

import time
from collections.abc import Mapping

from streamlit import config
from streamlit.runtime import Runtime, forward_msg_queue

from facesim.ui.uploads import MAX_ARCHIVE_MB

# A tab that lost its connection for less than this gets its page back as it was.
_RECONNECT_SECONDS = 10
_SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    # A table's own download button would skip our guard against spreadsheet formulas.
    "client.disableDataExport": True,
    "global.developmentMode": False,
    # A full collection after every click would pause the cameras.
    "runner.postScriptGC": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MAX_ARCHIVE_MB,
    "theme.baseRadius": "0.6rem",
    "theme.headingFontSizes": ["2rem", "1.4rem", "1.15rem"],
    "theme.paddingTop": "1rem",
    "theme.paddingBottom": "1rem",
    "theme.light.primaryColor": "#0f766e",
    "theme.light.backgroundColor": "#ffffff",
    "theme.light.secondaryBackgroundColor": "#f1f5f6",
    "theme.light.textColor": "#17232b",
    "theme.dark.primaryColor": "#0d9488",
    "theme.dark.backgroundColor": "#10171c",
    "theme.dark.secondaryBackgroundColor": "#1c272f",
    "theme.dark.textColor": "#e8eef2",
}


def apply(settings: Mapping[str, object] = _SETTINGS) -> None:
    for key, value in settings.items():
        config.set_option(key, value)


def keep_answers_across_runs() -> None:
    """Keep Streamlit from dropping the answer that a browser waits for before each upload, and never asks for twice.

    By itself, Streamlit drops an unsent answer when a run starts, and anybody's change to the gallery may start one.
    """
    forward_msg_queue._LIFECYCLE_MSG_TYPES |= {"file_urls_response", "backend_operation_response"}  # noqa: SLF001


class ClosedTabs:
    """A sweeper of closed tabs. Streamlit itself keeps their uploads and pictures until some later tab closes."""

    def __init__(self) -> None:
        self._gone_since: dict[str, float] = {}

    def end_their_sessions(self) -> bool:
        """End the closed tabs' sessions, and return whether there were any. Call it on the event loop's thread."""
        runtime = Runtime.instance()
        now = time.monotonic()
        known = [info.session.id for info in runtime._session_mgr.list_sessions()]  # noqa: SLF001
        gone = [session_id for session_id in known if not runtime.is_active_session(session_id)]
        self._gone_since = {session_id: self._gone_since.get(session_id, now) for session_id in gone}
        ending = [session_id for session_id, since in self._gone_since.items() if now - since >= _RECONNECT_SECONDS]
        for session_id in ending:
            runtime.close_session(session_id)
        return bool(ending)
