"""Drawing rectangles on a camera's picture."""

import base64
from collections.abc import Sequence

import streamlit as st

from facesim.access_policy import Area
from facesim.frontdesk.stored_cameras import MAX_AREAS
from facesim.ui.components import component


def areas_input(jpeg: bytes | None, start: Sequence[Area], key: str) -> Sequence[Area]:
    drawn = st.session_state.get(key, {}).get("areas")
    picture = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else jpeg
    data = {"picture": picture, "areas": start if drawn is None else drawn, "most": MAX_AREAS}
    draw = component(__name__, "areas", "areas.html", "areas.css", "areas.js")
    areas: list[Area] | None = draw(key=key, data=data, on_areas_change=lambda: None).areas
    return start if areas is None else areas
