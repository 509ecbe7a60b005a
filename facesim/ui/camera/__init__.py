"""The browser's camera, as Streamlit components. Frames go over their own socket, not through Streamlit."""

import base64

from facesim.matching.thresholds import Rule
from facesim.ui import score
from facesim.ui.components import component

_SHARED = ("camera.html", "camera.css", "camera.js")


def live_camera(rule: Rule, liveness: bool | None, camera: str | None, edition: object) -> None:
    """Draw the live camera. When `edition` changes, the list of who was just seen is checked against the gallery."""
    chart = [f"../score/{part}" for part in score.PARTS]
    draw = component(__name__, "live", *_SHARED, *chart, "beside.css", "live.js", "live_component.js")
    settings = vars(rule) | {"liveness": liveness, "explain": True}
    draw(data={"settings": settings, "camera": camera, "edition": str(edition)}, key="camera")


def guided_capture() -> list[bytes]:
    """Draw the guided capture. Return its frames in the one run after it has ended, and otherwise an empty list."""
    draw = component(__name__, "capture", *_SHARED, "capture_component.js")
    result = draw(key="capture", on_frames_change=lambda: None)
    data_urls = result.frames or []
    return [base64.b64decode(url.partition(",")[2]) for url in data_urls]
