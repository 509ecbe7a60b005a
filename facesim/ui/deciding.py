"""The controls for how strictly to decide. They change a draft, which holds for others only once it is saved."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from facesim.errors import ModelError
from facesim.matching.thresholds import DEFAULT_FMR, Rule, Threshold
from facesim.packs.catalog import LIVENESS
from facesim.ui import backend
from facesim.ui.pages.setup import offer_files
from facesim.ui.state import showing
from facesim.ui.text import Container, details, explained, plain, tell
from facesim.words import limited_to, one_in

_RATES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_BY_RATE, _FIXED = "Error rate", "Fixed cosine"


@dataclass
class Draft:
    """Where it differs from what holds for everybody. All else follows the gallery, also when that changes."""

    rule: Rule = field(default_factory=Rule)
    liveness: bool | None = None

    @property
    def checks_liveness(self) -> bool:
        return backend.gallery().settings.liveness_everywhere if self.liveness is None else self.liveness

    @property
    def arguments(self) -> dict[str, Any]:
        return vars(self.rule) | {"liveness": self.checks_liveness}

    def clear(self) -> None:
        self.rule, self.liveness = Rule(), None


def of_this_tab() -> Draft:
    draft: Draft = st.session_state.setdefault("deciding.draft", Draft())
    return draft


def controls(
    bar: Container, draft: Draft, people: int | None, *, for_a_batch: bool = False, liveness: bool | None = None
) -> bool:
    """Add the strictness button to `bar`. `people` is 1 for pairs, and None for the whole gallery.

    `liveness` is given where something other than the draft decides on the check, such as a camera.
    Returns False while a model that the choice needs is missing.
    """
    if backend.caller().is_at_a_door and not for_a_batch:
        # A key that is tied to a camera goes by that camera's rules.
        draft.clear()
        checks_liveness = liveness or backend.recognizer().cameras.asks_for_a_live_face()
        return not checks_liveness or liveness_is_ready()
    common = backend.recognizer().threshold(people)
    if draft.rule == _rule_behind(common) or (draft.rule.fmr and common.fmr is None):
        draft.rule = Rule()
    if draft.liveness == backend.gallery().settings.liveness_everywhere:
        draft.liveness = None
    used = backend.recognizer().threshold(people, **vars(draft.rule))
    checks_liveness = (draft.checks_liveness if liveness is None else liveness) and not for_a_batch
    about_liveness = "" if for_a_batch else f" · Liveness {'on' if checks_liveness else 'off'}"
    label = f"Strictness: {short_name(used)}{about_liveness}"
    with bar.popover(label, icon=":material/tune:", key="deciding.popover"), st.container(width=360):
        _edit(draft, used, common, people, with_liveness=liveness is None and not for_a_batch)
    # The container is always there: an element that comes and goes above the camera would restart it.
    with st.container():
        is_ready = not checks_liveness or liveness_is_ready()
        if draft != Draft():
            _offer_to_save(draft, common, "batch" if for_a_batch else "tab", is_ready)
    return is_ready


def short_name(threshold: Threshold) -> str:
    rule = _rule_behind(threshold)
    among = " among those measured" if threshold.only_among else ""
    return f"{one_in(rule.fmr)}{among}" if rule.fmr else f"fixed at {threshold.cosine:.3g}"


def promise(threshold: Threshold, people: int | None) -> str:
    if threshold.fmr is None:
        return "Nobody has measured how often this accepts a stranger. The Calibrate page can."
    mistake = "pairs of different people is taken for a match" if people else "strangers is taken for somebody enrolled"
    if threshold.only_among:
        return plain(
            f"Only {limited_to(threshold.only_among, f'about {one_in(threshold.fmr)} {mistake}')}".replace("`", "")
        )
    return f"About {one_in(threshold.fmr)} {mistake}. A face for which that cannot be promised is uncertain."


def starting_flag() -> str | None:
    """The option that the app was started with, if it comes before the gallery's saved rule."""
    config = backend.recognizer().config
    given = {"--fmr": config.fmr, "--threshold": config.threshold}
    return next((f"{flag} {value:g}" for flag, value in given.items() if value is not None), None)


def show_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        st.warning(warning, icon=":material/warning:")


