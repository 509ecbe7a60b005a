"""The controls for how strictly to decide. They hold for one browser tab, until somebody saves them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from facesim.errors import ModelError
from facesim.matching.thresholds import Rule, one_in
from facesim.packs.catalog import LIVENESS
from facesim.ui import backend
from facesim.ui.pages.setup import offer_files
from facesim.ui.text import plain, saved

_RATES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_BY_RATE, _FIXED = "Error rate", "Fixed cosine"


@dataclass(frozen=True)
class Choice:
    rule: Rule
    """Empty while the tab follows the gallery."""
    liveness: bool
    withdraw_promise: Callable[[], object]
    """Takes the sentence on the error rate off the page, for a result that carries a warning."""

    @property
    def arguments(self) -> dict[str, Any]:
        return vars(self.rule) | {"liveness": self.liveness}


def show_warnings(warnings: list[str], choice: Choice) -> None:
    for warning in warnings:
        st.warning(warning, icon=":material/warning:")
        choice.withdraw_promise()


def controls(people: int | None, *, with_liveness: bool = True) -> Choice:
    """`people` is 1 for one-to-one work, and None for the whole gallery."""
    recognizer, settings = backend.recognizer(), backend.gallery().settings
    with st.container(border=True):
        rule = _rule(people)
        promise = st.empty()
        promise.caption(plain(str(recognizer.threshold(people, **vars(rule)))))
        liveness = with_liveness and st.toggle(
            "Liveness check",
            settings.liveness,
            key=f"deciding.liveness.{settings.liveness}",
            help="Gives no name to a printed photo or a screen. It is not certified.",
            persist_state="session",
        )
        ready = not liveness or _liveness_is_ready()
        changes = (vars(rule) if rule else {}) | (
            {"liveness": liveness} if with_liveness and liveness != settings.liveness else {}
        )
        if changes and ready and st.button("Save for everybody", help="Until then, this holds for this tab only."):
            backend.gallery().configure(**changes)
            saved("Saved in the gallery")
    return Choice(
        rule, liveness, lambda: promise.caption("The error rate is not promised for a result with a warning.")
    )


def _rule(people: int | None) -> Rule:
    usual = backend.recognizer().threshold(people)
    own_mode = _FIXED if usual.basis in ("fixed", "publisher") else _BY_RATE
    # The keys hold what is saved, so that the controls start afresh when that changes.
    key = f"deciding.{usual.cosine if own_mode == _FIXED else usual.fmr}"
    mode: str | None = own_mode
    if usual.fmr is not None:
        mode = st.segmented_control(
            "Decide by", (_BY_RATE, _FIXED), default=own_mode, required=True, key=f"{key}.mode", persist_state="session"
        )
    if mode == _FIXED:
        start = round(usual.cosine, 2)
        cosine = st.slider("Threshold", min(start, 0.0), 1.0, start, 0.01, key=f"{key}.cosine", persist_state="session")
        return Rule() if (mode, cosine) == (own_mode, start) else Rule(threshold=cosine)
    start = usual.fmr if own_mode == _BY_RATE and usual.fmr else 1e-3
    rates = sorted({*_RATES, start}, reverse=True)
    rate = st.select_slider("Strangers accepted", rates, start, one_in, key=f"{key}.rate", persist_state="session")
    return Rule() if (mode, rate) == (own_mode, start) else Rule(fmr=rate)


def _liveness_is_ready() -> bool:
    try:
        backend.recognizer().models.load_liveness()
    except ModelError:
        offer_files([LIVENESS], None)
        return False
    return True
