"""The pages' charts."""

import altair as alt
import pandas as pd
import streamlit as st

from facesim.arrays import Doubles
from facesim.evaluation.rates import Tradeoff, histogram

_SAME_COLOR = "#0d9488"
_DIFFERENT_COLOR = "#ea6a1f"
_THRESHOLD_COLOR = "#7b8794"


def _threshold_mark(threshold: float) -> alt.LayerChart:
    base = alt.Chart(pd.DataFrame({"score": [threshold]})).encode(x="score:Q")
    label = base.mark_text(text=f"threshold {threshold:.3f}", color=_THRESHOLD_COLOR, align="left", dx=5, y=6)
    return alt.LayerChart(layer=[base.mark_rule(color=_THRESHOLD_COLOR, strokeDash=[5, 4], size=2), label])


def score_histograms(same: Doubles, different: Doubles, threshold: float) -> None:
    groups = {"Same person": same, "Different people": different}
    frames = []
    for name, scores in groups.items():
        bins, shares = histogram(scores)
        frames.append(pd.DataFrame({"score": bins, "share": shares, "pairs": name}))
    frame = pd.concat(frames)
    areas = (
        alt.Chart(frame)
        .mark_area(opacity=0.55, interpolate="step-after")
        .encode(
            x=alt.X("score:Q", title="Score (cosine)"),
            y=alt.Y("share:Q", title="Share", stack=None, axis=alt.Axis(format="%")),
            color=alt.Color(
                "pairs:N",
                title=None,
                scale=alt.Scale(domain=list(groups), range=[_SAME_COLOR, _DIFFERENT_COLOR]),
                legend=alt.Legend(orient="top"),
            ),
        )
    )
    st.altair_chart(alt.layer(areas, _threshold_mark(threshold)), height=300)


def det_curve(tradeoff: Tradeoff) -> None:
    fmr, fnmr = tradeoff.outline()
    axis = alt.Axis(format="~%", values=[1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1])
    line = (
        alt.Chart(pd.DataFrame({"fmr": fmr, "fnmr": fnmr}))
        .mark_line(color=_SAME_COLOR)
        .encode(
            x=alt.X("fmr:Q", title="False match rate of one comparison", scale=alt.Scale(type="log"), axis=axis),
            y=alt.Y(
                "fnmr:Q",
                title="Missed",
                scale=alt.Scale(type="symlog", constant=0.001, domain=[0, 1]),
                axis=alt.Axis(format=".1~%", values=[0, 1e-3, 1e-2, 1e-1, 1]),
            ),
        )
    )
    st.altair_chart(line, height=300)
