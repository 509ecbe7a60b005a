"""Measuring the error rates on the user's own people."""

import streamlit as st

from facesim.matching.calibration import Calibration
from facesim.matching.rates import Rate, percent
from facesim.matching.thresholds import DEFAULT_FMR, Rule, Threshold, one_in
from facesim.ui import backend, charts, widgets
from facesim.ui.text import heading, plain, saved

_GALLERY, _FOLDER = "The gallery", "A folder of Name/photo.jpg"


def show() -> None:
    heading("Calibrate", "Error rates differ between cameras and groups of people. Measure them on yours.")
    recognizer, gallery = backend.recognizer(), backend.gallery()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Now in use.** {plain(str(recognizer.threshold()))}", width="stretch")
        settings = gallery.settings
        if (settings.calibration or Rule(settings.fmr, settings.threshold)) and st.button("Reset"):
            gallery.configure(calibration=None, fmr=None, threshold=None)
            saved("Back to the pack's own curve and the default rate")
    bar = st.container(horizontal=True, vertical_alignment="center")
    source = bar.segmented_control(
        "Measure on", (_GALLERY, _FOLDER), default=_GALLERY, required=True, label_visibility="collapsed"
    )
    entries = None
    if source == _FOLDER:
        files = widgets.photo_uploads("A folder", "calibrate.folder", folder=True)
        entries = [(widgets.name_in_upload(file.name), file.getvalue()) for file in files]
    key = f"calibrate.result.{recognizer.pack}"
    if bar.button("Measure", type="secondary" if key in st.session_state else "primary", icon=":material/straighten:"):
        st.session_state.pop(key, None)
        with st.spinner("Measuring"):
            st.session_state[key] = recognizer.calibrate(entries, widgets.progress_bar("Embedding"))
    if key in st.session_state:
        _show(st.session_state[key])


def _show(result: Calibration) -> None:
    recognizer = backend.recognizer()
    st.subheader(f"{result.people:,} people, {result.photos:,} photos", anchor=False)
    now = recognizer.threshold(result.people).cosine
    title, *cells = st.columns([2, 1, 1], gap="medium")
    title.markdown("**As facesim decides now**")
    for cell, label, rate in zip(
        cells, ("Strangers named", "Enrolled people missed"), result.rates(recognizer.policy()), strict=True
    ):
        with cell:
            _rate(label, rate)
    slider, named, missed = st.columns([2, 1, 1], gap="medium")
    cosine = slider.slider("Try a fixed threshold", min(now, 0.0), 1.0, now, 0.005, "%.3f")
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
    notes, measures = st.columns(2, gap="medium")
    with notes:
        for note in result.notes:
            st.info(note, icon=":material/info:")
        if result.curve:
            fmr = backend.gallery().settings.fmr or DEFAULT_FMR
            proposed = Threshold.following(Rule(fmr=fmr), result.curve, result.people)
            st.markdown(
                f"For {one_in(fmr)} among this many people, the threshold would be **{proposed.cosine:.3f}**. "
                "It goes on following the gallery's size."
            )
            if st.button("Apply to the gallery", type="primary"):
                backend.gallery().apply(result)
                saved("Applied for every front end")
    if result.measures:
        with measures:
            st.markdown("**Similarity measures on the raw embeddings**")
            st.dataframe(
                [{"Measure": name, "Equal error rate": percent(eer)} for name, eer in result.measures.items()],
                hide_index=True,
            )
            st.caption("Lower is better. Decisions use cosine, which these models were trained with.")


def _rate(title: str, rate: Rate | None) -> None:
    st.metric(title, percent(rate.value) if rate else "unknown")
    if rate:
        st.caption(f"95 % interval, counting people: {percent(rate.low)} to {percent(rate.high)}")
