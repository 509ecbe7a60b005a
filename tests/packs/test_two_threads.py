"""A light network takes a second thread only where that pays, and its results stay the same."""

import os
import subprocess
import sys

import numpy as np
import pytest

from facesim import Recognizer, idle_cores, to_json
from facesim.packs import loading, two_threads
from facesim.packs.sessions import open_session
from facesim.packs.two_threads import RUNS_BEFORE_TWO_THREADS
from tests.support import assets
from tests.support.inside import model_folder
from tests.support.made_up import SFACE


@pytest.fixture
def runs(monkeypatch):
    """The model's name and the number of threads of every run, on a machine with two cores."""
    noted = []

    def open_and_note(model, name, *, threads=1, **options):
        session = open_session(model, name, threads=threads, **options)
        run = session.run
        session.run = lambda names, feed: noted.append((name, threads)) or run(names, feed)
        return session

    monkeypatch.setattr(two_threads, "open_session", open_and_note)
    monkeypatch.setattr(two_threads, "cores", lambda: 2)
    return noted


def threads_of_the_detector(runs, *, side, workers):
    session = loading.detector_session(model_folder(), SFACE)
    with idle_cores.working(workers):
        for _ in range(RUNS_BEFORE_TWO_THREADS + 2):
            session.run(None, {"pixels": np.zeros((1, 1, side, 3 * side), np.uint8)})
    return [threads for _, threads in runs]


def test_a_second_thread_is_taken_once_there_have_been_enough_lone_runs(runs):
    assert threads_of_the_detector(runs, side=320, workers=8) == [1] * RUNS_BEFORE_TWO_THREADS + [2, 2]


@pytest.mark.parametrize(("side", "workers"), [(320, 1), (128, 8)], ids=["no idle core", "a small picture"])
def test_one_thread_is_kept_where_a_second_would_not_pay(runs, side, workers):
    assert set(threads_of_the_detector(runs, side=side, workers=workers)) == {1}


def test_one_thread_is_kept_on_a_single_core_whatever_the_workers(runs, monkeypatch):
    monkeypatch.setattr(two_threads, "cores", lambda: 1)
    assert set(threads_of_the_detector(runs, side=320, workers=8)) == {1}


def test_the_results_are_the_same_on_two_threads(runs, monkeypatch, photos):
    monkeypatch.setattr(two_threads, "RUNS_BEFORE_TWO_THREADS", 0)

    def results(workers):
        recognizer = Recognizer(workers=workers, precision="int8")
        vector = recognizer.embed(photos.ada)
        return vector.tolist(), to_json(recognizer.identify(assets.GROUP_PHOTO))

    on_one_thread = results(workers=1)
    assert {threads for _, threads in runs} == {1}
    assert results(workers=16) == on_one_thread
    assert {name for name, threads in runs if threads == 2} == {SFACE.detector.name, SFACE.embedder.name}


_FORKING_PROGRAM = """
import os, signal, sys
from facesim import Recognizer
from facesim.packs import two_threads

two_threads.RUNS_BEFORE_TWO_THREADS = 0
two_threads.cores = lambda: 2
recognizer = Recognizer(workers=2, precision="int8")
vector = recognizer.embed(sys.argv[1])
if os.fork() == 0:
    signal.alarm(30)
    sys.exit(0 if (recognizer.embed(sys.argv[1]) == vector).all() else 3)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork.")
def test_a_forked_process_gets_the_same_vector_and_can_exit(photos):
    program = subprocess.run([sys.executable, "-c", _FORKING_PROGRAM, photos.ada], capture_output=True, text=True)
    assert program.stdout == "0\n", program.stderr
