"""Both errors of the liveness check under many conditions, on the NUAA people whom it was not tuned on."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measuring import table
from benchmarks.publishing import publish
from facesim import NoFaceError, Recognizer
from facesim.arrays import Pixels
from facesim.evaluation.rates import percent
from tests.support.inside import pipeline_of
from tests.support.webcams import CONDITIONS, Recording, recordings

_FRAMES_OF_A_VISIT = 20
_SECONDS_BETWEEN_FRAMES = 0.1
Condition = Callable[..., Pixels]


@cache
def _vision() -> Recognizer:
    return Recognizer()


@cache
def _frame_and_box(path: Path) -> tuple[Pixels, tuple[int, int, int, int]]:
    return cv2.imread(str(path)), _vision().portrait(path).box


def _frames_under(condition: Condition, recording: Recording) -> list[Pixels]:
    chance = np.random.default_rng(0)
    return [condition(*_frame_and_box(path), chance) for path in recording.frames]


def _is_live(frame: Pixels) -> bool | None:
    """None if it is uncertain, or no face is found."""
    try:
        face = pipeline_of(_vision()).detect_main(frame).faces[0]
    except NoFaceError:
        return None
    return _vision().models.liveness()(frame, face).live


def _is_logged(door: Recognizer, frames: list[Pixels]) -> bool:
    """Whether any frame gets a name at the door, which is what logs a visit."""
    start = time.time()
    with door.live(camera="Door", log=False) as session:
        for number, frame in enumerate(islice(cycle(frames), _FRAMES_OF_A_VISIT)):
            if any(session.process(frame, start + number * _SECONDS_BETWEEN_FRAMES)):
                return True
    return False


@cache
def _door_for(person: int) -> Recognizer:
    """A frame of each of the person's recordings is enrolled, so that only the liveness check can keep a print out."""
    door = Recognizer()
    for recording in recordings():
        if recording.person == person:
            door.enroll("Member", recording.frames[0], force=True)
    door.cameras.add("Door", "browser")
    return door


def _outcome(condition: Condition, recording: Recording) -> tuple[list[bool | None], bool]:
    frames = _frames_under(condition, recording)
    return list(map(_is_live, frames)), _is_logged(_door_for(recording.person), frames)


def _row(title: str, condition: Condition, held_out: list[Recording]) -> list[object]:
    verdicts: dict[bool, list[bool | None]] = {True: [], False: []}
    visits: dict[bool, list[bool]] = {True: [], False: []}
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(partial(_outcome, condition), held_out))
    for recording, (of_its_frames, is_logged) in zip(held_out, outcomes, strict=True):
        verdicts[recording.is_live] += of_its_frames
        visits[recording.is_live].append(is_logged)
    prints, live = verdicts[False], verdicts[True]
    return [
        title,
        percent(prints.count(True) / len(prints)),
        f"{sum(visits[False])} of {len(visits[False])}",
        percent(live.count(True) / len(live)),
        percent(live.count(False) / len(live)),
        f"{sum(visits[True])} of {len(visits[True])}",
    ]


def run(scratch: Path) -> None:
    held_out = [recording for recording in recordings() if recording.is_held_out]
    headings = [
        "Condition",
        "Print frames passed",
        "Print visits",
        "Live frames passed",
        "Called a spoof",
        "Live visits",
    ]
    rows = (_row(title, condition, held_out) for title, condition in CONDITIONS.items())
    table(headings, rows, published_as="liveness")
    live = sum(len(recording.frames) for recording in held_out if recording.is_live)
    prints = sum(len(recording.frames) for recording in held_out if not recording.is_live)
    publish("liveness-frames", f"Each row has {live} live frames and {prints} frames of prints.")
