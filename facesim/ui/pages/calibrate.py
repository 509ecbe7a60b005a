"""Measuring the error rates on the user's own people."""

from functools import partial
from typing import Literal, NoReturn

import streamlit as st

from facesim.evaluation.calibration import Calibration
from facesim.evaluation.conclusion import Conclusion
from facesim.evaluation.rates import Rate
from facesim.matching.thresholds import Threshold
from facesim.ui import backend, dialogs, strictness, uploads, widgets
from facesim.ui.jobs import Job
from facesim.ui.navigation import go_to
from facesim.ui.state import remembered
from facesim.ui.text import details, heading, how_often, likely_range, plain

_GALLERY = "The gallery"
_FOLDER = "A folder"
_MIX_UPS_SHOWN = 5
_TONES = {"kept": st.success, "broken": st.error, "clouded": st.warning, "none": st.warning, "not_disproved": st.info}


def show() -> None:
    heading("Calibrate", "Measure on your own people how often strangers are accepted and members are missed.")
    recognizer = backend.recognizer()
    gallery = backend.gallery()
    bar = widgets.toolbar()
    source = widgets.switch(bar, "Measure on", (_GALLERY, _FOLDER), "calibrate.source")
    entries = None
    inputs: object = gallery.people_revision
    if source == _FOLDER:
        files = uploads.photos("A folder with one subfolder of photos for each person", "calibrate.folder", folder=True)
        entries = [(uploads.name_in_folder(file.name), file.getvalue()) for file in files]
        inputs = recognizer.pack, [file.file_id for file in files]
    job: Job[Calibration] | None = st.session_state.get("calibrate.job")
    available = gallery.people(limit=2) if entries is None else entries
    has_too_few = len(available) < 2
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
        job = Job("Measuring", measure, (inputs, gallery.settings.calibration))
        st.session_state["calibrate.job"] = job
    result_area = st.container()
    in_use_area = st.container()
    is_disproved = False
    with result_area:
        if has_too_few:
            st.info("This needs at least two people. A reliable answer needs 100, with two or more photos each.")
        elif job:
            conclusion = _show_job(job, inputs, is_of_the_gallery=entries is None)
            is_disproved = conclusion is not None and conclusion.promise in ("broken", "clouded")
    with in_use_area:
        _show_what_is_in_use(is_disproved=is_disproved)


def _show_job(job: Job[Calibration], inputs: object, *, is_of_the_gallery: bool) -> Conclusion | None:
    """Show a measurement. Return its conclusion, or None if it is unfinished or out of date."""
    measured_inputs, calibration_at_start = job.inputs
    if measured_inputs != inputs:
        st.warning("The people have changed since the last measurement. Measure again.", icon=":material/update:")
        return None
    result = job.outcome()
    if not result:
        return None
    if backend.gallery().settings.calibration not in (calibration_at_start, result.curve):
        st.warning("The calibration in use has changed since then. Measure again.", icon=":material/update:")
        return None
    return _show_result(result, is_of_the_gallery=is_of_the_gallery)


def _show_what_is_in_use(*, is_disproved: bool) -> None:
    threshold = backend.recognizer().threshold()
    is_calibrated = backend.gallery().settings.calibration is not None
    if threshold.basis == "fixed":
        basis = "a fixed threshold"
    elif is_calibrated:
        basis = "your own calibration"
    else:
        basis = "no calibration"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        promise = "" if is_disproved else strictness.promise(threshold, None)
        st.markdown(f"**Now in use: {basis}.** {promise}", width="stretch")
        if is_calibrated and widgets.danger_button("Reset", "calibration", icon=None):
            dialogs.show("Forget the calibration", _confirm_reset)


def _confirm_reset() -> None:
    st.markdown("Thresholds will follow the model's built-in measurements again. Your saved strictness stays.")
    if dialogs.confirmed("Forget it", destroys=True):
        if backend.gallery().settings.calibration is None:
            dialogs.finish("Nothing was changed: somebody has just reset it.", as_asked=False)
        backend.gallery().configure(calibration=None)
        in_words = strictness.short_name(backend.recognizer().threshold())
        dialogs.finish(f"The calibration is gone. The strictness is {in_words}.")


