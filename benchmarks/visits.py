"""How often a stranger is named in a whole visit, and what holding that to the rate costs enrolled people.

A visit shows each of a person's photos in turn, long enough to earn a name. Photos from different days differ more than
the frames of a real visit do, so each is a fresh try, and the rule of three frames in a row is no help.
"""

from pathlib import Path

import numpy as np

from benchmarks.faces import People, lfw_held_out, orl
from benchmarks.measuring import table
from benchmarks.populations import asking, identified
from facesim.evaluation.rates import Rate, percent
from facesim.matching.policy import Policy

MIN_PHOTOS, DRAWS = 6, 100


def _visitors(people: People) -> list[str]:
    return [name for name, own in people.items() if len(own) >= MIN_PHOTOS]


def _strangers_named(policy: Policy, people: People, size: int) -> Rate:
    chance, outcomes = np.random.default_rng(size), {name: [] for name in _visitors(people)}
    for _ in range(DRAWS):
        enrolled = set(chance.choice(sorted(people), size, replace=False).tolist())
        strangers = [name for name in outcomes if name not in enrolled]
        photos = [photo for name in strangers for photo in people[name]]
        matches = identified(policy, [people[name][:3] for name in sorted(enrolled)], photos)[1].matches
        starts = np.cumsum([0, *(len(people[name]) for name in strangers[:-1])])
        for name, is_named in zip(strangers, np.logical_or.reduceat(matches, starts), strict=True):
            outcomes[name].append(is_named)
    return Rate.of(float(np.mean([np.mean(own) for own in outcomes.values() if own])), len(outcomes))


def _members_named(policy: Policy, people: People, size: int) -> tuple[float, float]:
    """Enrolled from one photo: the share of their other photos that is named rightly, and of visits of three."""
    members = _visitors(people)[:size]
    others = [name for name in people if name not in members][: size - len(members)]
    photos = [photo for name in members for photo in people[name][1:4]]
    closest, decisions = identified(policy, [people[name][:1] for name in (*members, *others)], photos)
    is_right = (decisions.matches & (closest == np.arange(len(members)).repeat(3))).reshape(-1, 3)
    return float(is_right.mean()), float(is_right.any(axis=1).mean())


def run(scratch: Path) -> None:
    lfw, rows = lfw_held_out(), []
    for title, people, size in (("LFW", lfw, 10), ("LFW", lfw, 100), ("LFW", lfw, 1000), ("ORL", orl(), 20)):
        for fmr in (0.01, 0.001):
            policies = asking(fmr), asking(fmr).for_a_visit()
            found = [_members_named(policy, people, size) for policy in policies]
            strangers = [_strangers_named(policy, people, size) for policy in policies]
            rows.append([title, f"{size:,}", percent(fmr), *strangers, *map(percent, (found[0][0], *found[1]))])
    headings = ["Faces", "People", "Asked", "Strangers named, at a photo's threshold", "At a visit's"]
    table([*headings, "Members named, in a photo", "In one pose on video", "In one of three"], rows)
    photos = [len(lfw[name]) for name in _visitors(lfw)]
    print(f"LFW has {len(photos)} such visitors, with up to {max(photos)} photos and {np.mean(photos):.1f} on average.")
