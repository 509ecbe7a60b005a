"""The controls for learning from visits."""

from functools import partial

import streamlit as st

from facesim.person import Person
from facesim.ui import backend, dialogs, widgets
from facesim.ui.state import bound_to
from facesim.ui.text import errors_as_toast, queue_toast
from facesim.words import counted

_WHAT_IT_DOES = (
    "When a camera clearly recognises a member, facesim keeps a small photo of their face: at most one a day, and five "
    "in total. Members are then missed about half as often. Tell them before you turn this on."
)


def offer(*, is_due: bool | None = None) -> None:
    """Offer to turn learning on if members are being missed: by default, if anybody is often checked in by hand."""
    gallery = backend.gallery()
    if not backend.is_owner() or gallery.settings.learn:
        return
    if is_due is None:
        is_due = bool(gallery.people(limit=1, only="often_by_hand"))
    if is_due:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown("**Members are being missed.** facesim can learn how they look at the door.", width="stretch")
            if st.button("Turn learning on", "learning.offer"):
                dialogs.show("Learn from visits", _confirm)


def switch() -> None:
    gallery = backend.gallery()
    is_on = gallery.settings.learn
    learned = gallery.count_learned()
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.toggle("Learn from visits", is_on, **bound_to("learning.switch", is_on, _set_learning))
            if learned:
                remove_button(None, learned)
        st.caption(_WHAT_IT_DOES)


def remove_button(person: Person | None, learned: int) -> None:
    if widgets.danger_button(f"Remove {counted(learned, 'learned photo')}", "learned", icon=None):
        dialogs.show("Remove the learned photos", partial(_remove, person))


def _set_learning(on: bool) -> None:
    with errors_as_toast():
        settings = backend.gallery().configure(learn=on)
        queue_toast(_state_message(settings.learn))


def _state_message(is_on: bool) -> str:
    if not is_on:
        return "Learning is off. Learned photos stay until you remove them."
    return "Learning is on." if backend.gallery().settings.log else "Learning begins as soon as the log is on."


def _confirm() -> None:
    st.markdown(_WHAT_IT_DOES)
    if dialogs.confirmed("Turn it on"):
        settings = backend.gallery().configure(learn=True)
        dialogs.finish(_state_message(settings.learn))


def _remove(person: Person | None) -> None:
    st.text(f"This erases the learned photos of {person.label if person else 'everybody'}. The other photos stay.")
    if dialogs.confirmed("Remove for good", destroys=True):
        erased = backend.gallery().remove_learned(person.id if person else None)
        dialogs.finish(f"Removed {counted(erased, 'learned photo')}.", as_asked=bool(erased))