def _show_result(result: Calibration, *, is_of_the_gallery: bool) -> Conclusion:
    policy = backend.recognizer().policy()
    conclusion = remembered(
        "conclusion", (result, policy.rule, policy.calibration), lambda: Conclusion.of(result, policy)
    )
    is_in_use = policy.calibration == result.curve and policy.rule.threshold is None
    advice = "This calibration is the one in use." if is_in_use and result.curve else conclusion.advice
    show_message = st.warning if conclusion.misses_many else _TONES[conclusion.promise]
    show_message(f"### {conclusion.headline}\n{plain(conclusion.evidence)}\n\n**{advice}**")
    if result.mix_ups:
        with st.expander(f"What the audit found ({len(result.mix_ups):,})", expanded=conclusion.promise == "clouded"):
            st.text("\n".join(mix_up.description for mix_up in result.mix_ups[:_MIX_UPS_SHOWN]))
            if len(result.mix_ups) > _MIX_UPS_SHOWN:
                st.caption(f"And {len(result.mix_ups) - _MIX_UPS_SHOWN:,} more.")
            if is_of_the_gallery and st.button("Open the audit", type="primary"):
                go_to("/gallery?tab=Audit")
    outcomes = {"Now": conclusion.now}
    if conclusion.applied and not is_in_use:
        outcomes["If applied"] = conclusion.applied
    columns = st.columns(len(outcomes), border=True)
    for column, (title, rates) in zip(columns, outcomes.items(), strict=True):
        column.markdown(f"**{title}**")
        with column.container(horizontal=True):
            _show_rate("Strangers accepted", rates.named)
            _show_rate("Members missed", rates.missed)
    if conclusion.applied and not is_in_use:
        _offer_to_apply(conclusion)
    with details(key="calibrate.details", on_change="rerun") as expander:
        if expander.open:
            _show_details(result, conclusion.now.cosine)
    return conclusion


def _offer_to_apply(conclusion: Conclusion) -> None:
    if backend.gallery().settings.threshold is not None:
        st.markdown(f"Applying it replaces the saved fixed threshold with {how_often(conclusion.rule.fmr or 0)}.")
    button_type: Literal["primary", "secondary"] = "primary" if conclusion.should_apply else "secondary"
    if not st.button("Apply to the gallery", "calibrate.apply", type=button_type):
        return
    if conclusion.should_apply or not conclusion.changes_the_threshold:
        _apply(conclusion)
    dialogs.show("Apply it anyway?", partial(_confirm_applying, conclusion))


def _confirm_applying(conclusion: Conclusion) -> None:
    st.markdown(conclusion.advice)
    if dialogs.confirmed("Apply it anyway", destroys=True):
        _apply(conclusion)


def _apply(conclusion: Conclusion) -> NoReturn:
    gallery = backend.gallery()
    flag = strictness.starting_flag()
    is_fixed = gallery.settings.threshold is not None
    before = backend.recognizer().threshold()
    gallery.apply(conclusion.calibration, fmr=conclusion.rule.fmr if is_fixed else None)
    if backend.recognizer().threshold().basis == "fixed":
        overruled = f"The calibration is saved, but this app uses {flag} until it is restarted without that option."
        dialogs.finish(overruled, as_asked=False)
    dialogs.finish(f"The calibration is in use. {_about_the_change(before, backend.recognizer().threshold())}")


def _about_the_change(before: Threshold, after: Threshold) -> str:
    old = f"{before.cosine:.3f}"
    new = f"{after.cosine:.3f}"
    if old == new:
        return f"The usual threshold stays at {new}."
    return f"The usual threshold went from {old} to {new}."


def _show_rate(title: str, rate: Rate | None) -> None:
    with st.container(gap=None):
        st.metric(title, how_often(rate.value) if rate else "Unknown")
        st.caption(likely_range(rate) if rate else "Nobody has two photos")


def _show_details(result: Calibration, cosine_now: float) -> None:
    # Altair and pandas take a third of a second to load, which the app's start should not wait for.
    from facesim.ui import charts

    st.markdown(f"{result.people:,} people, {result.photos:,} photos. Ranges are 95 % confidence intervals.")
    in_the_gallery = backend.recognizer().threshold()
    st.caption(f"In your gallery: {plain(str(in_the_gallery))}")
    if result.people != in_the_gallery.people:
        st.caption(f"Among the {result.people:,} people who were measured, the threshold is {cosine_now:.3f}.")
    for note in result.notes:
        st.caption(note)
    slider_column, named_column, missed_column = st.columns([2, 1, 1], gap="medium")
    cosine = slider_column.slider("Try a fixed threshold", min(cosine_now, 0.0), 1.0, cosine_now, 0.005, "%.3f")
    with named_column:
        _show_rate("Strangers accepted", result.strangers_named(cosine))
    with missed_column:
        _show_rate("Members missed", result.enrolled_missed(cosine))
    scores_column, det_column = st.columns(2, gap="medium")
    with scores_column:
        st.markdown("**Scores**")
        charts.score_histograms(result.same, result.different, cosine)
    if result.tradeoff:
        with det_column:
            st.markdown("**DET curve**")
            charts.det_curve(result.tradeoff)
    if result.measures:
        st.markdown("**Similarity measures on the raw embeddings**")
        rows = [{"Measure": name, "Equal error rate": how_often(eer)} for name, eer in result.measures.items()]
        st.dataframe(rows, hide_index=True)
        st.caption("A rarer error is better. facesim decides by the cosine, because the models were trained with it.")
