"""Loading the pages' own browser components."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import streamlit as st


@st.cache_resource(show_spinner=False)
def component(package: str, name: str, *parts: str) -> Callable[..., Any]:
    """`parts` are .html, .css and .js files of the package. Those of one kind are joined in their order."""
    html, css, js = (
        "\n".join(files(package).joinpath(part).read_text("utf-8") for part in parts if part.endswith(suffix))
        for suffix in (".html", ".css", ".js")
    )
    return st.components.v2.component(f"facesim_{name}", html=html or None, css=css or None, js=js)
