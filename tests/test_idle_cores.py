"""Spreading a call's steps over idle cores changes nothing but the time."""

import io
import threading
from concurrent.futures import Future

import cv2
import pytest

from facesim import NoFaceError, Recognizer, idle_cores, to_json
from facesim.vision.detection.search import Search
from tests.support import assets


def thread_of(_):
    return threading.get_ident()


def test_a_lone_call_uses_two_threads_and_keeps_the_order():
    both_are_running = threading.Barrier(2, timeout=20)
    with idle_cores.working(64):
        assert idle_cores.spread(lambda item: (both_are_running.wait(), item)[1], "ab") == ["a", "b"]


def test_no_helper_is_used_without_an_idle_core():
    with idle_cores.working(1):
        assert set(idle_cores.spread(thread_of, range(50))) == {threading.get_ident()}
    assert set(idle_cores.spread(thread_of, range(50))) == {threading.get_ident()}


def test_a_helpers_core_is_busy_before_the_helper_has_started(monkeypatch):
    monkeypatch.setattr(idle_cores._helpers, "submit", lambda work: Future())
    with idle_cores.working(64):
        idle = idle_cores.idle()
        assert idle_cores.spread(lambda _: idle_cores.idle(), "abc") == [idle - 2] * 3
        assert idle_cores.idle() == idle


def test_borrowed_cores_are_busy_until_they_are_given_back():
    with idle_cores.working(64):
        idle = idle_cores.idle()
        with pytest.raises(ValueError, match="failed"), idle_cores.borrowing(at_most=100) as borrowed:
            assert (borrowed, idle_cores.idle()) == (idle, 0)
            raise ValueError("failed")
        assert idle_cores.idle() == idle
    with idle_cores.borrowing(at_most=1) as outside_a_call:
        assert outside_a_call == 0


def test_the_earliest_error_is_raised_and_the_cores_are_given_back():
    second_has_failed = threading.Event()

    def fail(item):
        if item == "first":
            second_has_failed.wait(20)
        second_has_failed.set()
        raise ValueError(item)

    with idle_cores.working(64):
        idle = idle_cores.idle()
        with pytest.raises(ValueError, match="first"):
            idle_cores.spread(fail, ["first", "second"])
        assert idle_cores.idle() == idle


def test_results_are_the_same_on_one_core_and_on_many(photos):
    def results(workers):
        recognizer = Recognizer(workers=workers)
        recognizer.enroll("Ada", photos.ada)
        file = io.BytesIO(photos.bob.read_bytes())
        with pytest.raises(NoFaceError, match="First photo"):
            recognizer.verify(photos.blank.read_bytes(), b"not a photo")
        found = recognizer.identify(assets.GROUP_PHOTO), recognizer.all_portraits(assets.GROUP_PHOTO)
        return to_json([*found, recognizer.verify(photos.ada, photos.ada2), recognizer.verify(file, file)])

    assert results(1) == results(8)


@pytest.mark.parametrize("guessed_sides", [None, [200]])
def test_scanning_ahead_finds_the_same_turned_faces_whether_its_guess_is_right_or_not(monkeypatch, guessed_sides):
    upright = cv2.imread(str(assets.GROUP_PHOTO))[:720, :1280]
    picture = upright.copy()
    picture[:, 640:] = cv2.rotate(upright[:, 640:], cv2.ROTATE_180)
    on_one_core = Recognizer(workers=1).all_portraits(picture)
    assert {face.box[0] > 640 for face in on_one_core} == {False, True}

    scan_ahead = Search.scan_turned_ahead
    scanned = []

    def scan_the_guess(search, sides, rolls):
        scanned.append(sides)
        scan_ahead(search, guessed_sides or sides, rolls)

    monkeypatch.setattr(Search, "scan_turned_ahead", scan_the_guess)
    assert to_json(Recognizer(workers=8).all_portraits(picture)) == to_json(on_one_core)
    assert len(scanned) == 1
