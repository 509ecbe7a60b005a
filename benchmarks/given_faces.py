"""How often people are named from another detector's boxes and crops."""

from pathlib import Path

from benchmarks.measuring import table
from facesim.evaluation.rates import percent
from tests.support.scrfd import named_with_own_and_given_faces


def run(scratch: Path) -> None:
    table(["Face", "Named"], ([way, percent(share)] for way, share in named_with_own_and_given_faces(200).items()))
