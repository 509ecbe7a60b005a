"""What learning and the desk do to misses and to strangers. Every visit goes through a live session."""

import hashlib
import io
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from benchmarks.faces import People, lfw, without_repeats
from benchmarks.measuring import table
from benchmarks.publishing import publish
from facesim import PhotoError, Recognizer
from facesim.evaluation.rates import percent
from facesim.vision.pipeline import Scene
from tests.support.door import walk_up
from tests.support.inside import pipeline_of

PEOPLE, VISITS, DRAWS = 1000, 5, 5
_SECONDS_APART, _DAY = 20, 86_400
_KNOWN: dict[object, object] = {}


def _with_a_memory(recognizer: Recognizer) -> Recognizer:
    """Every draw shows the same photos again, and the models answer them alike."""
    pipeline = pipeline_of(recognizer)
    detect, embed = pipeline.detect_in_frame, pipeline.embed_crops

    def recalled(pixels: np.ndarray, more: bytes, work):
        if (key := (hashlib.sha1(pixels.tobytes()).digest(), more)) not in _KNOWN:
            _KNOWN[key] = work()
        return _KNOWN[key]

    def detect_again(photo, moving, known):
        def work():
            scene = detect(photo, moving, known)
            return scene.faces, scene.recipe

        return Scene(photo, *recalled(photo.pixels, repr((moving, known)).encode(), work))

    pipeline.detect_in_frame = detect_again
    pipeline.embed_crops = lambda crops: [recalled(one, b"crop", lambda one=one: embed([one])[0]) for one in crops]
    return recognizer


def _visit(recognizer: Recognizer, photo: str, days_ago: float) -> set[str]:
    """The names that the log got."""
    before = recognizer.gallery.count_visits()
    walk_up(recognizer, cv2.imread(photo), days_ago=days_ago)
    logged = recognizer.gallery.count_visits() - before
    return {visit.name for visit in recognizer.gallery.visits(latest=logged)} if logged else set()


def _replay(recognizer: Recognizer, visitors: People, *, confirms: bool) -> tuple[list[float], float]:
    """The share that is missed on each day, and the share of all misses that the desk was asked about."""
    missed, asked, desk = np.zeros(VISITS), 0, recognizer.desk
    for day in range(VISITS):
        for place, (name, photos) in enumerate(visitors.items()):
            if name not in _visit(recognizer, photos[1 + day].path, 20 - day - place * _SECONDS_APART / _DAY):
                missed[day] += 1
                offered = [one for one in desk.sightings() if name in (person.name for person in one.candidates)]
                asked += bool(offered)
                for sighting in offered[:confirms]:
                    desk.confirm(sighting.id, name)
                    with suppress(PhotoError):
                        desk.keep_photo(sighting.id)
            for sighting in desk.sightings():
                desk.dismiss(sighting.id)
    return (missed / len(visitors)).tolist(), asked / missed.sum()


def _strangers(recognizer: Recognizer, strangers: People) -> np.ndarray:
    """How many came, got a name, were shown to the desk, and were learned."""
    counts, gallery, desk = np.zeros(4, int), recognizer.gallery, recognizer.desk
    for place, photos in enumerate(strangers.values()):
        face = walk_up(recognizer, cv2.imread(photos[0].path), days_ago=10 - place * _SECONDS_APART / _DAY)
        held = desk.sightings()
        learned = [one for one in gallery.photos(face.id) if one.origin == "learned"] if face and face.id else []
        is_learned = any(photo.vector @ photos[0].vector > 0.9 for photo in learned)
        counts += [1, bool(face and face.id), bool(held), is_learned]
        for sighting in held:
            desk.dismiss(sighting.id)
    return counts


def run(scratch: Path) -> None:
    people = without_repeats(lfw())
    regulars = [name for name, own in people.items() if len(own) > VISITS]
    others = sorted(set(people) - set(regulars))
    arms = {"No learning": (False, False), "Learning": (True, False), "Learning, and the desk confirms": (True, True)}
    misses, asked, strangers = {title: [] for title in arms}, [], np.zeros(4, int)
    for draw in range(DRAWS):
        chance = np.random.default_rng(draw)
        visitors = {name: [people[name][row] for row in chance.permutation(len(people[name]))] for name in regulars}
        rest, outside = np.split(chance.permutation(others), [PEOPLE - len(regulars)])
        with Recognizer() as enrolled:
            for name in [*regulars, *rest]:
                enrolled.enroll(str(name), (visitors.get(name) or people[name])[0], force=True)
            enrolled.gallery.export_file(archive := io.BytesIO())
        for title, (learns, confirms) in arms.items():
            with _with_a_memory(Recognizer()) as recognizer:
                recognizer.gallery.import_file(archive)
                # These are press photos, so the liveness check is left out.
                recognizer.gallery.configure(log=True, liveness=False, learn=learns)
                shares, share_asked = _replay(recognizer, visitors, confirms=confirms)
                misses[title].append(shares)
                asked += [share_asked] * (not learns)
                if confirms:
                    strangers += _strangers(recognizer, {name: people[name] for name in outside[::2]})
    table(
        ["Missed on visit", *map(str, range(1, VISITS + 1))],
        ([title, *map(percent, np.mean(shares, axis=0))] for title, shares in misses.items()),
        published_as="learning",
    )
    came, named, held, learned = strangers.tolist()
    print(f"{len(regulars)} visitors in {DRAWS} draws.")
    publish(
        "learning-strangers",
        f"The desk was offered the right person for {percent(np.mean(asked))} of the misses.",
        f"Of {came:,} strangers' visits afterwards, {named} got a name, {learned} were learned, "
        f"and {percent(held / came)} were shown to the desk.",
    )
