"""Trying another pack on a gallery's own crops. Nothing is stored."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from facesim.arrays import Floats
from facesim.errors import InvalidInputError, PhotoError
from facesim.evaluation.equal_rate import misses_at_an_equal_rate, strangers_accepted
from facesim.evaluation.labelled import Labelled
from facesim.evaluation.misses import ENOUGH_MEMBERS
from facesim.evaluation.rates import Rate, percent
from facesim.gallery.stored_crops import each_crop, sample_of_photos
from facesim.matching.thresholds import DEFAULT_FMR, Rule
from facesim.recognition.context import Context
from facesim.recognition.pack_switch import pack_of_the_gallery
from facesim.records import Record
from facesim.vision.alignment import CROP_SIZE
from facesim.words import counted, one_in

if TYPE_CHECKING:
    from facesim.vision.pipeline import Pipeline

MAX_PEOPLE = 1000
MAX_PHOTOS_EACH = 5
_TIMED_FACES = 10

Verdict = Literal["better", "worse", "within_chance", "too_small"]


@dataclass(frozen=True)
class PackResult(Record):
    """How one pack did.

    Attributes:
        pack: Its name.
        milliseconds: The time that one core takes to embed a face. Finding the face is not included.
        missed: The share of members' photos that got no name or a wrong one. It is None if the gallery is too small.
        missed_low: The lower end of that share's 95 % interval.
        missed_high: The upper end.
    """

    pack: str
    milliseconds: float
    missed: float | None = None
    missed_low: float | None = None
    missed_high: float | None = None

    def with_misses(self, rate: Rate) -> "PackResult":
        return replace(self, missed=rate.value, missed_low=rate.low, missed_high=rate.high)

    @property
    def miss_rate(self) -> Rate | None:
        if self.missed is None or self.missed_low is None or self.missed_high is None:
            return None
        return Rate(self.missed, self.missed_low, self.missed_high)


@dataclass(frozen=True)
class PackComparison(Record):
    """The gallery's pack beside another, on the same photos.

    Attributes:
        verdict: Whether the other pack is "better" or "worse", or else "within_chance" or "too_small".
        present: The result of the gallery's pack.
        other: The result of the other pack.
        members: How many of the people have two or more different photos. Only they can be missed.
        people: How many people were measured.
        photos: How many photos were measured.
        stranger_rate: The share of strangers that both packs were set to accept.
        members_better: How many members the other pack missed less often.
        members_worse: How many it missed more often.
        strangers_at_its_threshold: The share of strangers that the other pack accepted at its publisher's threshold.
            It is None for a pack with a fit, which does not use that threshold.
    """

    verdict: Verdict
    present: PackResult
    other: PackResult
    members: int
    people: int = 0
    photos: int = 0
    stranger_rate: float | None = None
    members_better: int = 0
    members_worse: int = 0
    strangers_at_its_threshold: float | None = None

    @property
    def headline(self) -> str:
        headlines = {
            "better": f"{self.other.pack} misses fewer of your members than {self.present.pack}.",
            "worse": f"{self.other.pack} misses more of your members than {self.present.pack}.",
            "within_chance": "The difference is within chance.",
            "too_small": "This gallery is too small to tell which pack is better.",
        }
        return headlines[self.verdict]

    @property
    def evidence(self) -> str:
        if self.verdict == "too_small":
            return (
                f"It takes {ENOUGH_MEMBERS} people with two or more different photos each, "
                f"and the gallery has {self.members:,}. Add photos, or go by the published accuracy."
            )
        if not self.members_better and not self.members_worse:
            return "Each member was missed equally often by both packs. More people or harder photos may part them."
        return (
            f"Of {counted(self.members, 'member')} with several photos, {self.other.pack} did better for "
            f"{self.members_better:,} and worse for {self.members_worse:,}."
        )

    @property
    def method(self) -> str | None:
        if self.stranger_rate is None:
            return None
        return (
            f"Measured on {self.photos:,} stored photos of {self.people:,} people, with each pack set to accept "
            f"{one_in(self.stranger_rate)} strangers. A stricter rate takes more people to measure. "
            f"At the default of {one_in(DEFAULT_FMR)}, expect both packs to miss more."
        )

    @property
    def caution(self) -> str | None:
        """What the other pack's own threshold did, if that is all that it has."""
        if self.strangers_at_its_threshold is None:
            return None
        if not self.strangers_at_its_threshold:
            return (
                f"At its publisher's threshold, {self.other.pack} accepted no stranger here. "
                f"That says nothing about rates below roughly 1 in {self.people:,}."
            )
        return (
            f"At its publisher's threshold, {self.other.pack} took {percent(self.strangers_at_its_threshold)} of "
            "strangers for somebody in your gallery."
        )


