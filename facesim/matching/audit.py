"""Looking for mistakes among labelled vectors: photos under the wrong person, and one person under two names."""

from dataclasses import dataclass

import numpy as np

from facesim.arrays import Floats, Integers
from facesim.matching.decision import Comparisons, decide
from facesim.matching.labelled import Labelled
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Curve, Rule

MOST_FINDINGS = 1000
"""Of each kind."""
_CLEARLY_CLOSER = 0.15
_NEIGHBOURS = 4


@dataclass(frozen=True)
class AuditThresholds:
    own_photo: Policy
    """A photo that does not pass this against its person's other photos is not that person."""
    look_alike: Policy
    same_person: Policy
    same_templates: Policy
    """For two people with several photos each. Averaging raises every score, a stranger's too."""

    @classmethod
    def of(cls, curve: Curve | None, publishers_cosine: float, people: int) -> "AuditThresholds":
        if curve is None:
            stricter = (publishers_cosine + share * (1 - publishers_cosine) for share in (0.15, 0.2, 0.25))
            return cls(*map(Policy.fixed, (0.9 * publishers_cosine, *stricter)))
        # About one pair of strangers in the whole gallery gets this far by chance.
        rate = min(max(2 / max(people, 2) ** 2, 1e-6), 1e-4)
        return cls(*(Policy(Rule(fmr=fmr), curve) for fmr in (4e-3, 3 * rate, rate, min(rate, 5e-6))))


@dataclass(frozen=True)
class WrongPhoto:
    row: int
    score: float
    """Against the other photos of the person that it is filed under."""
    looks_like: int | None


@dataclass(frozen=True)
class ClosePair:
    first: int
    second: int
    score: float
    is_one_person: bool


def wrong_photos(known: Labelled, thresholds: AuditThresholds) -> list[WrongPhoto]:
    own = known.own_scores()
    doubtful = np.flatnonzero(~np.isnan(own) & ~decide(thresholds.same_person, Comparisons(own)).matches)
    rival, rival_score = np.zeros(len(own), np.int64), np.full(len(own), -1, np.float32)
    for rows, scores in known.scores_against_others(doubtful):
        rival[rows], rival_score[rows] = scores.argmax(axis=1), scores.max(axis=1)
    has_rival = decide(thresholds.same_person, Comparisons(rival_score)).matches
    # A photo is also wrong if it matches somebody else clearly better than the person that it is filed under.
    usual = decide(thresholds.own_photo, Comparisons(own)).thresholds
    needed = np.maximum(usual, np.where(has_rival, rival_score - _CLEARLY_CLOSER, -1))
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


def close_pairs(known: Labelled, thresholds: AuditThresholds) -> list[ClosePair]:
    """The pairs of people who look alike or are one person, the closest first."""
    pairs = []
    for (first, second), score in _neighbours(known.templates, thresholds.look_alike).items():
        both_averaged = known.counts[[first, second]].min() > 1
        policy = thresholds.same_templates if both_averaged else thresholds.same_person
        pairs.append(ClosePair(first, second, score, decide(policy, Comparisons(score))[0].matches))
    return sorted(pairs, key=lambda pair: -pair.score)


def _neighbours(templates: Floats, policy: Policy) -> dict[tuple[int, int], float]:
    rows: Integers = np.arange(len(templates))
    pairs = {}
    for part, scores in Labelled(templates, rows).scores_against_others(rows):
        for place in np.flatnonzero(decide(policy, Comparisons(scores.max(axis=1))).matches):
            near = np.flatnonzero(decide(policy, Comparisons(scores[place])).matches)
            # One face under a thousand names would otherwise make half a million pairs.
            for other in near[np.argsort(-scores[place, near], kind="stable")[:_NEIGHBOURS]].tolist():
                first, second = sorted((int(part[place]), other))
                pairs[first, second] = min(float(scores[place, other]), 1.0)
    return pairs
