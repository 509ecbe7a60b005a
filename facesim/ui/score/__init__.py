"""The chart that shows where strangers score, the threshold, and one score."""

from typing import Any

from facesim.matching.explanation import Explanation
from facesim.ui.components import component

PARTS = ("score.css", "score.js")
"""The files that draw the chart. The live camera's component includes them too."""


def chart_data(explanation: Explanation) -> dict[str, Any]:
    """Return what `drawScore` in the browser takes: each number with its printed form, and the sentences."""

    def number(cosine: float) -> dict[str, Any]:
        return {"value": cosine, "text": explanation.printed(cosine)}

    strangers = explanation.scale.range_of_strangers()
    return {
        "score": number(explanation.score),
        "threshold": number(explanation.threshold),
        "strangers": [number(edge) for edge in strangers] if strangers else None,
        "summary": explanation.about_the_score,
        "note": explanation.about_the_threshold,
    }


def score_chart(explanation: Explanation, key: str) -> None:
    draw = component(__name__, "score", *PARTS, "score_component.js")
    draw(key=f"{key}.score", data=chart_data(explanation))
