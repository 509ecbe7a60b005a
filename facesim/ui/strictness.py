"""The controls for how strictly to decide. They change a draft, which holds for others only once it is saved."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from facesim.errors import ModelError
from facesim.matching.thresholds import DEFAULT_FMR, Rule, Threshold
from facesim.packs.catalog import LIVENESS
from facesim.recognizer import Recognizer
from facesim.ui import backend, error_rates
from facesim.ui.components import component
from facesim.ui.navigation import page_state
from facesim.ui.pages.setup import offer_files
from facesim.ui.state import bound_to
from facesim.ui.text import details, errors_on_page, plain, queue_toast
from facesim.words import limited_to, one_in

_RATES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_COSINE_STEP = 0.05
_BY_RATE = "Error rate"
_FIXED = "Fixed cosine"


@dataclass
class Draft:
    """Unsaved changes to the shared settings. Whatever is not set here follows the gallery, also when that changes."""

    rule: Rule = field(default_factory=Rule)
    liveness: bool | None = None

    @property
    def checks_liveness(self) -> bool:
        return backend.gallery().settings.liveness_everywhere if self.liveness is None else self.liveness

    @property
    def arguments(self) -> dict[str, Any]:
        return vars(self.rule) | {"liveness": self.checks_liveness}

    def clear(self) -> None:
        self.rule = Rule()
        self.liveness = None


def of_this_tab() -> Draft:
    draft: Draft = st.session_state.setdefault("deciding.draft", Draft())
    return draft


def controls(
    draft: Draft,
    people: int | None,
    *,
    for_a_batch: bool = False,
    for_a_camera: bool = False,
    liveness: bool | None = None,
    recognizer: Recognizer | None = None,
) -> bool:
    """Draw the strictness panel. `people` is 1 for pairs, and None for the whole gallery.

    `liveness` is given where something other than the draft decides on the check, such as a camera. `recognizer` is
    given if the page does not decide by the real gallery. Returns False while a model that is needed is missing.
    """
    if backend.caller().has_access_policy and not for_a_batch:
        # A key that is tied to a camera goes by that camera's rules.
        draft.clear()
        checks_liveness = liveness or backend.recognizer().cameras.asks_for_a_live_face()
        return not checks_liveness or liveness_is_ready()
    is_an_example = recognizer is not None
    recognizer = recognizer or backend.recognizer()
    shared = recognizer.threshold(people)
    if draft.rule == _rule_behind(shared) or (draft.rule.fmr and shared.fmr is None):
        draft.rule = Rule()
    if draft.liveness == backend.gallery().settings.liveness_everywhere:
        draft.liveness = None
    used = recognizer.threshold(people, **vars(draft.rule))
    wants_liveness = draft.checks_liveness if liveness is None else liveness
    checks_liveness = wants_liveness and not for_a_batch
    label = _title(used)
    if not (for_a_batch or is_an_example):
        label += " · Liveness check on" if checks_liveness else " · Liveness check off"
    # The panel opens in the page and pushes the rest down, so the faces stay in view while it is used.
    with st.expander(label, icon=":material/tune:", key="strictness"):
        choice, rates = st.columns(2, gap="large")
        with choice:
            _edit_the_rule(draft, used, shared)
            if liveness is None and not for_a_batch:
                _edit_liveness(draft, for_a_camera=for_a_camera)
            _offer_the_modes(draft, used, shared)
        with rates:
            if _has_been_opened():
                error_rates.show(recognizer, people, draft.rule, _stricter_than(used))
    # The container is always there: an element that comes and goes above the camera would restart it.
    with st.container():
        is_ready = not checks_liveness or liveness_is_ready()
        if draft != Draft() and not is_an_example:
            _offer_to_save(draft, shared, "batch" if for_a_batch else "tab", is_ready)
    return is_ready


def _has_been_opened() -> bool:
    """Measuring the misses takes time, so it waits until the panel is opened.

    An expander can report that by itself, but is then replaced, and so closed, whenever its label changes.
    """
    is_known = page_state().get("strictness opened", False)
    draw = component("facesim.ui", "seen", "seen.js")
    with st.container(key="strictness-marker"):
        is_seen = draw(key="strictness.seen", data={"isKnown": is_known}, on_seen_change=lambda: None).get("seen")
    page_state()["strictness opened"] = is_known or bool(is_seen)
    return is_known or bool(is_seen)


def _title(threshold: Threshold) -> str:
    if _rule_behind(threshold).fmr:
        return f"Strictness: {short_name(threshold)} strangers accepted · Threshold {threshold.cosine:.2f}"
    return f"Strictness: {short_name(threshold)}"


def _stricter_than(threshold: Threshold) -> Rule | None:
    """Return the next stricter setting, or None if there is none."""
    rate = _rule_behind(threshold).fmr
    if rate:
        return next((Rule(fmr=stricter) for stricter in _RATES if stricter < rate), None)
    cosine = round(threshold.cosine + _COSINE_STEP, 2)
    return Rule(threshold=cosine) if cosine <= 1 else None


def short_name(threshold: Threshold) -> str:
    rule = _rule_behind(threshold)
    among = " among those measured" if threshold.only_among else ""
    return f"{one_in(rule.fmr)}{among}" if rule.fmr else f"fixed at {threshold.cosine:.3g}"


def promise(threshold: Threshold, people: int | None) -> str:
    """Say how often the threshold accepts a stranger."""
    if threshold.fmr is None:
        return "How often this accepts a stranger has not been measured. The Calibrate page can measure it."
    mistake = "pairs of different people is taken for a match" if people else "strangers is taken for somebody enrolled"
    if threshold.only_among:
        claim = limited_to(threshold.only_among, f"about {one_in(threshold.fmr)} {mistake}")
        return plain(f"Only {claim}".replace("`", ""))
    uncertain = "If a poor photo leaves the answer in doubt, the result is Uncertain."
    return f"About {one_in(threshold.fmr)} {mistake}. {uncertain}"


def starting_flag() -> str | None:
    """Return the option that the app was started with, if one overrides the gallery's saved rule."""
    config = backend.recognizer().config
    if config.fmr is not None:
        return f"--fmr {config.fmr:g}"
    if config.threshold is not None:
        return f"--threshold {config.threshold:g}"
    return None


