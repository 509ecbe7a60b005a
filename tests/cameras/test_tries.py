"""How the rate is shared out over the looks of a visit."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesim.video.attempts import AttemptBudget
from tests.support.inside import pipeline_of
from tests.support.made_up import SFACE, at_cosine, portrait, units

ADA, BOB = units(2)


def look(person, seed, problem=None):
    """Two looks of one person have a cosine near 0.5, which is too little for one track."""
    return SimpleNamespace(vector=at_cosine(person, 0.72, seed), problem=problem)


def tries_of(frames, times=None):
    tries = AttemptBudget()
    return [tries.of(faces, SFACE.threshold, time) for faces, time in zip(frames, times or range(99), strict=False)]


def test_each_new_look_gets_less_and_one_that_comes_back_keeps_its_share():
    seeds = [0, 0, 1, 2, 0, 3, 4, 5, 6, 1]
    assert tries_of([[look(ADA, seed)] for seed in seeds]) == [[n] for n in (2, 2, 6, 12, 2, 20, 30, 42, 42, 6)]


def test_a_look_that_differs_little_costs_little():
    slightly_turned = SimpleNamespace(vector=at_cosine(look(ADA, 0).vector, 0.88, 1), problem=None)
    assert tries_of([[look(ADA, 0)], [slightly_turned]]) == [[2], [3]]


def test_poor_frames_do_not_use_up_the_share_of_good_ones():
    frames = [[look(ADA, seed, "blurred")] for seed in range(6)] + [[look(ADA, 6)], [look(ADA, 7, "blurred")]]
    assert tries_of(frames)[-3:] == [[42], [2], [42]]


def test_a_good_frame_does_not_inherit_the_share_of_a_poor_one_like_it():
    frames = [[look(ADA, seed, "too small")] for seed in range(4)] + [[look(ADA, 3)]]
    assert tries_of(frames)[-2:] == [[20], [2]]


def test_people_beside_and_after_each_other_have_their_own_tries():
    frames = [[look(ADA, 0)], [look(BOB, 1), look(ADA, 2)], [look(BOB, 3)]]
    assert tries_of(frames) == [[2], [2, 6], [6]]


def test_looking_away_for_a_moment_is_no_new_visit_and_leaving_is():
    frames = [[look(ADA, 0)], [], [look(ADA, 1)], [], [look(ADA, 2)]]
    assert tries_of(frames, [0, 0.5, 1, 2, 4]) == [[2], [], [6], [], [2]]


@given(st.lists(st.integers(0, 10), min_size=1, max_size=60))
def test_eleven_different_looks_in_any_order_share_no_more_than_the_rate(seeds):
    shares = {seed: 1 / count for seed, [count] in zip(seeds, tries_of([[look(ADA, s)] for s in seeds]), strict=True)}
    assert sum(shares.values()) <= 1


@pytest.fixture
def showing(recognizer, photos, monkeypatch):
    """Shows a session one vector for a few frames, and gives the last answer."""
    frame, clock = cv2.imread(str(photos.ada)), iter(np.arange(0, 9, 0.05))

    def showing(session, vector):
        embedding = np.asarray(vector, np.float32), 1.1 * SFACE.impostor_model.usual_norm
        monkeypatch.setattr(pipeline_of(recognizer), "embed_crops", lambda crops: [embedding] * len(crops))
        return [session.process(frame, next(clock)) for _ in range(6)][-1][0]

    return showing


def test_a_score_that_names_a_first_look_does_not_name_a_fifth_but_keeps_its_name(recognizer, showing):
    first, *later = (at_cosine(ADA, 0.85, seed) for seed in range(6))
    enrolled = at_cosine(first, recognizer.threshold(1, fmr=0.001 / 5).cosine, 9)
    recognizer.enroll("Near", portrait(0, enrolled, norm=14))
    at_once, at_last = recognizer.live(), recognizer.live()
    assert {showing(at_once, vector).name for vector in (first, *later)} == {"Near"}
    assert {showing(at_last, vector).name for vector in (*later, first)} == {None}
