"""Clustering the faces of many photos, and finding out which clusters are somebody enrolled."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np

from facesim.access_policy import AccessPolicy
from facesim.arrays import Integers
from facesim.errors import InvalidInputError, NoFaceError, PhotoError
from facesim.images.photos import label_of, rereadable
from facesim.images.sources import PhotoSource
from facesim.matching import clustering
from facesim.matching.clustering import MAX_FACES, Faces
from facesim.matching.policy import Policy
from facesim.matching.thresholds import DEFAULT_FMR, Rule
from facesim.person import Identity
from facesim.recognition.clusters import ClusteredFace, ClusteredFaces
from facesim.recognition.comparing import SearchedFace
from facesim.recognition.context import Context
from facesim.recognition.portraits import all_portraits, or_its_error
from facesim.recognition.results import Portrait

# A human looks at each cluster before anything is stored, so this may be looser than the rate for a name.
_CLUSTERING_FMR = 0.01
_FACES_SEARCHED = 3
_SEARCHES_AT_ONCE = 256
_THUMBNAIL_QUALITY = 80
_NO_CROP = np.empty((0, 0, 3), np.uint8)


@dataclass
class _Found:
    """The faces of all photos. A copy of a photo refers to the rows of the original's faces."""

    portraits: list[Portrait] = field(default_factory=list)
    """Without their crops, which would take gigabytes."""
    thumbnails: list[bytes] = field(default_factory=list)
    photos: list[int] = field(default_factory=list)
    """The position of each face's photo."""
    rows_by_photo: dict[int, range] = field(default_factory=dict)
    paths: dict[int, str | None] = field(default_factory=dict)
    unusable: dict[int, PhotoError] = field(default_factory=dict)


def cluster(context: Context, given: Iterable[PhotoSource], progress: Callable[[int, int], None]) -> ClusteredFaces:
    photos = list(given)
    if len(photos) > MAX_FACES:
        raise InvalidInputError(f"These are {len(photos):,} photos, and the limit is {MAX_FACES:,} faces. Split them.")
    found = _faces_of(context, photos, progress)
    if not found.portraits:
        return ClusteredFaces([], found.unusable)

    def go_on() -> None:
        """Let the caller stop a long run by raising from `progress`."""
        progress(len(photos), len(photos))

    faces = Faces(
        vectors=np.array([portrait.vector for portrait in found.portraits]),
        norms=np.array([portrait.norm for portrait in found.portraits], np.float32),
        obscured=np.array([portrait.obscured for portrait in found.portraits]),
        photos=np.array(found.photos),
    )
    policy, for_two_faces = _policies(context)
    labels = clustering.cluster(policy, faces, for_two_faces=for_two_faces, between_steps=go_on).labels
    clusters = clustering.clusters_of(labels)
    numbers = {row: number for number, rows in enumerate(clusters, 1) for row in rows.tolist()}
    people = dict(enumerate(_people_of(context, found.portraits, faces, clusters, go_on), 1))

    def face_at(row: int, photo: int) -> ClusteredFace:
        portrait = found.portraits[row]
        number = numbers.get(row)
        return ClusteredFace(
            path=found.paths[photo],
            box=portrait.box,
            cluster=number,
            person=people[number] if number else None,
            photo=photo,
            quality=portrait.quality,
            problem=portrait.problem,
            vector=portrait.vector,
            thumbnail=found.thumbnails[row],
            page=portrait.page,
            is_a_copy=found.photos[row] != photo,
        )

    every_face = (face_at(row, photo) for photo, rows in found.rows_by_photo.items() for row in rows)
    return ClusteredFaces(every_face, found.unusable)


def _policies(context: Context) -> tuple[Policy, Policy]:
    """Return the policy for joining faces, and the stricter one for a cluster that rests on a single comparison.

    The gallery's saved strictness is for its doors, and plays no part. Only the recognizer's own rule does.
    """
    policy = context.current_policy(Rule())
    if context.rule or policy.curve is None:
        return policy, policy
    return replace(policy, rule=Rule(fmr=_CLUSTERING_FMR)), replace(policy, rule=Rule(fmr=DEFAULT_FMR))


