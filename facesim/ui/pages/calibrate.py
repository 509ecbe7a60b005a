"""Measuring the error rates on the user's own people."""

from functools import partial
from typing import NoReturn

import streamlit as st

from facesim.evaluation.calibration import Calibration
from facesim.evaluation.conclusion import Conclusion
from facesim.evaluation.rates import Rate
from facesim.ui import backend, deciding, dialogs, uploads, widgets
from facesim.ui.jobs import Job
from facesim.ui.navigation import go_to
from facesim.ui.state import remembered
from facesim.ui.text import details, heading, how_often, likely_range, plain

_GALLERY, _FOLDER = "The gallery", "A folder"
_MIX_UPS_SHOWN = 5
_TONES = {"kept": st.success, "broken": st.error, "clouded": st.warning, "none": st.warning, "not_disproved": st.info}


def show() -> None:
    heading("Calibrate", "facesim promises how rarely it names a stranger. Check that on your own people.")
    recognizer, gallery, bar = backend.recognizer(), backend.gallery(), widgets.toolbar()
    entries, source = None, widgets.switch(bar, "Measure on", (_GALLERY, _FOLDER), "calibrate.source")
    inputs: object = gallery.people_revision
    if source == _FOLDER:
        files = uploads.photos("A folder that has a folder of photos for each person", "calibrate.folder", folder=True)
        entries = [(uploads.name_in_folder(file.name), file.getvalue()) for file in files]
        inputs = recognizer.pack, [file.file_id for file in files]
    job: Job[Calibration] | None = st.session_state.get("calibrate.job")
    has_too_few = len(gallery.people(limit=2) if entries is None else entries) < 2
    if bar.button(
        "Measure",
        "calibrate.measure",
        type="secondary" if job else "primary",
        icon=":material/straighten:",
        disabled=has_too_few,
    ):
        if job:
            job.stop()
        measure = partial(recognizer.calibrate, entries)
        job = st.session_state["calibrate.job"] = Job("Measuring", measure, (inputs, gallery.settings.calibration))
    result_place, in_use_place, is_disproved = st.container(), st.container(), False
    with result_place:
        if has_too_few:
            st.info("It takes at least two people. A hundred, with two photos or more each, give a good answer.")
        elif job and job.inputs[0] != inputs:
            st.warning("The people have changed since the last measurement. Measure again.", icon=":material/update:")
        elif job and (result := job.outcome()):
            if gallery.settings.calibration in (job.inputs[1], result.curve):
                is_disproved = _show(result, is_of_the_gallery=entries is None).promise in ("broken", "clouded")
            else:
                st.warning("The calibration in use has changed since then. Measure again.", icon=":material/update:")
    with in_use_place:
        _show_what_is_in_use(is_disproved=is_disproved)


def _show_what_is_in_use(*, is_disproved: bool) -> None:
    threshold, is_calibrated = backend.recognizer().threshold(), backend.gallery().settings.calibration is not None
    basis = (
        "a fixed threshold"
        if threshold.basis == "fixed"
        else "your own calibration"
        if is_calibrated
        else "no calibration"
    )
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        promise = "" if is_disproved else deciding.promise(threshold, None)
        st.markdown(f"**Now in use: {basis}.** {promise}", width="stretch")
        if is_calibrated and widgets.danger_button("Reset", "calibration", icon=None):
            dialogs.show("Forget the calibration", _confirm_reset)


def _confirm_reset() -> None:
    st.markdown("facesim goes back to its own measurements. The strictness that you saved stays as it is.")
    if dialogs.confirmed("Forget it", destroys=True):
        if backend.gallery().settings.calibration is None:
            dialogs.finish("Nothing was changed: somebody has just reset it.", as_asked=False)
        backend.gallery().configure(calibration=None)
        dialogs.finish(
            f"The calibration is gone. The strictness is {deciding.short_name(backend.recognizer().threshold())}."
        )


