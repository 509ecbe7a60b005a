"""Comparing a pack with the one in use, in that pack's card."""

from typing import TYPE_CHECKING, NamedTuple

import streamlit as st

from facesim.errors import FacesimError
from facesim.evaluation.rates import percent
from facesim.packs.catalog import Pack
from facesim.ui import backend, workspace
from facesim.ui.jobs import Job, Progress
from facesim.ui.text import plain

if TYPE_CHECKING:
    from facesim.recognition.pack_comparison import PackComparison, PackResult
    from facesim.recognition.pack_switch import SwitchPlan

_JOB_PREFIX = "models.compare."
_TONES = {"better": st.success, "worse": st.warning, "within_chance": st.info, "too_small": st.info}


class _Inputs(NamedTuple):
    pack: Pack
    in_use: str
    people_revision: object


def _jobs() -> dict[str, "Job[PackComparison | str]"]:
    return {name: job for name, job in workspace.current().jobs.items() if name.startswith(_JOB_PREFIX)}


def is_running() -> bool:
    return any(job.is_running for job in _jobs().values())


def forget_outdated(packs: list[Pack], in_use: str) -> None:
    """End the comparisons that were made before a switch, or before a pack was changed."""
    for name, job in _jobs().items():
        if job.inputs.pack not in packs or job.inputs.in_use != in_use:
            workspace.current().end(name)


def result_for(pack: Pack) -> "PackComparison | None":
    job = _jobs().get(_JOB_PREFIX + pack.name)
    result = job.outcome() if job and not job.is_running else None
    return None if isinstance(result, str) else result


def offer(pack: Pack, *, disabled: bool) -> None:
    def compare(progress: Progress) -> "PackComparison | str":
        try:
            return backend.recognizer().compare_pack(pack.name, progress)
        except FacesimError as error:
            # The error's traceback would keep the pack's models loaded.
            return error.without_flags

    def start() -> None:
        if not is_running():
            inputs = _Inputs(pack, backend.gallery().pack, backend.gallery().people_revision)
            workspace.current().start(_JOB_PREFIX + pack.name, "Comparing on your photos", compare, inputs)

    st.button("Compare", key=_JOB_PREFIX + pack.name, icon=":material/balance:", on_click=start, disabled=disabled)


def show(pack: Pack) -> None:
    name = _JOB_PREFIX + pack.name
    job = _jobs().get(name)
    if job is None:
        return
    result = job.outcome()
    if result is None:
        st.button("Stop", key=f"stop.{name}", icon=":material/stop:", on_click=workspace.current().end, args=(name,))
    elif isinstance(result, str):
        st.error(plain(result), icon=":material/error:")
    else:
        if job.inputs.people_revision != backend.gallery().people_revision:
            st.warning("The people have changed since this comparison. Compare again.", icon=":material/update:")
        _show_result(result)


def _show_result(result: "PackComparison") -> None:
    show_message = _TONES[result.verdict]
    show_message(f"**{plain(result.headline)}** {plain(result.evidence)}")
    present_column, other_column = st.columns(2, border=True)
    with present_column:
        _show_figures(f"**{plain(result.present.pack)}** (in use)", result.present)
    with other_column:
        _show_figures(f"**{plain(result.other.pack)}**", result.other)
    if result.method:
        st.caption(f"{result.method} Ranges are 95 % intervals.")
    plan = backend.gallery().plan_switch(result.other.pack)
    show_promise(plan, result)
    for loss in plan.losses:
        st.caption(f"If you switch: {plain(loss)}")


def show_promise(plan: "SwitchPlan", result: "PackComparison | None") -> None:
    """Say what a switch does to the stranger rate, and what a comparison has shown about that."""
    show_message = st.info if plan.keeps_the_rate else st.warning
    paragraphs = [plain(plan.promise.replace("`", '"'))]
    if result and result.caution:
        paragraphs.append(f"**{plain(result.caution)}**")
    show_message("\n\n".join(paragraphs))


def _show_figures(title: str, result: "PackResult") -> None:
    st.markdown(title)
    with st.container(horizontal=True):
        if rate := result.miss_rate:
            with st.container(gap=None):
                st.metric("Members missed", percent(round(rate.value, 3)))
                st.caption(f"Probably {percent(round(rate.low, 3))} to {percent(round(rate.high, 3))}")
        with st.container(gap=None):
            st.metric("Time for a face", f"{result.milliseconds:g} ms")
            st.caption("Embedding, on one core")