def _faces_of(context: Context, photos: list[PhotoSource], progress: Callable[[int, int], None]) -> _Found:
    found = _Found()
    rows_by_hash: dict[str, range] = {}
    results = context.on_every_core(partial(or_its_error, _examine, context), photos)
    for position, result in enumerate(results):
        progress(position + 1, len(photos))
        if isinstance(result, PhotoError):
            found.unusable[position] = result
            continue
        portraits, thumbnails = result
        digest = portraits[0].content_hash
        if digest not in rows_by_hash:
            rows_by_hash[digest] = range(len(found.portraits), len(found.portraits) + len(portraits))
            found.portraits += portraits
            found.thumbnails += thumbnails
            found.photos += [position] * len(portraits)
        found.rows_by_photo[position] = rows_by_hash[digest]
        found.paths[position] = portraits[0].path
        if len(found.portraits) > MAX_FACES:
            raise InvalidInputError(
                f"The first {position + 1:,} photos already show more than {MAX_FACES:,} faces, the limit. Split them."
            )
    return found


def _examine(context: Context, given: PhotoSource) -> tuple[list[Portrait], list[bytes]]:
    photo = rereadable(given)
    portraits = all_portraits(context, photo, liveness=False)
    if not portraits:
        raise NoFaceError(f"No face was found in {label_of(photo)}.")
    options = cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_QUALITY
    thumbnails = [cv2.imencode(".jpg", portrait.crop, options)[1].tobytes() for portrait in portraits]
    return [replace(portrait, crop=_NO_CROP, landmarks=(), other_faces=()) for portrait in portraits], thumbnails


def _people_of(
    context: Context, portraits: list[Portrait], faces: Faces, clusters: list[Integers], go_on: Callable[[], None]
) -> list[Identity | None]:
    """Return who each cluster is, going by its most typical faces.

    Their mean is not searched for, because averaging raises a stranger's score too.
    """
    pack = context.models.last_pack
    if context.gallery.is_known_to_be_empty or context.store.binding() is None:
        return [None] * len(clusters)
    typical = []
    for rows in clusters:
        closeness = faces.vectors[rows] @ faces.vectors[rows].sum(axis=0)
        typical.append(rows[np.argsort(-closeness)[:_FACES_SEARCHED]].tolist())
    searched_rows = [row for rows in typical for row in rows]
    identities: dict[int, Identity] = {}
    for start in range(0, len(searched_rows), _SEARCHES_AT_ONCE):
        go_on()
        rows_at_once = searched_rows[start : start + _SEARCHES_AT_ONCE]
        result = context.store.search(pack, [portraits[row].vector for row in rows_at_once], 1)
        policy = context.policy(pack, result.settings, Rule())
        for index, row in enumerate(rows_at_once):
            closest = SearchedFace.of(policy, result, index, portraits[row], None).closest(policy, AccessPolicy())
            if closest.decision.matches:
                person = closest.ranking[0].person
                identities[row] = Identity(person.name, person.id, person.external_id)
    people = [_by_majority([identities.get(row) for row in rows]) for rows in typical]
    return _without_doubles(people, [set(faces.photos[rows].tolist()) for rows in clusters])


def _by_majority(identities: list[Identity | None]) -> Identity | None:
    """Return the one person whom at least half of the faces match, if none matches anybody else."""
    votes = Counter(identity for identity in identities if identity)
    if len(votes) != 1:
        return None
    [(identity, count)] = votes.items()
    return identity if 2 * count >= len(identities) else None


def _without_doubles(people: list[Identity | None], photos: list[set[int]]) -> list[Identity | None]:
    """Take the name from clusters that would put one person into a photo twice. It is not known which is right."""
    seen: dict[Identity, set[int]] = {}
    doubled = set()
    for person, photos_of_cluster in zip(people, photos, strict=True):
        if person:
            earlier = seen.setdefault(person, set())
            if not earlier.isdisjoint(photos_of_cluster):
                doubled.add(person)
            earlier |= photos_of_cluster
    return [None if person in doubled else person for person in people]
