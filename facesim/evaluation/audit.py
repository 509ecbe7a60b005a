"""Looking for mistakes among labelled vectors: photos under the wrong person, and one person under two names."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from facesim.arrays import Floats
from facesim.evaluation.labelled import Labelled, cohort_among
from facesim.matching.comparisons import Cohort
from facesim.matching.decision import match
from facesim.matching.offsets import lowest_threshold
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule

MAX_FINDINGS = 1000
"""The most findings of each kind."""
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
    def of(cls, policy: Policy, publishers_cosine: float, people: int) -> "AuditThresholds":
        if policy.curve is None:
            headroom = 1 - publishers_cosine
            return cls(
                own_photo=Policy.fixed(0.9 * publishers_cosine),
                look_alike=Policy.fixed(publishers_cosine + 0.15 * headroom),
                same_person=Policy.fixed(publishers_cosine + 0.2 * headroom),
                same_templates=Policy.fixed(publishers_cosine + 0.25 * headroom),
            )
        # About one pair of strangers in the whole gallery gets this far by chance.
        rate = min(max(2 / max(people, 2) ** 2, 1e-6), 1e-4)
        return cls(
            own_photo=replace(policy, rule=Rule(fmr=4e-3)),
            look_alike=replace(policy, rule=Rule(fmr=3 * rate)),
            same_person=replace(policy, rule=Rule(fmr=rate)),
            same_templates=replace(policy, rule=Rule(fmr=min(rate, 5e-6))),
        )


@dataclass(frozen=True)
class WrongPhoto:
    row: int
    score: float
    """The score against the other photos of the person that it is filed under."""
    looks_like: int | None


@dataclass(frozen=True)
class ClosePair:
    first: int
    second: int
    score: float
    is_one_person: bool


def mistakes(known: Labelled, thresholds: AuditThresholds) -> tuple[list[WrongPhoto], list[ClosePair]]:
    photos = wrong_photos(known, thresholds)
    # A wrong photo pulls its person's template towards somebody else's; that is the same mistake, not a second one.
    sound = ~np.isin(np.arange(len(known.owners)), [photo.row for photo in photos])
    return photos, close_pairs(Labelled(known.vectors[sound], known.owners[sound]), thresholds)


def wrong_photos(known: Labelled, thresholds: AuditThresholds) -> list[WrongPhoto]:
    """Find the photos that do not show the person whom they are filed under, the lowest score first."""
    genuine = known.genuine_scores()
    policy = thresholds.same_person
    photo_traits = policy.traits_of_bare(known.vectors)
    template_traits = policy.traits_of_bare(known.templates)
    owner_traits = template_traits[known.owners]
    resembles_owner = match(policy, genuine, photo_traits, owner_traits, None).resembles
    doubtful = np.flatnonzero(~np.isnan(genuine) & ~resembles_owner)

    closest = np.zeros(len(genuine), np.int64)
    closest_score = np.full(len(genuine), -1, np.float32)
    has_closest = np.zeros(len(genuine), bool)
    for rows, scores in known.scores_against_others(doubtful):
        closest[rows] = scores.argmax(axis=1)
        closest_score[rows] = scores.max(axis=1)
        cohort = _as_for_pairs(scores)
        decisions = match(policy, closest_score[rows], photo_traits[rows], template_traits[closest[rows]], cohort)
        has_closest[rows] = decisions.resembles

    # A photo is also wrong if it matches somebody else clearly better than the person that it is filed under.
    usual = match(thresholds.own_photo, genuine, photo_traits, owner_traits, None).thresholds
    needed = np.maximum(usual, np.where(has_closest, closest_score - policy.scale * _CLEARLY_CLOSER, -1))
    found = []
    for person in np.unique(known.owners[genuine < needed]):
        rows = np.array(known.rows_of(person))
        # A wrong photo drags the right ones down too, so each is taken out before the rest are judged again.
        while len(rows) > 1:
            scores = Labelled(known.vectors[rows], np.zeros(len(rows), np.int64)).genuine_scores()
            # Of two photos that disagree, neither is the odd one out; the later is the likelier slip.
            shortfall = needed[rows] - scores + 1e-5 * np.arange(len(rows))
            worst = int(shortfall.argmax())
            if shortfall[worst] <= 0:
                break
            row = int(rows[worst])
            found.append(WrongPhoto(row, float(scores[worst]), int(closest[row]) if has_closest[row] else None))
            rows = np.delete(rows, worst)
    return sorted(found, key=lambda photo: photo.score)


def close_pairs(known: Labelled, thresholds: AuditThresholds) -> list[ClosePair]:
    """Find the pairs of people who look alike or are one person, the closest first."""
    everybody = np.arange(known.people)
    traits = thresholds.look_alike.traits_of_bare(known.templates)

    def pairs_with(person: int, scores: Floats) -> Iterator[ClosePair]:
        # One face under a thousand names would otherwise make half a million pairs.
        near = np.argsort(-scores, kind="stable")[: min(_NEIGHBOURS, known.people - 1)]
        cohort = _as_for_pairs(np.tile(scores, (len(near), 1)))
        near_scores = scores[near].clip(max=1)
        person_traits = traits[everybody[[person]]]
        near_traits = traits[near]
        alike = match(thresholds.look_alike, near_scores, person_traits, near_traits, cohort)
        as_templates = match(thresholds.same_templates, near_scores, person_traits, near_traits, cohort)
        as_photos = match(thresholds.same_person, near_scores, person_traits, near_traits, cohort)
        both_averaged = (known.counts[near] > 1) & (known.counts[person] > 1)
        is_one_person = np.where(both_averaged, as_templates.resembles, as_photos.resembles)
        for row in np.flatnonzero(alike.resembles):
            first, second = sorted((person, int(near[row])))
            yield ClosePair(first, second, float(alike.scores[row]), bool(is_one_person[row]))

    pairs: list[ClosePair] = []
    for rows, scores in Labelled(known.templates, everybody).scores_against_others(everybody):
        for index in np.flatnonzero(scores.max(axis=1) >= lowest_threshold(thresholds.look_alike, 1)):
            pairs += pairs_with(int(rows[index]), scores[index])
    # Each pair is seen from both sides, and is one person only if both say so. A "no" sorts last, and so is kept.
    distinct = {(pair.first, pair.second): pair for pair in sorted(pairs, key=lambda pair: not pair.is_one_person)}
    return sorted(distinct.values(), key=lambda pair: (-pair.score, pair.first, pair.second))


def _as_for_pairs(scores: Floats) -> Cohort:
    """Return the cohort with a gallery size of 1, as the audit's rates already allow for the number of pairs."""
    return replace(cohort_among(scores), gallery_size=1)
