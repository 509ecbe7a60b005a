"""Calibrating on the gallery's people, or on labelled photos. Both are audited first."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from facesim.errors import PhotoError
from facesim.evaluation.audit import AuditThresholds, mistakes
from facesim.evaluation.calibration import MAX_PEOPLE, MAX_PHOTOS_EACH, Calibration, MixUp, calibrate
from facesim.evaluation.labelled import Labelled
from facesim.gallery.person import name_key
from facesim.gallery.records import Settings
from facesim.gallery.upkeep.audit import audited_sample
from facesim.images.sources import PhotoSource
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import Pack
from facesim.recognition.context import Context
from facesim.recognition.portraits import main_portraits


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


def on_photos(
    context: Context, entries: Iterable[tuple[str, PhotoSource]], progress: Callable[[int, int], None]
) -> Calibration:
    pack = context.models.pack
    settings = context.store.settings(pack)
    groups: dict[str, tuple[str, list[PhotoSource]]] = {}
    for name, photo in entries:
        groups.setdefault(name_key(name), (name, []))[1].append(photo)
    names, everybody = [name for name, _ in groups.values()], [own for _, own in groups.values()]
    chosen = np.random.default_rng(0).permutation(len(everybody))[:MAX_PEOPLE]
    photos = [(person, photo) for person in sorted(chosen) for photo in everybody[person][:MAX_PHOTOS_EACH]]
    rows, portraits = [], main_portraits(context, (photo for _, photo in photos))
    for done, ((person, _), found) in enumerate(zip(photos, portraits, strict=True), 1):
        if not isinstance(found, PhotoError):
            rows.append((person, found.vector, found.norm))
        progress(done, len(photos))
    owners, vectors, norms = (np.array([row[column] for row in rows]) for column in range(3))
    measured, numbered = np.unique(owners, return_inverse=True)
    result = calibrate(vectors, norms, numbered, pack.policy(Rule(), settings.calibration))
    thresholds = audit_thresholds(pack, settings, len(measured))
    names = [names[person] for person in measured]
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
