"""Who appeared when in an uploaded video."""

import io
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from facesim.tables.appearances import write_appearances
from facesim.ui import backend, strictness, widgets
from facesim.ui.jobs import Job, Progress
from facesim.ui.state import remembered
from facesim.ui.text import plain
from facesim.ui.uploads import MAX_VIDEO_MB
from facesim.video.events import Event
from facesim.words import counted, playing_time


@dataclass(frozen=True)
class _Watched:
    departures: list[Event]
    trouble: str | None


def show(draft: strictness.Draft) -> None:
    file = st.file_uploader(
        "A video file. It checks nobody in, and sends no events.",
        key="identify.video",
        max_upload_size=MAX_VIDEO_MB,
    )
    if file is None:
        return
    arguments = draft.arguments
    inputs = file.file_id, arguments, backend.people_and_settings()
    job = remembered("video", inputs, lambda: Job("Seconds watched", partial(_watch, file, arguments)))
    watched = job.outcome()
    if watched:
        _show(watched)


def _watch(file: UploadedFile, arguments: dict[str, Any], progress: Progress) -> _Watched:
    with backend.recognizer().watch(io.BytesIO(file.getvalue()), progress=progress, **arguments) as watch:
        departures = [replace(event, camera=file.name) for event in watch if event.type == "departure"]
        departures.sort(key=lambda event: event.since or 0)
        messages = [message for message in (watch.trouble, watch.notice) if message]
        return _Watched(departures, " ".join(messages))


def _show(watched: _Watched) -> None:
    if watched.trouble:
        st.warning(plain(watched.trouble), icon=":material/warning:")
    events = watched.departures
    if not events:
        st.info("No face appeared in the video.", icon=":material/search_off:")
        return
    identities = {event.identity for event in events if event.identity}
    known = counted(len(identities), "enrolled person", "enrolled people")
    unknown = counted(sum(event.identity is None for event in events), "time")
    with widgets.toolbar():
        st.markdown(f"**{known}** appeared. A face without a name appeared {unknown}.", width="stretch")
        rows = [(event, True) for event in events]
        widgets.download_button(
            "Download", "appearances.xlsx", lambda file: write_appearances(file, "appearances.xlsx", rows)
        )
    shown = [
        {
            "From": playing_time(event.since or 0),
            "To": playing_time(event.time),
            "Who": event.label,
            "ID": event.identity.external_id if event.identity else None,
            "Warning": " ".join(event.warnings),
        }
        for event in events
    ]
    st.dataframe(shown, hide_index=True, placeholder="")
