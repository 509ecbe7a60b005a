"""The keys that open the app and its API."""

from functools import partial

import streamlit as st

from facesim.access.keys import Key
from facesim.roles import PURPOSES
from facesim.ui import backend, dialogs, widgets
from facesim.ui.navigation import page_state
from facesim.ui.text import heading, plain

_JUST_MADE = "new key"


def stamp() -> object:
    return backend.recognizer().keys.all()


def show() -> None:
    heading("Keys", "Give each person and device its own access key, with only the role that it needs.")
    if not backend.recognizer().config.token:
        st.warning(
            "**This app was started without `FACESIM_TOKEN`, so it is open.** Any browser or program on its machine "
            "can do everything without a key. To require a key, set that environment variable to a long secret, "
            "and restart the app.",
            icon=":material/lock_open:",
        )
    if st.button("Make a key", type="primary", icon=":material/add:"):
        dialogs.show("Make a key", _add)
    keys = backend.recognizer().keys.all()
    new_key, secret = page_state().get(_JUST_MADE, (None, ""))
    if new_key in keys:
        with st.container(border=True):
            st.markdown(f"**New key for {plain(new_key.name)}.** Copy it now: it will not be shown again.")
            st.code(secret, None, wrap_lines=True)
            st.markdown(
                "In a browser, enter it on [the sign-in page](/sign-in). For the API, send it as a bearer token."
            )
            st.button("I have copied it", on_click=page_state().pop, args=(_JUST_MADE, None))
    if not keys:
        st.info("There are no keys yet.", icon=":material/key:")
    for key in keys:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            _row(key)


def _row(key: Key) -> None:
    with st.container(gap=None):
        st.text(key.name)
        restriction = f" · only at {plain(key.camera)}" if key.camera else ""
        created = key.created.astimezone(widgets.browsers_zone())
        st.caption(f"{key.role.capitalize()}{restriction} · made on {created:%Y-%m-%d}")
    if widgets.danger_button("Revoke", f"key.{key.digest[:16]}", ":material/key_off:"):
        dialogs.show("Revoke this key", partial(_revoke, key))


def _add() -> None:
    name = st.text_input("Name", key=dialogs.key("name"), placeholder="The person or device that will use it")
    captions = [f"{purpose.capitalize()}." for purpose in PURPOSES.values()]
    role = st.radio("Role", list(PURPOSES), 1, str.capitalize, key=dialogs.key("role"), captions=captions)
    cameras = backend.recognizer().cameras.names()
    camera = None
    if cameras:
        camera = st.selectbox("Only at this camera", cameras, None, key=dialogs.key("camera"), placeholder="Any camera")
    if dialogs.confirmed("Make the key"):
        key, secret = backend.recognizer().keys.add(name, role, camera)
        page_state()[_JUST_MADE] = key, secret
        dialogs.finish(f"Made the {key.role} key {key.name}.")


def _revoke(key: Key) -> None:
    st.text(f"The key {key.name} stops working within two seconds. This cannot be undone.")
    if backend.caller() == key.caller:
        st.warning("You are signed in with this key.")
    if dialogs.confirmed("Revoke for good", destroys=True):
        if key not in backend.recognizer().keys.all():
            dialogs.finish("Somebody else has just revoked it.", as_asked=False)
        backend.recognizer().keys.revoke(key.name)
        dialogs.finish(f"Revoked {key.name}.")
