"""How well unsorted photos are grouped by person, and what that costs for 100,000 faces."""

import csv
import resource
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.faces import lfw_photos, repeats
from benchmarks.measuring import table
from benchmarks.populations import asking
from benchmarks.publishing import publish
from facesim import Recognizer
from facesim.evaluation.rates import percent
from facesim.matching import clustering
from facesim.matching.vectors import normalise
from scripts.halves import is_fitted_person, is_fitted_photo
from tests.support import assets
from tests.support.groups import person_at, write_group_photos

_FACES = 100_000


def _pairs(keys: Sequence[object]) -> int:
    counts = np.unique([str(key) for key in keys], return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def precision_and_recall(people: Sequence[object], clusters: Sequence[int | None]) -> tuple[float, float]:
    labels = [cluster or -row - 1 for row, cluster in enumerate(clusters)]
    right = _pairs(list(zip(people, labels, strict=True)))
    return right / _pairs(labels), right / _pairs(people)


def _in_group_photos(recognizer: Recognizer, folder: Path, members: int, strangers: int) -> list[object]:
    held_out = {
        name: photos
        for name, photos in assets.lfw_people().items()
        if not is_fitted_person(name) and name not in repeats()
    }
    by_photos = sorted(held_out, key=lambda name: -len(held_out[name]))
    chosen = by_photos[:members] + by_photos[-strangers:]
    people_in = write_group_photos(folder, {name: held_out[name] for name in chosen})
    # The bystanders in LFW's backgrounds are clustered too, but nobody knows who they are.
    labelled = [(person_at(people_in, face.path, face.box), face) for face in recognizer.cluster(people_in)]
    people, faces = zip(*((person, face) for person, face in labelled if person), strict=True)
    shares = precision_and_recall(people, [face.cluster for face in faces])
    return [
        f"{members} people and {strangers} strangers",
        f"{len(people_in):,}",
        f"{len(faces):,}",
        *map(percent, shares),
    ]


def _children(recognizer: Recognizer, ages: str) -> list[object]:
    with (assets.DATA / "fairface-labels.csv").open() as file:
        photos = [assets.DATA / "fairface" / row["file"] for row in csv.DictReader(file) if row["age"] == ages]
    faces = recognizer.cluster(photo for photo in photos if not is_fitted_photo(photo))
    main_faces = list({face.photo: face for face in reversed(faces)}.values())
    return [ages, len(main_faces), percent(np.mean([face.cluster is not None for face in main_faces]))]


def _cluster_made_up_faces() -> tuple[float, float, float, float]:
    """Half of the faces are strangers. The others are people with 2 to 2,000 photos, whose pairs score about 0.7."""
    chance = np.random.default_rng(0)
    sizes = np.minimum(chance.zipf(1.8, _FACES) + 1, 2000)
    members = np.repeat(np.arange(_FACES), sizes)[: _FACES // 2]
    people = chance.permutation(np.concatenate([members, _FACES + np.arange(_FACES // 2)]))
    identities = normalise(chance.standard_normal((2 * _FACES, 128), np.float32))[people]
    vectors = normalise(identities + 0.65 * normalise(chance.standard_normal((_FACES, 128), np.float32)))
    policy = asking(0.01)
    norms = np.full(_FACES, policy.impostor_model.usual_norm, np.float32)
    faces = clustering.Faces(vectors, norms, np.zeros(_FACES, bool), np.arange(_FACES))
    start = time.perf_counter()
    labels = clustering.cluster(policy, faces, for_two_faces=asking(0.001)).labels
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return seconds, megabytes, *precision_and_recall(people, (labels + 1).tolist())


def _at_scale(recognizer: Recognizer) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, megabytes, precision, recall = process.submit(_cluster_made_up_faces).result()
    photos = lfw_photos()[:2000]
    recognizer.embed(photos[0])
    start = time.perf_counter()
    list(recognizer.embed_many(photos))
    embedding = (time.perf_counter() - start) * _FACES / len(photos)
    print(f"Made-up faces: precision {percent(precision)}, recall {percent(recall)}")
    publish(
        "clustering-cost",
        f"Clustering {_FACES:,} made-up faces takes {seconds:.0f} s and {megabytes:.0f} MB.",
        f"That is {100 * seconds / embedding:.0f} % of the time that embedding as many LFW photos takes.",
    )


def run(scratch: Path) -> None:
    recognizer = Recognizer()
    _at_scale(recognizer)
    rows = [
        _in_group_photos(recognizer, scratch / str(members), members, strangers)
        for members, strangers in ((30, 100), (400, 600))
    ]
    table(["Who is in them", "Photos", "Faces", "Precision", "Recall"], rows, published_as="clustering")
    rows = [_children(recognizer, ages) for ages in ("0-2", "3-9", "10-19")]
    table(["Age", "Children", "In a cluster"], rows, published_as="clustering-children")
