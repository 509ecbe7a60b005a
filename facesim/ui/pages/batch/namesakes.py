"""Asking what to do with an uploaded photo that has the name of an earlier, different one."""

import streamlit as st

from facesim.ui.pages.batch.state import BatchState, Namesake
from facesim.ui.text import plain, queue_toast
from facesim.words import counted

_NAMES_SHOWN = 5


def ask(batch: BatchState) -> None:
    """Ask about all photos that have one earlier namesake at once, and then about each that has several."""
    namesakes = [namesake for namesake in batch.namesakes if len(namesake.earlier) == 1] or list(batch.namesakes[:1])
    first = namesakes[0]
    # With the edition in the keys, a late click cannot answer the next question.
    key = f"batch.namesakes.{batch.edition}"
    with st.container(border=True):
        st.warning(_question(namesakes), icon=":material/warning:")
        replaced: list[str | None] = [namesake.earlier[0] for namesake in namesakes]
        if len(first.earlier) > 1:
            replaced = [st.selectbox("Photo to replace", first.earlier, index=None, key=f"{key}.which")]
        replacements = {path: namesake.content for path, namesake in zip(replaced, namesakes, strict=True) if path}
        with st.container(horizontal=True):
            if st.button("Replace", f"{key}.replace", type="primary", disabled=not replacements):
                _settle(batch, namesakes, replacements, f"Replaced {counted(len(replacements), 'photo')}.")
            if not any(namesake.path in batch.photos for namesake in namesakes):
                additions = {namesake.path: namesake.content for namesake in namesakes}
                if st.button("Keep both", f"{key}.both"):
                    _settle(batch, namesakes, additions, f"Added {counted(len(additions), 'photo')}.")
            keep_label = "Keep the old photo" if len(namesakes) == len(first.earlier) == 1 else "Keep the old photos"
            if st.button(keep_label, f"{key}.earlier"):
                _settle(batch, namesakes, {}, "No photo was replaced.")


def _question(namesakes: list[Namesake]) -> str:
    names = ", ".join(namesake.path for namesake in namesakes[:_NAMES_SHOWN])
    if len(namesakes) > _NAMES_SHOWN:
        names += f" and {len(namesakes) - _NAMES_SHOWN:,} more"
    if len(namesakes) > 1:
        return plain(f"Different photos with these names are already uploaded: {names}. Replace them?")
    if len(namesakes[0].earlier) > 1:
        return plain(f"Several photos called {names} are already uploaded. Replace one of them?")
    return plain(f"A different photo called {names} is already uploaded. Replace it?")


def _settle(batch: BatchState, namesakes: list[Namesake], photos: dict[str, bytes], message: str) -> None:
    batch.settle(namesakes, photos)
    queue_toast(message)
    st.rerun()
