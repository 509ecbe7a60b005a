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
    # A person under two names raises the calibrated threshold, which would then hide that very mistake. So the pack's
    # curve is preferred to the gallery's calibration.
    calibration = None if pack.curve else settings.calibration
    return AuditThresholds.of(pack.policy(Rule(), calibration), pack.threshold, count)


def on_gallery(context: Context) -> Calibration:
    """Calibrate on a sample of the gallery's people, and report the audit's findings as mix-ups."""
    pack = context.models.pack
    settings = context.store.settings(pack)
    thresholds_for = partial(audit_thresholds, pack, settings)
    stored, findings, people = audited_sample(context.store, pack, thresholds_for, MAX_PEOPLE, MAX_PHOTOS_EACH)
    names = {person.id: person.label for person in people}
    numbers = {person_id: number for number, person_id in enumerate(stored.person_ids.tolist())}
    mix_ups = [
        MixUp(str(finding), tuple(numbers[person.id] for person in finding.people))
        for finding in findings
        if finding.kind in ("same_person", "wrong_photo") and not finding.dismissed
    ]
    policy = pack.policy(Rule(), settings.calibration)
    result = calibrate(stored.known.vectors, stored.norms, stored.known.owners, policy)
    return replace(
        result, embedder=pack.embedder_id, mix_ups=mix_ups, names=[names[person_id] for person_id in numbers]
    )


def on_photos(context: Context, entries: Iterable[LabelledPhoto], progress: Callable[[int, int], None]) -> Calibration:
    """Calibrate on a sample of labelled photos, and report the labels that seem to be wrong."""
    pack = context.models.pack
    settings = context.store.settings(pack)
    by_person: dict[str, list[LabelledPhoto]] = {}
    for entry in entries:
        by_person.setdefault(name_key(entry[0]), []).append(entry)
    everybody = list(by_person.values())
    chosen = np.random.default_rng(0).permutation(len(everybody))[:MAX_PEOPLE]
    photos = [(person, entry) for person in sorted(chosen) for entry in everybody[person][:MAX_PHOTOS_EACH]]
    # Each of these is a tuple of one group's name, or empty for an entry without a group.
    distinct_groups = {entry[2:] for _, entry in photos}
    if len(distinct_groups) > MAX_GROUPS:
        raise InvalidInputError(
            f"There are {len(distinct_groups):,} groups, and rates are given for at most {MAX_GROUPS}."
        )

    owners = []
    embeddings = []
    norms = []
    groups = []
    portraits = main_portraits(context, (entry[1] for _, entry in photos))
    for done, ((person, entry), portrait) in enumerate(zip(photos, portraits, strict=True), 1):
        if not isinstance(portrait, PhotoError):
            owners.append(person)
            embeddings.append(portrait.vector)
            norms.append(portrait.norm)
            groups.append(entry[2] if len(entry) > 2 else "")
        progress(done, len(photos))

    vectors = np.array(embeddings)
    measured_people, labels = np.unique(np.array(owners), return_inverse=True)
    policy = pack.policy(Rule(), settings.calibration)
    result = calibrate(vectors, np.array(norms), labels, policy, groups if any(distinct_groups) else ())
    thresholds = audit_thresholds(pack, settings, len(measured_people))
    first_entries = [everybody[person][0] for person in measured_people]
    names = [entry[0] for entry in first_entries]
    mix_ups = _mix_ups_among(Labelled(vectors, labels), names, thresholds)
    unusable = len(photos) - len(owners)
    if unusable:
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