def _rule_behind(threshold: Threshold) -> Rule:
    is_fixed = threshold.basis in ("fixed", "publisher")
    return Rule(threshold=threshold.cosine) if is_fixed else Rule(fmr=threshold.fmr)


def _edit(draft: Draft, used: Threshold, common: Threshold, people: int | None, *, with_liveness: bool) -> None:
    rate, common_rate = _rule_behind(used).fmr, _rule_behind(common).fmr

    def choose(**rule: float) -> None:
        draft.rule = Rule(**rule)

    def choose_mode(mode: str) -> None:
        if mode == _BY_RATE:
            choose(fmr=common_rate or DEFAULT_FMR)
        else:
            choose(threshold=round(used.cosine, 2) if common_rate else common.cosine)

    with st.container():
        if rate:
            rates = sorted({*_RATES, rate, common_rate or rate}, reverse=True)
            state = showing("deciding.rate", rate, lambda fmr: choose(fmr=fmr))
            st.select_slider("Strangers accepted", rates, rate, one_in, **state)
        else:
            state = showing("deciding.cosine", float(used.cosine), lambda cosine: choose(threshold=cosine))
            st.slider("Lowest score that matches", min(used.cosine, 0.0), 1.0, float(used.cosine), 0.01, **state)
        st.caption(f"{promise(used, people)} The stricter it is, the more often the right person is missed.")
    if with_liveness:
        st.toggle(
            "Liveness check",
            draft.checks_liveness,
            **showing("deciding.liveness", draft.checks_liveness, lambda on: setattr(draft, "liveness", on)),
        )
        st.caption("Refuses a printed photo or a screen that is held up to the camera. It is not certified.")
        if backend.gallery().settings.liveness:
            st.caption("The kiosk, the named cameras and the log ask for a live face whatever is chosen here.")
    with details():
        if common.fmr is not None:
            mode = _BY_RATE if rate else _FIXED
            state = showing("deciding.mode", mode, choose_mode)
            st.segmented_control("Decide by", (_BY_RATE, _FIXED), default=mode, required=True, **state)
        st.caption(plain(str(used)))


def _offer_to_save(draft: Draft, common: Threshold, scope: str, is_ready: bool) -> None:
    others, flag = [short_name(common)] if draft.rule else [], starting_flag()
    if draft.liveness is not None:
        others.append(f"the liveness check {'off' if draft.liveness else 'on'}")
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        started = (
            f" This app was started with `{flag}`, which comes before a saved choice." if flag and draft.rule else ""
        )
        st.markdown(
            f"**Changed for this {scope} only.** Everybody else has {' and '.join(others)}.{started}", width="stretch"
        )
        if backend.is_owner():
            save, is_disabled = partial(_save, draft), not (_changes_in(draft) and is_ready)
            st.button("Save for everybody", "deciding.save", on_click=save, type="primary", disabled=is_disabled)
        st.button("Undo", on_click=draft.clear)


def _changes_in(draft: Draft) -> dict[str, Any]:
    settings = backend.gallery().settings
    changes: dict[str, Any] = {} if draft.liveness is None else {"liveness_everywhere": draft.liveness}
    if draft.liveness:
        # Turning it off here leaves the doors as they are, and turning it on holds for them too.
        changes["liveness"] = True
    is_another_rule = draft.rule and draft.rule != Rule(settings.fmr, settings.threshold)
    return changes | vars(draft.rule) if is_another_rule else changes


@explained()
def _save(draft: Draft) -> None:
    if not (changes := _changes_in(draft)):
        tell("Nothing was changed: that is saved already.", as_asked=False)
        return
    stored, flag = backend.gallery().configure(**changes), starting_flag()
    liveness = "on" if stored.liveness_everywhere else "off for just looking"
    parts = [f"the liveness check {liveness}"] if "liveness_everywhere" in changes else []
    if "fmr" in changes:
        parts.insert(0, one_in(stored.fmr) if stored.fmr else f"a fixed threshold of {stored.threshold:.3g}")
    if flag and "fmr" in changes:
        rest = f"This app keeps to {flag} until it is started without that."
        tell(f"The gallery now holds {' and '.join(parts)}. {rest}", as_asked=False)
    else:
        tell(f"Saved for everybody: {' and '.join(parts)}")


def liveness_is_ready() -> bool:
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
