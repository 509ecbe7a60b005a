"""The batch report: one HTML file that needs nothing else."""

from base64 import b64encode
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from facesim.arrays import Integers
from facesim.batch.examining import crop_of
from facesim.batch.pairs import DIFFERENT, SAME, UNLABELLED
from facesim.batch.scoring import Scored
from facesim.batch.summary import Summary, by_group
from facesim.evaluation import charts, reports
from facesim.recognizer import Recognizer
from facesim.tables.locating import Photos

_MAX_SHOWN, _MAX_ERRORS_SHOWN = 300, 12


@dataclass(frozen=True)
class _Section:
    rows: list[int]
    """Those that are shown."""
    left_out: int

    @classmethod
    def of(cls, rows: Integers, most: int = _MAX_SHOWN) -> "_Section":
        return cls(rows[:most].tolist(), max(len(rows) - most, 0))


def render_report(recognizer: Recognizer, result: Scored, photos: Photos, source: str, *, faces: bool) -> bytes:
    pairs, scores, matches, summary = result.pairs, result.scores, result.matches, Summary.of(result)
    same, different, unlabelled = (result.usable & (pairs.labels == label) for label in (SAME, DIFFERENT, UNLABELLED))
    by_score, mismatches = np.argsort(-scores, kind="stable"), result.unexplained_mismatches
    doubtful, marked = result.most_doubtful_first, np.array(sorted(result.marks), np.int64)
    sections = {
        "mismatches": _Section.of(mismatches[~np.isin(mismatches, marked)]),
        "repeats": _Section.of(by_score[result.decided[by_score] & (result.photos_searched is not None)]),
        "doubtful": _Section.of(doubtful[~np.isin(doubtful, np.concatenate([marked, mismatches]))]),
        "marked": _Section.of(marked),
        "false_matches": _Section.of(by_score[(different & matches)[by_score]], _MAX_ERRORS_SHOWN),
        "misses": _Section.of(by_score[(same & ~matches)[by_score]][::-1], _MAX_ERRORS_SHOWN),
    }
    shown = {int(side[row]) for section in sections.values() for row in section.rows for side in result.places}
    with ThreadPoolExecutor(recognizer.config.workers) as pool:
        cropped = pool.map(partial(crop_of, recognizer, photos), (result.inputs[place] for place in shown if faces))
        crops = dict(zip(shown, cropped, strict=False))
    series = [("Different people", "different", scores[different]), ("Same person", "same", scores[same])]
    drawn = [charts.distribution([*series, ("No label", "plain", scores[unlabelled])], result.threshold.cosine)]
    drawn += [charts.roc(summary.tradeoff), charts.det({"": summary.tradeoff})] if summary.tradeoff else []
    return reports.render(
        "batch/report.html",
        source=source,
        result=result,
        summary=summary,
        groups=by_group(result),
        unusable=Counter(status for status in result.statuses if status != "ok"),
        charts=drawn,
        crops={place: b64encode(crop).decode() for place, crop in crops.items() if isinstance(crop, bytes)},
        absences={place: crop for place, crop in crops.items() if isinstance(crop, str)},
        outcomes=np.select([~result.usable, matches, result.uncertain], [0, 1, 2], 3),
        **sections,
    )