def show_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        st.warning(warning, icon=":material/warning:")


def _rule_behind(threshold: Threshold) -> Rule:
    is_fixed = threshold.basis in ("fixed", "publisher")
    return Rule(threshold=threshold.cosine) if is_fixed else Rule(fmr=threshold.fmr)


def _edit_the_rule(draft: Draft, used: Threshold, shared: Threshold) -> None:
    def choose(**rule: float) -> None:
        draft.rule = Rule(**rule)

    rate = _rule_behind(used).fmr
    with st.container():
        if rate:
            rates = sorted({*_RATES, rate, _rule_behind(shared).fmr or rate}, reverse=True)
            state = bound_to("deciding.rate", rate, lambda fmr: choose(fmr=fmr))
            st.select_slider("Accept at most this many strangers (stricter to the right)", rates, rate, one_in, **state)
        else:
            state = bound_to("deciding.cosine", float(used.cosine), lambda cosine: choose(threshold=cosine))
            st.slider("Lowest score that matches", min(used.cosine, 0.0), 1.0, float(used.cosine), 0.01, **state)


def _edit_liveness(draft: Draft, *, for_a_camera: bool) -> None:
    def choose(is_on: bool) -> None:
        draft.liveness = is_on

    state = bound_to("deciding.liveness", draft.checks_liveness, choose)
    st.toggle("Liveness check", draft.checks_liveness, **state)
    about = "Tries to refuse a printed photo or a screen that is held up to the camera. It is not certified."
    if for_a_camera and backend.gallery().settings.liveness:
        about += " Check-ins, the kiosk and named cameras need a live face even if this is off."
    st.caption(about)


def _offer_the_modes(draft: Draft, used: Threshold, shared: Threshold) -> None:
    shared_rate = _rule_behind(shared).fmr

    def choose(mode: str) -> None:
        if mode == _BY_RATE:
            draft.rule = Rule(fmr=shared_rate or DEFAULT_FMR)
        else:
            draft.rule = Rule(threshold=round(used.cosine, 2) if shared_rate else shared.cosine)

    with details():
        if shared.fmr is not None:
            mode = _BY_RATE if _rule_behind(used).fmr else _FIXED
            state = bound_to("deciding.mode", mode, choose)
            st.segmented_control("Decide by", (_BY_RATE, _FIXED), default=mode, required=True, **state)
        st.caption(plain(str(used)))


def _offer_to_save(draft: Draft, shared: Threshold, scope: str, is_ready: bool) -> None:
    shared_choices = [short_name(shared)] if draft.rule else []
    flag = starting_flag()
    if draft.liveness is not None:
        shared_choices.append(f"the liveness check {'off' if draft.liveness else 'on'}")
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        notice = f"**Changed for this {scope} only.** Everybody else has {' and '.join(shared_choices)}."
        if flag and draft.rule:
            notice += f" This app was started with `{flag}`, which overrides the saved setting."
        st.markdown(notice, width="stretch")
        if backend.is_owner():
            save = partial(_save, draft)
            is_disabled = not (_changes_in(draft) and is_ready)
            st.button("Save for everybody", "deciding.save", on_click=save, type="primary", disabled=is_disabled)
        st.button("Undo", on_click=draft.clear)


def _changes_in(draft: Draft) -> dict[str, Any]:
    """Return the settings that saving the draft would change."""
    settings = backend.gallery().settings
    changes: dict[str, Any] = {}
    if draft.liveness is not None:
        changes["liveness_everywhere"] = draft.liveness
    if draft.liveness:
        # Turning the check on here also turns it on for the cameras. Turning it off leaves them as they are.
        changes["liveness"] = True
    if draft.rule and draft.rule != Rule(settings.fmr, settings.threshold):
        changes |= vars(draft.rule)
    return changes


@errors_on_page()
def _save(draft: Draft) -> None:
    changes = _changes_in(draft)
    if not changes:
        queue_toast("Nothing was changed: that is saved already.", as_asked=False)
        return
    stored = backend.gallery().configure(**changes)
    flag = starting_flag()
    parts = []
    if "fmr" in changes:
        parts.append(one_in(stored.fmr) if stored.fmr else f"a fixed threshold of {stored.threshold:.3g}")
    if "liveness_everywhere" in changes:
        liveness = "on" if stored.liveness_everywhere else "off, except for check-ins, the kiosk and named cameras"
        parts.append(f"the liveness check {liveness}")
    if flag and "fmr" in changes:
        rest = f"This app was started with {flag}, and uses that until it is restarted without it."
        queue_toast(f"The gallery now holds {' and '.join(parts)}. {rest}", as_asked=False)
    else:
        queue_toast(f"Saved for everybody: {' and '.join(parts)}")


def liveness_is_ready() -> bool:
    """Return whether the liveness model loads. If it does not, offer its file on the page."""
    try:
        backend.recognizer().models.load_liveness()
    except ModelError:
        with st.container(border=True):
            st.markdown(
                "**The liveness check needs one more model.** Nobody is named until it is here, or the check is off."
            )
            offer_files([LIVENESS], None)
        return False
    return True
