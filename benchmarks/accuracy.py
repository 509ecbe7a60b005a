"""What speed must not cost: LFW's pairs, all pairs of LFW, and ORL."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.faces import enroll, orl
from benchmarks.measuring import command, table
from facesim import Recognizer
from facesim.evaluation.rates import percent
from tests.support import assets
from tests.support.made_up import search


def missed_of_all_pairs(first: np.ndarray, second: np.ndarray, names: list[str]) -> float:
    """The share of same-person pairs that is missed where 1 in 10,000 of the others matches."""
    owners = np.unique(names, return_inverse=True)[1]
    scores, same = first @ second.T, np.triu(owners[:, None] == owners, 1)
    return float((scores[same] < np.quantile(scores[owners[:, None] < owners], 1 - 1e-4)).mean())


def _rows(scratch: Path) -> Iterator[list[object]]:
    vectors = {}
    for precision in ("int8", "exact"):
        options = ["--root", assets.LFW, "--out", scratch / "results.csv", "--precision", precision, "--json"]
        pairs = json.loads(command("batch", assets.DATA / "lfw-pairs.txt", *options).out)
        command("embed", assets.LFW, "--out", scratch / "vectors.npz", "--precision", precision)
        with np.load(scratch / "vectors.npz") as saved:
            names, own = [Path(path).parent.name for path in saved["paths"]], saved["vectors"]
        vectors[precision] = own
        yield [
            precision,
            pairs["scored"],
            *map(percent, (pairs["ten_fold_accuracy"], missed_of_all_pairs(own, own, names))),
        ]
    yield ["one against the other", "", "", percent(missed_of_all_pairs(*vectors.values(), names))]


def run(scratch: Path) -> None:
    table(
        ["Precision", "Pairs scored", "LFW ten-fold", "Missed at 1 in 10,000, all pairs"],
        _rows(scratch),
        published_as="accuracy",
    )
    recognizer = Recognizer()
    enroll(recognizer, {name: own[:5] for name, own in orl().items()})
    first = [search(recognizer, one.vector)[0].name == name for name, own in orl().items() for one in own[5:]]
    print(f"ORL, five photos enrolled: the right person is first for {sum(first)} of the other {len(first)}.")
