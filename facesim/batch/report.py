"""The batch report: one HTML file that needs nothing else."""

from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cache

import jinja2
import numpy as np

from facesim.arrays import Integers
from facesim.batch.examining import crop_of
from facesim.batch.pairs import DIFFERENT, SAME, UNLABELLED
from facesim.batch.scoring import Scored
from facesim.batch.summary import Summary, by_group
from facesim.evaluation import charts
from facesim.evaluation.rates import percent
from facesim.recognizer import Recognizer
from facesim.tables.locating import Photos
from facesim.version import VERSION

_DOUBTFUL_SHOWN, _ERRORS_SHOWN = 60, 12


@dataclass(frozen=True)
class _ShownSide:
    typed: str
    crop: str | None = None
    """In base64."""
    absence: str | None = None
    """Why there is no crop."""


@dataclass(frozen=True)
class _ShownPair:
    number: int
    sides: list[_ShownSide]
    score: float | None
    match: bool
    uncertain: bool
    review: str


def render_report(recognizer: Recognizer, result: Scored, photos: Photos, source: str, *, faces: bool) -> bytes:
    uncertain = result.uncertain
    pairs, scores, matches, summary = result.pairs, result.scores, result.matches, Summary.of(result)
    crop_at = cache(lambda place: crop_of(recognizer, photos, result.inputs[place]))

    def side(typed: str, place: int) -> _ShownSide:
        if not (faces and typed):
            return _ShownSide(typed)
        crop = crop_at(place)
        return _ShownSide(typed, None, crop) if isinstance(crop, str) else _ShownSide(typed, b64encode(crop).decode())

    def shown(rows: Integers, order: np.ndarray, most: int) -> list[_ShownPair]:
        return [
            _ShownPair(
                row + 1,
                [side(pairs.a[row], result.places[0][row]), side(pairs.b[row], result.places[1][row])],
                None if np.isnan(scores[row]) else float(scores[row]),
                bool(matches[row]),
                bool(uncertain[row]),
                result.reviews[row],
            )
            for row in rows[np.argsort(order[rows], kind="stable")[:most]].tolist()
        ]

    same, different, unlabelled = (result.usable & (pairs.labels == label) for label in (SAME, DIFFERENT, UNLABELLED))
    series = [("Different people", "different", scores[different]), ("Same person", "same", scores[same])]
    drawn = [charts.distribution([*series, ("No label", "plain", scores[unlabelled])], result.threshold.cosine)]
    drawn += [charts.roc(summary.tradeoff), charts.det(summary.tradeoff)] if summary.tradeoff else []
    doubtful = result.doubtful
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("facesim.batch", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"percent": percent, "count": "{:,}".format}
    page = templates.get_template("report.html").render(
        source=source,
        version=VERSION,
        today=date.today(),
        result=result,
        summary=summary,
        groups=by_group(result),
        unusable=Counter(status for status in result.statuses if status != "ok"),
        charts=drawn,
        size=(charts.WIDTH, charts.HEIGHT),
        doubtful_count=len(doubtful),
        doubtful=shown(doubtful, result.remarks.order, _DOUBTFUL_SHOWN),
        repeated=[] if result.photos_searched is None else result.repeated,
        repeats=shown(np.flatnonzero(matches), -scores, 0 if result.photos_searched is None else _DOUBTFUL_SHOWN),
        false_matches=shown(np.flatnonzero(different & matches), -scores, _ERRORS_SHOWN),
        misses=shown(np.flatnonzero(same & ~matches), scores, _ERRORS_SHOWN),
    )
    return page.encode(errors="replace")
