"""Clustering made-up vectors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesim.matching.clustering import Faces, cluster, clusters_of
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import normalise
from tests.support.made_up import CLUSTERS, SFACE, alike, at_cosine, units

POLICY = SFACE.policy(Rule(fmr=0.01))


def faces_of(vectors, photos=None):
    count = len(vectors)
    photos = np.arange(count) if photos is None else np.asarray(photos)
    return Faces(np.asarray(vectors, np.float32), np.full(count, np.nan, np.float32), np.zeros(count, bool), photos)


def people_with(sizes, seed=0, spread=0.55):
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, normalise(units(len(sizes), seed)[owners] + spread * units(len(owners), seed + 1))


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}


@settings(max_examples=25)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=20), st.integers(0, 1000))
def test_clear_people_are_found_whatever_their_sizes_and_order(sizes, seed):
    owners, vectors = people_with(sizes, seed)
    order = np.random.default_rng(seed).permutation(len(owners))
    labels = cluster(POLICY, faces_of(vectors[order]), for_two_faces=SFACE.policy(Rule())).labels
    assert partition(labels) == partition(owners[order])
    assert [len(rows) for rows in clusters_of(labels)] == sorted((size for size in sizes if size > 1), reverse=True)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 7), min_size=1, max_size=40), st.booleans())
def test_two_faces_of_one_photo_are_never_joined_even_through_others(photos, is_fixed):
    _, vectors = people_with([len(photos)], spread=0.2)
    labels = cluster(Policy.fixed(0.4) if is_fixed else POLICY, faces_of(vectors, photos)).labels
    assert len(set(zip(labels.tolist(), photos, strict=True))) == len(photos)


def test_bursts_of_nearly_equal_photos_are_joined_into_one_person():
    _, poses = people_with([6])
    vectors = normalise(poses.repeat(20, axis=0) + 0.05 * units(120, 5))
    assert len(partition(cluster(POLICY, faces_of(vectors)).labels)) == 1


def test_a_face_between_two_people_does_not_join_them():
    _, vectors = people_with([10, 10])
    between = normalise(vectors.sum(axis=0))
    labels = cluster(POLICY, faces_of([*vectors, between])).labels
    assert len(set(labels[:20].tolist())) == 2


@pytest.mark.parametrize("shared", [CLUSTERS[-1], 0.65 * units(1, 77)[0]], ids=["known to the model", "unknown to it"])
def test_strangers_who_all_look_alike_stay_apart_where_a_fixed_cut_joins_them(shared):
    faces = faces_of(alike(400, shared))

    def share_in_a_cluster(policy):
        return sum(map(len, clusters_of(cluster(policy, faces).labels))) / 400

    assert share_in_a_cluster(Policy.fixed(0.45)) > 0.5
    assert share_in_a_cluster(POLICY) <= 0.05


def test_two_faces_alone_must_pass_the_stricter_policy():
    first = units(1)[0]
    faces = faces_of([first, at_cosine(first, 0.5)])
    assert len(clusters_of(cluster(Policy.fixed(0.4), faces).labels)) == 1
    assert clusters_of(cluster(Policy.fixed(0.4), faces, for_two_faces=Policy.fixed(0.6)).labels) == []


def test_two_look_alikes_with_many_photos_each_stay_two_people():
    first = units(1)[0]
    identities = np.array([first, at_cosine(first, 0.58)]).repeat(15, axis=0)
    # Their photos score about 0.7 within a person and 0.41 across, as LFW's closest brothers do.
    _, others = people_with([3] * 40, seed=7)
    labels = cluster(POLICY, faces_of([*normalise(identities + 0.65 * units(30, 3)), *others])).labels
    assert partition(labels[:30]) == partition(np.arange(30) // 15)
