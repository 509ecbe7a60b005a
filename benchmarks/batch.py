"""What pairs cost beyond embedding their photos."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.faces import lfw_photos
from benchmarks.measuring import command, table
from tests.support import assets


def _rows(scratch: Path) -> Iterator[list[object]]:
    embedding = command("embed", assets.LFW, "--out", scratch / "vectors.npz")
    yield ["none: `embed`", embedding, ""]
    paths = np.array([photo.relative_to(assets.LFW).as_posix() for photo in lfw_photos()])
    people = np.array([photo.parent.name for photo in lfw_photos()])
    for count in (100_000, 1_000_000):
        a, b = np.random.default_rng(0).integers(0, len(paths), (2, count))
        pd.DataFrame({"a": paths[a], "b": paths[b], "label": people[a] == people[b]}).to_csv(
            scratch / "pairs.csv", index=False
        )
        outputs = ["--out", scratch / "results.csv", "--report", scratch / "report.html", "--json"]
        batch = command("batch", scratch / "pairs.csv", "--root", assets.LFW, *outputs)
        assert json.loads(batch.out)["scored"] == count
        yield [f"{count:,}", batch, f"{batch.seconds - embedding.seconds:.1f} s"]


def run(scratch: Path) -> None:
    table(["Pairs", "With results and report", "More than `embed`"], _rows(scratch))