def _show(result: Calibration, *, is_of_the_gallery: bool) -> Conclusion:
    policy = backend.recognizer().policy()
    conclusion = remembered(
        "conclusion", (result, policy.rule, policy.calibration), lambda: Conclusion.of(result, policy)
    )
    is_in_use = policy.calibration == result.curve and policy.rule.threshold is None
    advice = "This calibration is the one in use." if is_in_use and result.curve else conclusion.advice
    (st.warning if conclusion.misses_many else _TONES[conclusion.promise])(
        f"### {conclusion.headline}\n{plain(conclusion.evidence)}\n\n**{advice}**"
    )
    if result.mix_ups:
        with st.expander(f"What the audit found ({len(result.mix_ups):,})", expanded=conclusion.promise == "clouded"):
            st.text("\n".join(mix_up.description for mix_up in result.mix_ups[:_MIX_UPS_SHOWN]))
            if len(result.mix_ups) > _MIX_UPS_SHOWN:
                st.caption(f"And {len(result.mix_ups) - _MIX_UPS_SHOWN:,} more.")
            if is_of_the_gallery and st.button("Open the audit", type="primary"):
                go_to("/gallery?tab=Audit")
    outcomes = {"Now": conclusion.now} | (
        {} if is_in_use or not conclusion.applied else {"If applied": conclusion.applied}
    )
    for column, (title, own) in zip(st.columns(len(outcomes), border=True), outcomes.items(), strict=True):
        column.markdown(f"**{title}**")
        with column.container(horizontal=True):
            _rate("Strangers named", own.named)
            _rate("Enrolled people missed", own.missed)
    if conclusion.applied and not is_in_use:
        _offer_to_apply(conclusion)
    with details(key="calibrate.details", on_change="rerun") as fold:
        if fold.open:
            _show_details(result, conclusion.now.cosine)
    return conclusion


def _offer_to_apply(conclusion: Conclusion) -> None:
    if backend.gallery().settings.threshold is not None:
        st.markdown(f"Applying it replaces the saved fixed threshold with {how_often(conclusion.rule.fmr or 0)}.")
    if not st.button(
        "Apply to the gallery", "calibrate.apply", type="primary" if conclusion.should_apply else "secondary"
    ):
        return
    if conclusion.should_apply or not conclusion.changes_the_threshold:
        _apply(conclusion)
    dialogs.show("Apply it all the same?", partial(_confirm_applying, conclusion))


def _confirm_applying(conclusion: Conclusion) -> None:
    st.markdown(conclusion.advice)
    if dialogs.confirmed("Apply it all the same", destroys=True):
        _apply(conclusion)


def _apply(conclusion: Conclusion) -> NoReturn:
    gallery, flag = backend.gallery(), deciding.starting_flag()
    is_fixed = gallery.settings.threshold is not None
    gallery.apply(conclusion.calibration, fmr=conclusion.rule.fmr if is_fixed else None)
    if backend.recognizer().threshold().basis == "fixed":
        overruled = f"The gallery holds the calibration, but this app keeps to {flag} until it is started without that."
        dialogs.finish(overruled, as_asked=False)
    old, new = (f"{one.mean_threshold:.3f}" for one in (conclusion.now, conclusion.applied or conclusion.now))
    if old == new:
        dialogs.finish(f"The calibration is saved. The score that a name takes stays at {new}, on average.")
    dialogs.finish(f"Applied. The score that a name takes went from {old} to {new}, on average.")


def _rate(title: str, rate: Rate | None) -> None:
    with st.container(gap=None):
        st.metric(title, how_often(rate.value) if rate else "Unknown")
        st.caption(likely_range(rate) if rate else "Nobody has two photos")


def _show_details(result: Calibration, cosine_now: float) -> None:
    # Altair and pandas take a third of a second to load, which the app's start should not wait for.
    from facesim.ui import charts

    st.markdown(f"{result.people:,} people, {result.photos:,} photos. The ranges are 95 % intervals that count people.")
    st.caption(plain(str(backend.recognizer().threshold(result.people))))
    for note in result.notes:
        st.caption(note)
    slider, named, missed = st.columns([2, 1, 1], gap="medium")
    cosine = slider.slider("Try a fixed threshold", min(cosine_now, 0.0), 1.0, cosine_now, 0.005, "%.3f")
    with named:
        _rate("Strangers named at that", result.strangers_named(cosine))
    with missed:
        _rate("Missed at that", result.enrolled_missed(cosine))
    scores, det = st.columns(2, gap="medium")
    with scores:
        st.markdown("**Scores**")
        charts.score_histograms(result.same, result.different, cosine)
    if result.tradeoff:
        with det:
            st.markdown("**DET curve**")
            charts.det_curve(result.tradeoff)
    if result.measures:
        st.markdown("**Similarity measures on the raw embeddings**")
        rows = [{"Measure": name, "Equal error rate": how_often(eer)} for name, eer in result.measures.items()]
        st.dataframe(rows, hide_index=True)
        st.caption("Rarer is better. Decisions use cosine, which these models were trained with.")
