"""Calibrating on the gallery's people, or on labelled photos."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from facesim.engine import Engine, binding_of
from facesim.errors import InvalidInputError, PhotoError
from facesim.gallery.person import name_key
from facesim.gallery.records import Settings
from facesim.gallery.vectors import load_vectors
from facesim.matching.calibration import ENOUGH_PEOPLE, MOST_PEOPLE, MOST_PHOTOS_EACH, Calibration, calibrate
from facesim.matching.thresholds import Rule
from facesim.recognizer.portraits import main_portraits
from facesim.vision.photos import PhotoSource


def on_gallery(engine: Engine) -> Calibration:
    pack = engine.pack(refresh=True)
    with engine.store.database.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        stored = load_vectors(transaction, MOST_PEOPLE, MOST_PHOTOS_EACH)
    policy = pack.policy(Rule(), transaction.settings.calibration)
    result = calibrate(stored.known.vectors, stored.norms, stored.known.owners, policy)
    return replace(result, embedder=pack.embedder_id)


def on_photos(
    engine: Engine, entries: Iterable[tuple[str, PhotoSource]], progress: Callable[[int, int], None]
) -> Calibration:
    pack = engine.pack(refresh=True)
    policy = pack.policy(Rule(), engine.store.settings(pack).calibration)
    groups: dict[str, list[PhotoSource]] = {}
    for name, photo in entries:
        groups.setdefault(name_key(name), []).append(photo)
    everybody = list(groups.values())
    chosen = np.random.default_rng(0).permutation(len(everybody))[:MOST_PEOPLE]
    photos = [(person, photo) for person in sorted(chosen) for photo in everybody[person][:MOST_PHOTOS_EACH]]
    rows, portraits = [], main_portraits(engine, (photo for _, photo in photos))
    for done, ((person, _), found) in enumerate(zip(photos, portraits, strict=True), 1):
        if not isinstance(found, PhotoError):
            rows.append((person, found.vector, found.norm))
        progress(done, len(photos))
    owners, vectors, norms = (np.array([row[column] for row in rows]) for column in range(3))
    result = calibrate(vectors, norms, np.unique(owners, return_inverse=True)[1], policy)
    if unusable := len(photos) - len(rows):
        result.notes.append(f"Photos that could not be read or had no face: {unusable:,}.")
    return replace(result, embedder=pack.embedder_id)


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
