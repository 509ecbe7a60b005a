"""The batch report, a self-contained HTML file."""

from base64 import b64encode
from collections import Counter
from dataclasses import dataclass

import numpy as np

from facesim.arrays import Flags, Integers
from facesim.batch import wording
from facesim.batch.examining import crops_of
from facesim.batch.pairs import DIFFERENT, SAME, UNLABELLED
from facesim.batch.scoring import Scored
from facesim.batch.summary import Summary, by_group
from facesim.evaluation import charts, reports
from facesim.recognizer import Recognizer
from facesim.tables.locating import Photos

_MAX_SHOWN = 300
_MAX_ERRORS_SHOWN = 12
_MAX_FACES_OF_A_PERSON = 12
_MAX_REPEATED_FACES = 600
_WHY_NOT_SCORED = {
    "missing": "a photo that was not found",
    "unreadable": "a file that cannot be read",
    "no_face": "a photo without a face",
    "unknown_person": "a person who has no enrolled face",
    "expired": "a person whose enrollment has expired",
}


@dataclass(frozen=True)
class _Section:
    rows: list[int]
    """The rows that the report shows."""
    total: int
    """How many rows belong in the section, including those that are left out."""

    @classmethod
    def of(cls, rows: Integers, most: int = _MAX_SHOWN) -> "_Section":
        return cls(rows[:most].tolist(), len(rows))


def _sections(result: Scored) -> dict[str, _Section]:
    """Choose the rows for each section of the report. One with the title of a count has the rows that it counts."""
    by_score = np.argsort(-result.scores, kind="stable")
    # Where the rows claim an identity, a pair that does not match is already listed for review.
    mismatches = np.empty(0, np.int64) if result.pairs.claims_identity else result.unexplained_mismatches
    doubtful = result.most_doubtful_first
    marked = np.array(sorted(result.marks), np.int64)
    dismissed = np.array(sorted(result.dismissed), np.int64)
    reviewed = np.concatenate([marked, dismissed])
    is_false_match = _scored_with_label(result, DIFFERENT) & result.matches
    is_miss = _scored_with_label(result, SAME) & ~result.matches
    return {
        "mismatches": _Section.of(mismatches),
        "doubtful": _Section.of(doubtful[~np.isin(doubtful, reviewed)]),
        "marked": _Section.of(marked),
        "dismissed": _Section.of(dismissed),
        "false_matches": _Section.of(by_score[is_false_match[by_score]], _MAX_ERRORS_SHOWN),
        "misses": _Section.of(by_score[is_miss[by_score]][::-1], _MAX_ERRORS_SHOWN),
    }


def _scored_with_label(result: Scored, label: int) -> Flags:
    has_label: Flags = result.pairs.labels == label
    return result.usable & has_label


def _faces_of_repeats(people: list[list[tuple[str, int]]]) -> list[list[tuple[str, int]]]:
    """Choose the faces to show of each person. The more people there are, the fewer each gets."""
    each = _MAX_REPEATED_FACES // max(len(people), 1)
    each = min(max(each, 2), _MAX_FACES_OF_A_PERSON)
    return [faces[:each] for faces in people[: _MAX_REPEATED_FACES // each]]


def render_report(recognizer: Recognizer, result: Scored, photos: Photos, source: str, *, faces: bool) -> bytes:
    summary = Summary.of(result)
    sections = _sections(result)

    shown_rows = [row for section in sections.values() for row in section.rows]
    shown_inputs = {int(side[row]) for row in shown_rows for side in result.places}
    is_a_search = result.photos_searched is not None
    repeated_faces = _faces_of_repeats(result.repeated_faces) if is_a_search and faces else []
    shown_inputs |= {place for person in repeated_faces for _, place in person}
    crops = crops_of(recognizer, photos, {place: result.inputs[place] for place in shown_inputs}) if faces else {}

    series = [
        ("Different people", "different", result.scores[_scored_with_label(result, DIFFERENT)]),
        ("Same person", "same", result.scores[_scored_with_label(result, SAME)]),
        ("No known answer", "plain", result.scores[_scored_with_label(result, UNLABELLED)]),
    ]
    drawn = [charts.distribution(series, result.threshold.cosine)]
    if summary.tradeoff:
        drawn.append(charts.roc(summary.tradeoff))
        drawn.append(charts.det({"": summary.tradeoff}))
    return reports.render(
        "batch/report.html",
        source=source,
        result=result,
        summary=summary,
        groups=by_group(result),
        unusable=Counter(_WHY_NOT_SCORED[status] for status in result.statuses if status != "ok"),
        charts=drawn,
        crops={index: b64encode(crop).decode() for index, crop in crops.items() if isinstance(crop, bytes)},
        absences={index: crop for index, crop in crops.items() if isinstance(crop, str)},
        outcomes=dict(zip(shown_rows, wording.outcomes_of(result, shown_rows), strict=True)),
        wording=wording,
        repeated=result.repeated if is_a_search else [],
        repeated_faces=repeated_faces,
        **sections,
    )
