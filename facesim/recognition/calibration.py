"""Calibrating on the gallery's people, or on labelled photos. Both are audited first."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from facesim.errors import InvalidInputError, PhotoError
from facesim.evaluation.audit import AuditThresholds, mistakes
from facesim.evaluation.calibration import MAX_PEOPLE, MAX_PHOTOS_EACH, Calibration, MixUp, calibrate
from facesim.evaluation.labelled import Labelled
from facesim.gallery.maintenance.audit import audited_sample
from facesim.images.sources import PhotoSource
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import Pack
from facesim.person import name_key
from facesim.recognition.context import Context
from facesim.recognition.portraits import main_portraits
from facesim.settings import Settings

LabelledPhoto = tuple[str, PhotoSource] | tuple[str, PhotoSource, str]
"""A name, a photo, and perhaps a group."""
MAX_GROUPS = 100


def audit_thresholds(pack: Pack, settings: Settings, count: int) -> AuditThresholds:
    # People under two names raise a calibration, which would then hide them. So the pack's curve comes first.
    return AuditThresholds.of(pack.policy(Rule(), None if pack.curve else settings.calibration), pack.threshold, count)


def on_gallery(context: Context) -> Calibration:
    pack = context.models.pack
    settings = context.store.settings(pack)
    thresholds_for = partial(audit_thresholds, pack, settings)
    stored, findings, people = audited_sample(context.store, pack, thresholds_for, MAX_PEOPLE, MAX_PHOTOS_EACH)
    names = {person.id: person.label for person in people}
    numbers = {id: number for number, id in enumerate(stored.person_ids.tolist())}
    mix_ups = [
        MixUp(str(finding), tuple(numbers[person.id] for person in finding.people))
        for finding in findings
        if finding.kind in ("same_person", "wrong_photo") and not finding.dismissed
    ]
    policy = pack.policy(Rule(), settings.calibration)
    result = calibrate(stored.known.vectors, stored.norms, stored.known.owners, policy)
    return replace(result, embedder=pack.embedder_id, mix_ups=mix_ups, names=[names[id] for id in numbers])


def on_photos(context: Context, entries: Iterable[LabelledPhoto], progress: Callable[[int, int], None]) -> Calibration:
    pack = context.models.pack
    settings = context.store.settings(pack)
    by_person: dict[str, list[LabelledPhoto]] = {}
    for entry in entries:
        by_person.setdefault(name_key(entry[0]), []).append(entry)
    everybody = list(by_person.values())
    chosen = np.random.default_rng(0).permutation(len(everybody))[:MAX_PEOPLE]
    photos = [(person, entry) for person in sorted(chosen) for entry in everybody[person][:MAX_PHOTOS_EACH]]
    if len(titles := {entry[2:] for _, entry in photos}) > MAX_GROUPS:
        raise InvalidInputError(f"There are {len(titles):,} groups, and rates are given for at most {MAX_GROUPS}.")
    rows, groups, portraits = [], [], main_portraits(context, (entry[1] for _, entry in photos))
    for done, ((person, entry), found) in enumerate(zip(photos, portraits, strict=True), 1):
        if not isinstance(found, PhotoError):
            rows.append((person, found.vector, found.norm))
            groups.append(entry[2] if len(entry) > 2 else "")
        progress(done, len(photos))
    owners, vectors, norms = (np.array([row[column] for row in rows]) for column in range(3))
    measured, numbered = np.unique(owners, return_inverse=True)
    result = calibrate(
        vectors, norms, numbered, pack.policy(Rule(), settings.calibration), groups if any(titles) else ()
    )
    thresholds = audit_thresholds(pack, settings, len(measured))
    names = [everybody[person][0][0] for person in measured]
    mix_ups = _mix_ups_among(Labelled(vectors, numbered), names, thresholds)
    if unusable := len(photos) - len(rows):
        result.notes.append(f"Photos that could not be read or had no face: {unusable:,}.")
    return replace(result, embedder=pack.embedder_id, mix_ups=mix_ups, names=names)


def _mix_ups_among(known: Labelled, names: list[str], thresholds: AuditThresholds) -> list[MixUp]:
    photos, pairs = mistakes(known, thresholds)
    found = [
        MixUp(f"{names[pair.first]} and {names[pair.second]} seem to be one person.", (pair.first, pair.second))
        for pair in pairs
        if pair.is_one_person
    ]
    for photo in photos:
        owner = int(known.owners[photo.row])
        involved = (owner,) if photo.looks_like is None else (owner, photo.looks_like)
        found.append(MixUp(f"A photo of {names[owner]} seems to show somebody else.", involved))
    return found
