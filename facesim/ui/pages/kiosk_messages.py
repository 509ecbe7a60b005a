"""The dialog in which the owner rewords the kiosk."""

import streamlit as st

from facesim.frontdesk import kiosk
from facesim.ui import backend, dialogs
from facesim.ui.navigation import page_state
from facesim.words import counted


def button() -> None:
    if st.button("Kiosk messages", icon=":material/translate:"):
        opened_with = backend.gallery().settings.kiosk_messages
        page_state()["reworded"] = {}
        dialogs.show("Kiosk messages", lambda: _edit(opened_with), "medium")


def _edit(opened_with: dict[str, str]) -> None:
    st.caption(
        "The kiosk uses its browser's language, or the one in its address, as in /kiosk?lang=es. The messages are "
        "machine-translated, so have them checked. Leave a field empty to use the default message."
    )
    language = st.selectbox("Language", kiosk.LANGUAGES, format_func=kiosk.LANGUAGES.__getitem__, key=dialogs.key("in"))
    # What was typed must survive a switch to another language and back.
    typed: dict[str, str] = page_state()["reworded"]
    with st.container(height=380, border=False):
        for key, default_text in kiosk.messages(language, {}).items():
            name = f"{language}.{key}"
            text = typed.get(name, opened_with.get(name, ""))
            typed[name] = st.text_input(kiosk.ENGLISH[key], text, placeholder=default_text, key=dialogs.key(name))
    if dialogs.confirmed("Save"):
        before = backend.gallery().settings.kiosk_messages
        edits = {name: text for name, text in typed.items() if text != opened_with.get(name, "")}
        after = backend.gallery().reword_kiosk(edits).kiosk_messages
        changed = sum(before.get(name) != after.get(name) for name in edits)
        dialogs.finish(f"Reworded {counted(changed, 'message')}.", as_asked=bool(changed))
