"""The figures in the strictness panel: the threshold, and both of its errors."""

import streamlit as st

from facesim.evaluation.misses import ENOUGH_MEMBERS
from facesim.matching.thresholds import Rule
from facesim.recognition.strictness import ErrorRates
from facesim.recognizer import Recognizer
from facesim.ui.text import plain
from facesim.words import one_in

_A_MISSED_PAIR = "A member is missed when two photos of them do not match."
_A_MISSED_MEMBER = "A member is missed when a new photo of them gets no name."


def show(recognizer: Recognizer, people: int | None, rule: Rule, stricter: Rule | None) -> None:
    """`people` is 1 for pairs, and None for the whole gallery. `stricter` is the next stricter setting."""
    is_for_pairs = people == 1
    rates = recognizer.error_rates(pairs=is_for_pairs, **vars(rule))
    with st.container(horizontal=True, gap="medium", key="error-rates"):
        st.metric("Threshold (cosine)", f"{rates.threshold.cosine:.2f}", width="content")
        st.metric("Strangers accepted", _strangers(rates), width="content")
        st.metric("Members missed", _members(rates), width="content")
    if stricter and rates.missed is not None:
        next_rates = recognizer.error_rates(pairs=is_for_pairs, **vars(stricter))
        st.markdown(
            f"One step stricter, the threshold is {next_rates.threshold.cosine:.2f}. That accepts "
            f"{_strangers(next_rates)} strangers, and misses {_members(next_rates)} of members."
        )
    sentences = [_A_MISSED_PAIR if is_for_pairs else _A_MISSED_MEMBER, _source_of_the_misses(rates)]
    if rates.threshold.only_among:
        sentences.append(f"The share of strangers is known only for {plain(rates.threshold.only_among)}.")
    if not is_for_pairs and rates.threshold.basis != "fixed":
        sentences.append("The more people you enroll, the higher the threshold.")
    st.caption(" ".join(sentences))


def _strangers(rates: ErrorRates) -> str:
    return "Unknown" if rates.threshold.fmr is None else one_in(rates.threshold.fmr)


def _members(rates: ErrorRates) -> str:
    if rates.missed is None:
        return "Unknown"
    percent = 100 * rates.missed
    return f"{percent:.0f} %" if percent >= 10 else f"{percent:.1f} %"


def _source_of_the_misses(rates: ErrorRates) -> str:
    if rates.members:
        return (
            f"That is measured on your {rates.members:,} people who have two or more photos. If a person's photos "
            "were all taken in one sitting, expect more misses on other days."
        )
    for_own_figure = f"For your own figure, enroll {ENOUGH_MEMBERS} people with two or more photos each."
    if rates.measured_on:
        return f"That figure is not from your gallery, but from {rates.measured_on}. {for_own_figure}"
    return f"That has not been measured for this model. {for_own_figure}"
