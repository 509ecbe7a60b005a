"""The browser's camera, as Streamlit components. Frames go over their own socket, not through Streamlit."""

import base64
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st

from facesim.matching.thresholds import Rule


@cache
def _component(name: str, *scripts: str) -> Callable[..., Any]:
    html, css, *js = (
        files(__name__).joinpath(file).read_text("utf-8")
        for file in ("camera.html", "camera.css", "camera.js", *scripts)
    )
    return st.components.v2.component(name, html=html, css=css, js="\n".join(js))


def live_camera(rule: Rule, liveness: bool | None) -> None:
    _component("facesim_live", "live.js", "live_component.js")(data=vars(rule) | {"liveness": liveness}, key="camera")


def guided_capture() -> list[bytes]:
    """The frames that were taken, in the one run after the capture has ended."""
    result = _component("facesim_capture", "capture_component.js")(key="capture", on_frames_change=lambda: None)
    return [base64.b64decode(frame.partition(",")[2]) for frame in result.frames or []]
