"""The batch report: one HTML file that needs nothing else."""

import base64
from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cache, partial

import jinja2
import numpy as np

from facesim.arrays import Integers
from facesim.batch import charts
from facesim.batch.pairs import DIFFERENT, SAME, UNLABELLED
from facesim.batch.scoring import Scored
from facesim.batch.summary import Summary, by_group
from facesim.errors import NotFoundError, PhotoError
from facesim.matching.rates import percent
from facesim.recognizer import Recognizer
from facesim.tables.locating import Photos
from facesim.version import VERSION
from facesim.vision.photos import encode, load_photo

_DOUBTFUL_SHOWN, _ERRORS_SHOWN = 60, 12


@dataclass(frozen=True)
class _ShownPair:
    number: int
    sides: list[tuple[str, str | None]]
    """Each as typed, with its crop in base64."""
    score: float | None
    match: bool
    review: str


def crop_of(recognizer: Recognizer, photos: Photos, typed: str, holds: str) -> bytes | None:
    """The face on one side of a pair, as a JPEG. It is cut out again, because a run keeps no crops."""
    try:
        if holds == "photo":
            key = photos.find(typed)
            return encode(recognizer.portrait(photos.open(key)).crop, ".jpg") if key else None
        gallery = recognizer.gallery
        stored = gallery.photos(typed if holds == "name" else gallery.person_with(typed).id, 1)[0].crop
        return stored and encode(load_photo(stored).pixels, ".jpg")
    except (PhotoError, NotFoundError):
        return None


def render_report(recognizer: Recognizer, result: Scored, photos: Photos, source: str, *, faces: bool) -> bytes:
    pairs, scores, matches, summary = result.pairs, result.scores, result.matches, Summary.of(result)
    crop = cache(partial(crop_of, recognizer, photos))

    def shown(rows: Integers, order: np.ndarray, most: int) -> list[_ShownPair]:
        return [
            _ShownPair(
                row + 1,
                [
                    (typed, base64.b64encode(jpeg).decode() if faces and (jpeg := crop(typed, holds)) else None)
                    for typed, holds in ((pairs.a[row], pairs.a_holds), (pairs.b[row], "photo"))
                ],
                None if np.isnan(scores[row]) else float(scores[row]),
                bool(matches[row]),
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
        faces=faces,
        doubtful_count=len(doubtful),
        doubtful=shown(doubtful, result.doubt_order, _DOUBTFUL_SHOWN),
        repeated=[] if result.photos_searched is None else result.repeated,
        repeats=shown(np.flatnonzero(matches), -scores, 0 if result.photos_searched is None else _DOUBTFUL_SHOWN),
        false_matches=shown(np.flatnonzero(different & matches), -scores, _ERRORS_SHOWN),
        misses=shown(np.flatnonzero(same & ~matches), scores, _ERRORS_SHOWN),
    )
    return page.encode(errors="replace")
