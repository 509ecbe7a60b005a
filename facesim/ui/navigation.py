"""Links between pages, which would otherwise have to import each other."""

from typing import Any

import streamlit as st


def remember(pages: dict[str, Any]) -> None:
    st.session_state["app.pages"] = pages


def go_to(path: str, **query: str) -> None:
    st.switch_page(st.session_state["app.pages"][path], query_params=query)