def compare_pack(context: Context, name: str, progress: Callable[[int, int], None]) -> PackComparison:
    context.caller.require("owner")
    models = context.models
    other_pack = models.folder.pack(name)
    present_pack = models.folder.pack(pack_of_the_gallery(context))
    if other_pack.name == present_pack.name:
        raise InvalidInputError(f"The gallery already uses {name}. Choose another pack to compare it with.")
    owners = sample_of_photos(context.store, MAX_PEOPLE, MAX_PHOTOS_EACH)
    members = _count_members(list(owners.values()))

    with models.borrowing(present_pack) as present_pipeline, models.borrowing(other_pack) as other_pipeline:
        pipelines = [present_pipeline, other_pipeline]
        present, other = _timed(pipelines)
        if members < ENOUGH_MEMBERS:
            return PackComparison("too_small", present, other, members)
        vectors = _embed(context, pipelines, list(owners), progress)

    measured_owners = [owners[photo_id] for photo_id in vectors]
    members = _count_members(measured_owners)
    if members < ENOUGH_MEMBERS:
        return PackComparison("too_small", present, other, members)
    by_present, by_other = _without_copies(list(vectors.values()), measured_owners)
    members = _count_members(by_present.owners.tolist())
    if members < ENOUGH_MEMBERS:
        return PackComparison("too_small", present, other, members)

    misses = misses_at_an_equal_rate(by_present, by_other)
    verdict: Verdict = "within_chance"
    if misses.is_beyond_chance:
        verdict = "better" if misses.better_with_second > misses.worse_with_second else "worse"
    unfitted = None if other_pack.curve else strangers_accepted(by_other, other_pack.policy(Rule())).value
    return PackComparison(
        verdict=verdict,
        present=present.with_misses(misses.first),
        other=other.with_misses(misses.second),
        members=members,
        people=by_present.people,
        photos=len(by_present.owners),
        stranger_rate=misses.stranger_rate,
        members_better=misses.better_with_second,
        members_worse=misses.worse_with_second,
        strangers_at_its_threshold=unfitted,
    )


def _count_members(owners: list[int]) -> int:
    _, photos = np.unique(owners, return_counts=True)
    return int(np.count_nonzero(photos > 1))


def _timed(pipelines: list["Pipeline"]) -> list[PackResult]:
    """Time the embedders in turns, and keep the best time of each, which a busy machine hardly changes."""
    crop = np.random.default_rng(0).integers(0, 256, (CROP_SIZE, CROP_SIZE, 3), np.uint8)
    seconds = dict.fromkeys(pipelines, math.inf)
    for pipeline in pipelines * _TIMED_FACES:
        start = time.perf_counter()
        pipeline.embed_crops([crop])
        seconds[pipeline] = min(seconds[pipeline], time.perf_counter() - start)
    return [PackResult(pipeline.pack.name, round(1000 * seconds[pipeline], 1)) for pipeline in pipelines]


def _embed(
    context: Context, pipelines: list["Pipeline"], photo_ids: list[int], progress: Callable[[int, int], None]
) -> dict[int, list[Floats]]:
    """Return each photo's vector from each pipeline, by the photo's id. A damaged crop is left out."""

    def embed(photo: tuple[int, bytes]) -> tuple[int, list[Floats]]:
        photo_id, crop = photo
        try:
            return photo_id, [pipeline.embed_stored(crop)[0] for pipeline in pipelines]
        except PhotoError:
            return photo_id, []

    vectors = {}
    embedded = context.on_every_core(embed, each_crop(context.store, photo_ids))
    for done, (photo_id, found) in enumerate(embedded, 1):
        if found:
            vectors[photo_id] = found
        progress(done, len(photo_ids))
    return vectors


def _without_copies(vectors: list[list[Floats]], person_ids: list[int]) -> list[Labelled]:
    """Return the labelled vectors of each pack, without the photos that either pack sees as a copy of another."""
    _, owners = np.unique(person_ids, return_inverse=True)
    first, second = (Labelled(np.array(of_one_pack), owners) for of_one_pack in zip(*vectors, strict=True))
    rows = np.intersect1d(first.originals(), second.originals())
    return [Labelled(known.vectors[rows], owners[rows]) for known in (first, second)]
