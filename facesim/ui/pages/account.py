"""Who this browser is signed in as, and signing out."""

import streamlit as st

from facesim.roles import PURPOSES, WITHOUT_A_KEY
from facesim.ui import backend
from facesim.ui.components import component
from facesim.ui.text import heading, plain


def is_signed_in() -> bool:
    return backend.caller() != WITHOUT_A_KEY


def leave_when_signed_out() -> None:
    if is_signed_in():
        with st.container(key="unseen-signed-in"):
            component("facesim.ui", "signed_in", "signed_in.js")(key="signed-in")


def show() -> None:
    if not is_signed_in():
        heading("Sign out", "You are not signed in. This app needs no key on the machine that runs it.")
        return
    heading("Sign out", "This signs you out in every tab of this browser.")
    _describe_the_key()
    st.html('<form method="post" action="/sign-out"><button class="sign-out">Sign out</button></form>')


def show_refusal() -> None:
    heading("No access", "Only an owner can open this page.")
    _describe_the_key()


def _describe_the_key() -> None:
    caller = backend.caller()
    st.markdown(f"You are signed in as **{plain(caller.name)}**. The role {caller.role} {PURPOSES[caller.role]}.")
