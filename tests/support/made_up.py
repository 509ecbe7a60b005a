"""Made-up vectors and crops, for work on the store that needs no real face."""

import io
from pathlib import Path

import numpy as np

from facesim import Portrait
from facesim.matching.vectors import normalise
from facesim.packs.catalog import BUILT_IN
from tests.support.inside import rankings

SFACE = BUILT_IN["sface"]


def units(count, seed=0):
    return normalise(np.random.default_rng(seed).normal(size=(count, 128)))


def portrait(seed, vector=None, quality=0.9, norm=9.0):
    """The same seed gives the same photo."""
    crop = np.random.default_rng(seed).integers(0, 256, (14, 14, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    vector = units(1, seed)[0] if vector is None else normalise(vector)
    return Portrait(
        vector, norm, crop, (0, 0, 112, 112), quality, None, 1, True, None, f"{seed:064x}", SFACE.embedder_id
    )


def npz(names, vectors):
    file = io.BytesIO()
    np.savez(file, names=np.array(names), vectors=vectors)
    file.seek(0)
    return file


def fill(recognizer, count, seed=0):
    """People named `person 0000000` and so on. The recognizer must have been given its pack."""
    vectors = units(count, seed)
    recognizer.gallery.import_file(npz([f"person {number:07}" for number in range(count)], vectors))
    return vectors


def search(recognizer, vector, top=1):
    return rankings(recognizer, [vector], top)[0]


def contents(gallery):
    """Everything that a gallery holds, to compare with another."""

    def photos(person):
        return [vars(photo) | {"vector": photo.vector.tobytes()} for photo in gallery.photos(person.id)]

    people = [(one, photos(one), one.is_matchable and gallery.template(one.id).tobytes()) for one in gallery.people()]
    return people, gallery.settings, gallery.visits()


def traces(gallery, who):
    """The bytes that would give a person away. Long values span pages, so a piece of each stands for it."""
    person, photos = gallery.person(who), gallery.photos(who)
    found = [person.name.encode(), person.name.casefold().encode(), gallery.template(who).tobytes()[:32]]
    found += [photo.vector.tobytes()[:32] for photo in photos]
    found += [photo.surroundings[1000:1048] for photo in photos if photo.surroundings]
    return found + [photo.crop[200:248] for photo in photos if photo.crop]


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).iterdir())


def alike(count, shared, seed=0):
    """Strangers' vectors, which have the `shared` vector in common and are otherwise spread like real ones."""
    return normalise(shared + np.sqrt(1 - shared @ shared) * units(count, seed))


def at_cosine(vector, cosine, seed=0):
    """A vector with exactly that cosine to the given one."""
    other = units(1, 10**6 + seed)[0]
    return cosine * vector + np.sqrt(1 - cosine**2) * normalise(other - (other @ vector) * vector)


CLUSTERS = sorted(np.array(SFACE.impostor_model.cluster_means), key=np.linalg.norm)
"""The longer a cluster's mean, the more alike its faces are."""
