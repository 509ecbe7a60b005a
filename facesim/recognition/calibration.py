"""Calibrating on the gallery's people, or on labelled photos. Both are audited first."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from facesim.errors import InvalidInputError, PhotoError
from facesim.evaluation.audit import AuditThresholds, mistakes
from facesim.evaluation.calibration import ENOUGH_PEOPLE, MAX_PEOPLE, MAX_PHOTOS_EACH, Calibration, MixUp, calibrate
from facesim.evaluation.labelled import Labelled
from facesim.gallery import people
from facesim.gallery.person import name_key
from facesim.gallery.records import Settings
from facesim.gallery.upkeep.audit import findings_among, load_vectors
from facesim.images.sources import PhotoSource
from facesim.matching.thresholds import Rule
from facesim.packs.catalog import Pack
from facesim.recognition.context import Engine, binding_of
from facesim.recognition.portraits import main_portraits


def audit_thresholds(pack: Pack, settings: Settings, count: int) -> AuditThresholds:
    # People under two names raise a calibration, which would then hide them. So the pack's curve comes first.
    return AuditThresholds.of(pack.policy(Rule(), None if pack.curve else settings.calibration), pack.threshold, count)


def on_gallery(engine: Engine) -> Calibration:
    pack = engine.pack(refresh=True)
    with engine.store.database.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        stored = load_vectors(transaction, MAX_PEOPLE, MAX_PHOTOS_EACH)
        thresholds = audit_thresholds(pack, transaction.settings, len(stored.person_ids))
        findings = findings_among(transaction, stored, thresholds)
        names = {person.id: person.label for person in people.among(transaction, stored.person_ids.tolist())}
    numbers = {id: number for number, id in enumerate(stored.person_ids.tolist())}
    mix_ups = [
        MixUp(str(finding), tuple(numbers[person.id] for person in finding.people))
        for finding in findings
        if finding.kind in ("same_person", "wrong_photo") and not finding.dismissed
    ]
    policy = pack.policy(Rule(), transaction.settings.calibration)
    result = calibrate(stored.known.vectors, stored.norms, stored.known.owners, policy)
    return replace(result, embedder=pack.embedder_id, mix_ups=mix_ups, names=[names[id] for id in numbers])


def on_photos(
    engine: Engine, entries: Iterable[tuple[str, PhotoSource]], progress: Callable[[int, int], None]
) -> Calibration:
    pack = engine.pack(refresh=True)
    settings = engine.store.settings(pack)
    groups: dict[str, tuple[str, list[PhotoSource]]] = {}
    for name, photo in entries:
        groups.setdefault(name_key(name), (name, []))[1].append(photo)
    names, everybody = [name for name, _ in groups.values()], [own for _, own in groups.values()]
    chosen = np.random.default_rng(0).permutation(len(everybody))[:MAX_PEOPLE]
    photos = [(person, photo) for person in sorted(chosen) for photo in everybody[person][:MAX_PHOTOS_EACH]]
    rows, portraits = [], main_portraits(engine, (photo for _, photo in photos))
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


def apply(engine: Engine, result: Calibration, rule: Rule) -> Settings:
    """Save the curve, and with it the `rule` if one is given."""
    if result.curve is None:
        raise InvalidInputError(f"There is nothing to apply: it takes {ENOUGH_PEOPLE} people to make a curve.")
    pack = engine.pack(refresh=True)
    if pack.embedder_id != result.embedder:
        raise InvalidInputError("This calibration was made with another embedder than the gallery's. Run it again.")
    with engine.store.database.writing() as transaction:
        # A curve belongs to one embedder, so it binds a gallery that has no face yet.
        transaction.bind(transaction.binding or binding_of(engine.models.pipeline(pack)))
        transaction.check_embedder(pack.name, pack.embedder_id)
        settings = replace(transaction.settings, calibration=result.curve)
        if rule:
            settings = replace(settings, fmr=rule.fmr, threshold=rule.threshold)
        elif result.people >= ENOUGH_PEOPLE:
            settings = replace(settings, threshold=None)
        transaction.settings = settings
    return settings
