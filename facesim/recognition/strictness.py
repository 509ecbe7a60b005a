"""Both errors of a strictness: how many strangers it accepts, and how many members it misses."""

import json
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from facesim.evaluation.labelled import Labelled
from facesim.evaluation.misses import ENOUGH_MEMBERS, GenuineTrials, MissTable
from facesim.gallery.stored_vectors import last_change_of_vectors, sample_of_vectors
from facesim.matching.thresholds import Rule, Threshold
from facesim.packs.catalog import Pack
from facesim.recognition.context import Context

_MAX_PEOPLE = 2000
_MAX_PHOTOS_EACH = 5


@dataclass(frozen=True)
class ErrorRates:
    """The two error rates at one threshold.

    Attributes:
        threshold: The usual threshold. Its `fmr` is the share of strangers who are accepted.
        missed: The share of members' photos that get no match, or None if that is not known.
        members: On how many of the gallery's own people `missed` was measured. It is 0 if there were too few.
        measured_on: Whose figure `missed` is, if it is not the gallery's own.
    """

    threshold: Threshold
    missed: float | None
    members: int = 0
    measured_on: str | None = None


class _OwnTrials:
    """The trials on a gallery's own photos, kept until its people change."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._version: object = None
        self._trials: tuple[GenuineTrials, GenuineTrials] | None = None

    def of_pairs_and_searches(self, context: Context, pack: Pack) -> tuple[GenuineTrials, GenuineTrials] | None:
        """Return None if too few people have two different photos."""
        with self._lock:
            gallery_size = context.store.search(pack, [], 1).people
            version = pack.embedder_id, last_change_of_vectors(context.store), gallery_size
            if version != self._version:
                self._trials = _own_trials(context, gallery_size)
                self._version = version
            return self._trials


def error_rates(context: Context, people: int | None, rule: Rule) -> ErrorRates:
    """`people` is 1 for a pair of photos, and None for a search of the whole gallery."""
    pack = context.models.pack
    policy = context.current_policy(rule)
    is_a_search = people is None
    if people is None:
        people = context.store.search(pack, [], 1).people
    threshold = policy.threshold(people)
    own_trials = context.gallery.shared(_OwnTrials).of_pairs_and_searches(context, pack)
    if own_trials:
        pairs, searches = own_trials
        trials = searches if is_a_search else pairs
        return ErrorRates(threshold, trials.missed(policy).value, members=trials.people)
    if pack.misses is None:
        return ErrorRates(threshold, None)
    table = _miss_table(pack.misses)
    missed = table.missed(threshold.cosine, people, is_fixed=threshold.basis == "fixed")
    return ErrorRates(threshold, missed, measured_on=table.measured_on)


def _own_trials(context: Context, gallery_size: int) -> tuple[GenuineTrials, GenuineTrials] | None:
    if gallery_size < ENOUGH_MEMBERS:
        return None
    stored = sample_of_vectors(context.store, _MAX_PEOPLE, _MAX_PHOTOS_EACH)
    rows = stored.known.originals()
    known = Labelled(stored.known.vectors[rows], stored.known.owners[rows])
    if np.count_nonzero(known.counts > 1) < ENOUGH_MEMBERS:
        return None
    # The length of a bare vector, which has no quality, says nothing about a photo.
    norms = np.where(np.isnan(stored.qualities), np.nan, stored.norms)[rows]
    return GenuineTrials.of_pairs(known, norms), GenuineTrials.of_searches(known, norms, gallery_size)


@cache
def _miss_table(path: Path) -> MissTable:
    return MissTable.from_json(json.loads(path.read_bytes()))
