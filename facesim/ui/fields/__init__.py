"""The controls for a person's details. Nothing that is typed into one is dropped without a word."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import streamlit as st

from facesim.errors import InvalidInputError
from facesim.person import DETAILS, shown
from facesim.ui import backend
from facesim.ui.components import component

NAMESAKE_LABEL = "This is a different person with the same name"
_UNFINISHED = "unfinished"
_FIRST_DAY = date(1900, 1, 1)
_LAST_DAY = date(2199, 12, 31)


def detail_input(field: str, value: Any, key: str, *, earliest: date = _FIRST_DAY) -> Any:
    """Draw a detail's control, and return its value, or None if it is empty. Call `check_finished` before saving."""
    detail = DETAILS[field]
    if detail.kind == "day":
        latest = date.today() if field == "consent" else _LAST_DAY
        return _day_input(detail.title, value, key, earliest, latest)
    if detail.kind == "groups":
        return _groups_input(detail.title, value or (), key)
    control = st.text_area if detail.kind == "paragraph" else st.text_input
    return control(detail.title, value or "", key=key, help=detail.description) or None


def check_finished(values: Mapping[str, Any]) -> None:
    for field, detail in DETAILS.items():
        if detail.kind == "day" and values.get(field) == _UNFINISHED:
            wrong = "in the future" if field == "consent" else "in the past or too far ahead"
            raise InvalidInputError(f"“{detail.title}” is half typed, or is {wrong}. Correct it or clear it.")


def namesake_box(key: str) -> bool:
    return st.checkbox(NAMESAKE_LABEL, key=key, help="Two people can share a name if their external ids differ.")


def _day_input(title: str, start: date | None, key: str, earliest: date, latest: date) -> date | str | None:
    data: dict[str, str | None] = {"title": title, "start": shown(start), "min": shown(earliest), "max": shown(latest)}
    data["typed"] = st.session_state.get(key, {}).get("day")
    draw = component(__name__, "day", "day.html", "day.css", "day.js")
    typed = draw(key=key, data=data, on_day_change=lambda: None).day
    if typed is None:
        return start
    if typed == _UNFINISHED:
        return _UNFINISHED
    return date.fromisoformat(typed) if typed else None


def _groups_input(title: str, current_groups: tuple[str, ...], key: str) -> tuple[str, ...]:
    offered = list(dict.fromkeys([*current_groups, *backend.gallery().groups()]))
    chosen = st.multiselect(title, offered, current_groups, key=key, placeholder="None") if offered else []
    # A multiselect can take new entries too, but drops one that is not ended with Enter.
    new = st.text_input("A new group", key=f"{key}.new").strip()
    return (*chosen, new) if new else tuple(chosen)
