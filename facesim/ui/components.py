"""Loading the pages' own browser components."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import streamlit as st


@st.cache_resource(show_spinner=False)
def component(package: str, name: str, *parts: str) -> Callable[..., Any]:
    """Register a component from the package's .html, .css and .js files. Files of one kind are joined in order.

    A part is a path from the package's folder.
    """

    def joined(suffix: str) -> str:
        sources = [files(package).joinpath(part).read_text("utf-8") for part in parts if part.endswith(suffix)]
        return "\n".join(sources)

    html = joined(".html")
    css = joined(".css")
    js = joined(".js")
    return st.components.v2.component(f"facesim_{name}", html=html or None, css=css or None, js=js)
