"""How often enrolled people get no name: in photos, on video, in a gallery of an earlier facesim, and on a card."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2

from benchmarks.faces import lfw_held_out
from benchmarks.measuring import table
from benchmarks.populations import People, asking, identified, missed
from facesim import NoFaceError, Portrait, Recognizer
from facesim.evaluation.rates import percent
from facesim.images.photos import encode
from facesim.recognition.portraits import realigned
from facesim.video.attempts import FIRST_ATTEMPTS
from tests.support.documents import identity_card
from tests.support.inside import as_stored_earlier, pipeline_of

# The people in the gallery, the photos of each, and how many such galleries are drawn.
_GALLERIES = ((1, 1, 5000), (3, 1, 2000), (10, 1, 1000), (250, 1, 40), (250, 3, 5), (1000, 1, 5))
_CARDS = 400


def _by_gallery(people: People) -> Iterator[list[object]]:
    for size, photos, draws in _GALLERIES:
        shares = [*missed(asking(0.001), people, size, draws, photos)]
        others = asking(0.001).shared_by(FIRST_ATTEMPTS), asking(0.01)
        shares += [missed(policy, people, size, draws, photos)[0] for policy in others]
        yield [f"{size:,} x {photos}", *map(percent, shares)]


def _by_recipe(recognizer: Recognizer, people: People) -> Iterator[list[object]]:
    def improved(old: Portrait) -> Portrait:
        sample = realigned(pipeline_of(recognizer), encode(old.crop, ".png"))
        return replace(old, vector=sample.vector, norm=sample.norm)

    earlier = [[as_stored_earlier(recognizer, one.path) for one in own] for own in people]
    mixed = [[old[0], *own[1:]] for old, own in zip(earlier, people, strict=True)]
    for title, faces in (
        ("Enrolled and tried without the mesh", earlier),
        ("Enrolled without the mesh", mixed),
        ("The same after `gallery improve`", [[improved(own[0]), *own[1:]] for own in mixed]),
        ("Enrolled with the mesh", people),
    ):
        yield [title, percent(missed(asking(0.001), faces, 250, 40)[0])]


def _on_cards(recognizer: Recognizer, people: People) -> Iterator[list[object]]:
    for title, lines, portrait_of in (
        ("Without lines", False, recognizer.portrait),
        (
            "With lines, embedded as they are",
            True,
            lambda card: as_stored_earlier(recognizer, card),
        ),
        ("With lines", True, recognizer.portrait),
    ):
        found = matched = 0
        for seed, (on_file, other, *_) in enumerate(people):
            try:
                card = portrait_of(identity_card(cv2.imread(other.path), seed, lines=lines))
            except NoFaceError:
                continue
            found += 1
            matched += identified(asking(0.001), [[on_file]], [card])[1].matches[0]
        yield [title, percent(1 - found / len(people)), percent(matched / len(people))]


def run(scratch: Path) -> None:
    recognizer, people = Recognizer(), list(lfw_held_out().values())
    headings = ["People x photos", "Missed", "As uncertain", "On video", "Asked 1 in 100"]
    table(headings, _by_gallery(people), published_as="members")
    members = [own for own in people if len(own) > 1]
    table(["Gallery", "Missed"], _by_recipe(recognizer, members))
    table(["Cards", "No face", "Matched"], _on_cards(recognizer, members[:_CARDS]), published_as="cards")
