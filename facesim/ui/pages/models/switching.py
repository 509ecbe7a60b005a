"""Switching the gallery to another pack. The work belongs to the app, so it goes on when its tab is closed."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from facesim.errors import FacesimError
from facesim.packs.catalog import Pack
from facesim.ui import backend, dialogs, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.navigation import go_to
from facesim.ui.pages.models import comparing
from facesim.ui.text import plain

if TYPE_CHECKING:
    from facesim.recognition.pack_switch import SwitchPlan


class _StoppedError(Exception):
    pass


class _Switch:
    """One switch. Once it is saving, it can no longer be stopped, so only its own thread knows how it ended."""

    def __init__(self, pack: str) -> None:
        self.pack = pack
        self.stopping = threading.Event()
        self.was_stopped = False
        self.failure: str | None = None
        self.job = Job("Embedding the stored photos", self._run, saves=True)

    def _run(self, progress: Progress) -> None:
        def report(done: int, total: int) -> None:
            if self.stopping.is_set():
                raise _StoppedError
            progress(done, total)

        try:
            backend.gallery().use_pack(self.pack, report)
        except _StoppedError:
            self.was_stopped = True
        except FacesimError as error:
            self.failure = error.without_flags


@dataclass
class _Latest:
    switch: _Switch | None = None


_of_the_app = _Latest()
_starting = threading.Lock()


def _running() -> _Switch | None:
    switch = _of_the_app.switch
    return switch if switch and switch.job.is_running else None


def under_way() -> str | None:
    """Return the name of the pack that any browser is switching to."""
    switch = _running()
    return switch.pack if switch else None


def offer(pack: Pack, *, disabled: bool) -> None:
    if st.button("Switch", key=f"models.switch.{pack.name}", icon=":material/swap_horiz:", disabled=disabled):
        plan = backend.gallery().plan_switch(pack.name)
        dialogs.show(f"Switch to {plain(pack.name)}?", partial(_confirm, pack, plan))


def _confirm(pack: Pack, plan: "SwitchPlan") -> None:
    if plan.obstacle:
        st.error(plain(plan.obstacle.replace("`", '"')), icon=":material/block:")
    else:
        _explain(pack, plan)
    is_risky = bool(plan.losses) or not plan.keeps_the_rate
    if not dialogs.confirmed("Switch the gallery", destroys=is_risky, disabled=plan.obstacle is not None):
        return
    if backend.gallery().plan_switch(pack.name) != plan:
        dialogs.finish("Nothing was switched: the gallery has just changed. Click Switch again.", as_asked=False)
    with _starting:
        other = under_way()
        if other is None:
            _of_the_app.switch = _Switch(pack.name)
            workspace.current().kept(_Latest).switch = _of_the_app.switch
    if other:
        dialogs.finish(f"A switch to {other} is already under way.", as_asked=False)
    dialogs.finish(f"The switch to {pack.name} has begun.")


def _explain(pack: Pack, plan: "SwitchPlan") -> None:
    st.markdown(
        "Every stored photo is embedded again. The app and its cameras use the present pack until that is done, "
        "and you can stop it before then."
    )
    if pack.non_commercial:
        st.markdown(f"Licence: {plain(pack.licence)}.")
    comparison = comparing.result_for(pack)
    if comparison and comparison.verdict == "worse":
        st.warning(plain(comparison.headline))
    comparing.show_promise(plan, comparison)
    if plan.losses:
        st.markdown("\n".join(f"- {plain(loss)}" for loss in plan.losses))


def show(pack: Pack, *, is_in_use: bool) -> None:
    """Show a switch to this pack: its progress to every owner, and how it ended to the one who began it."""
    of_this_browser = workspace.current().kept(_Latest)
    running = _running()
    switch = running or of_this_browser.switch
    if switch is None or switch.pack != pack.name:
        return
    was_running = switch.job.is_running
    switch.job.outcome()
    if was_running and switch.job.is_running:
        is_stopping = switch.stopping.is_set()
        label = "Stopping" if is_stopping else "Stop"
        st.button(label, "models.stop", icon=":material/stop:", on_click=switch.stopping.set, disabled=is_stopping)
        return
    in_use = backend.gallery().pack
    if was_running or is_in_use != (in_use == pack.name):
        # The switch ended while the page was being drawn.
        st.rerun()
    if is_in_use:
        _show_success(pack)
    elif switch.was_stopped:
        st.info(f"The switch was stopped. The gallery still uses {plain(in_use)}, and nothing was changed.")
    elif switch.failure:
        st.error(plain(f"The switch failed, and the gallery uses {in_use}. {switch.failure}"), icon=":material/error:")


def _show_success(pack: Pack) -> None:
    st.success(f"The gallery now uses {plain(pack.name)}.", icon=":material/check_circle:")
    if backend.recognizer().threshold().fmr is None:
        st.warning("How often it accepts a stranger is unknown until you calibrate it.", icon=":material/warning:")
        if st.button("Calibrate now", type="primary", icon=":material/tune:"):
            go_to("/calibrate")
