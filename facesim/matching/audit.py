"""Looking for mistakes among labelled vectors: photos under the wrong person, and one person under two names."""

from dataclasses import dataclass

import numpy as np

from facesim.arrays import Floats, Integers
from facesim.matching.labelled import Labelled
from facesim.matching.thresholds import Curve

MOST_FINDINGS = 1000
"""Of each kind."""
_CLEARLY_CLOSER = 0.15
_NEIGHBOURS = 4


@dataclass(frozen=True)
class Cuts:
    wrong_photo: float
    """A photo that scores below this against its person's other photos is not that person."""
    look_alike: float
    same_person: float
    same_templates: float
    """For two people with several photos each. Averaging raises every score, a stranger's too."""

    @classmethod
    def of(cls, curve: Curve | None, threshold: float, people: int) -> "Cuts":
        if curve is None:
            return cls(0.9 * threshold, *(threshold + share * (1 - threshold) for share in (0.15, 0.2, 0.25)))
        # About one pair of strangers in the whole gallery gets this far by chance.
        rate = min(max(2 / max(people, 2) ** 2, 1e-6), 1e-4)
        return cls(*map(curve.cosine_at, (4e-3, 3 * rate, rate, min(rate, 5e-6))))


@dataclass(frozen=True)
class WrongPhoto:
    row: int
    score: float
    """Against the other photos of the person that it is filed under."""
    looks_like: int | None


def wrong_photos(known: Labelled, cuts: Cuts) -> list[WrongPhoto]:
    own = known.own_scores()
    doubtful = np.flatnonzero(own < cuts.same_person)
    rival, rival_score = np.zeros(len(own), np.int64), np.full(len(own), -1, np.float32)
    for rows, scores in known.scores_against_others(doubtful):
        rival[rows], rival_score[rows] = scores.argmax(axis=1), scores.max(axis=1)
    # What a photo must score against its own person: more, if it is plainly somebody else's.
    has_rival = rival_score >= cuts.same_person
    needed = np.maximum(cuts.wrong_photo, np.where(has_rival, rival_score - _CLEARLY_CLOSER, -1))
    found = []
    for person in np.unique(known.owners[own < needed]):
        rows = np.array(known.rows_of(person))
        # A wrong photo drags the right ones down too, so each is taken out before the rest are judged again.
        while len(rows) > 1:
            scores = Labelled(known.vectors[rows], np.zeros(len(rows), np.int64)).own_scores()
            # Of two photos that disagree, neither is the odd one out; the later is the likelier slip.
            shortfall = needed[rows] - scores + 1e-5 * np.arange(len(rows))
            worst = int(shortfall.argmax())
            if shortfall[worst] <= 0:
                break
            row = int(rows[worst])
            found.append(WrongPhoto(row, float(scores[worst]), int(rival[row]) if has_rival[row] else None))
            rows = np.delete(rows, worst)
    return sorted(found, key=lambda photo: photo.score)


def close_pairs(templates: Floats, cut: float) -> list[tuple[int, int, float]]:
    """Pairs of rows that score at least `cut`, the closest first."""
    rows: Integers = np.arange(len(templates))
    pairs = {}
    for part, scores in Labelled(templates, rows).scores_against_others(rows):
        for place in np.flatnonzero(scores.max(axis=1) >= cut):
            near = np.flatnonzero(scores[place] >= cut)
            # One face under a thousand names would otherwise make half a million pairs.
            for other in near[np.argsort(-scores[place, near], kind="stable")[:_NEIGHBOURS]].tolist():
                first, second = sorted((int(part[place]), other))
                pairs[first, second] = min(float(scores[place, other]), 1.0)
    return sorted(((*pair, score) for pair, score in pairs.items()), key=lambda pair: -pair[2])
