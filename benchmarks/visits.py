"""How often a stranger is named in a whole visit.

A visit shows each of a person's photos in turn, long enough to earn a name. Photos from different days differ more than
the frames of a real visit do, so each is a fresh try, and the rule of three frames in a row is no help.
"""

from pathlib import Path

import numpy as np

from benchmarks.faces import People, lfw_held_out, orl
from benchmarks.measuring import table
from benchmarks.populations import asking, identified, named_in_a_visit
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent
from tests.support import assets

MIN_PHOTOS, DRAWS = 6, 100
_CLIPS = ("book.mkv", "walk.mkv", assets.STRANGER_CLIP)


def _strangers_named(fmr: float, people: People, visitors: People, size: int) -> list[float]:
    """With each face held to a photo's threshold, and with the rate shared out."""
    chance, named = np.random.default_rng(size), []
    for _ in range(DRAWS):
        names = chance.choice(sorted(people), size, replace=False).tolist()
        enrolled, visits = [people[name][:3] for name in names], [own for n, own in visitors.items() if n not in names]
        as_photos = identified(asking(fmr), enrolled, [face for visit in visits for face in visit])[1].matches
        in_any = np.logical_or.reduceat(as_photos, np.cumsum([0, *map(len, visits[:-1])]))
        named += zip(in_any, named_in_a_visit(asking(fmr), enrolled, visits), strict=True)
    return np.mean(named, axis=0).tolist()


def _clips() -> People:
    found = {clip: Recognizer().portrait_many(assets.frames(clip)) for clip in _CLIPS}
    return {clip: [face for face in faces if isinstance(face, Portrait)] for clip, faces in found.items()}


def run(scratch: Path) -> None:
    lfw = lfw_held_out()
    visitors = {name: own for name, own in lfw.items() if len(own) >= MIN_PHOTOS}
    cases = [("LFW", lfw, visitors, size) for size in (10, 100, 1000)]
    cases += [("ORL", orl(), orl(), 20), ("Three clips", lfw, _clips(), 100)]
    rows = (
        [f"{title}, {size:,}", *(percent(one) for fmr in (0.01, 0.001) for one in _strangers_named(fmr, *faces, size))]
        for title, *faces, size in cases
    )
    headings = ["Visitors, enrolled", "1 in 100, as photos", "As a visit", "1 in 1,000, as photos", "As a visit"]
    table(headings, rows, published_as="visits")
    photos = list(map(len, visitors.values()))
    print(f"LFW has {len(photos)} such visitors, with up to {max(photos)} photos and {np.mean(photos):.1f} on average.")
