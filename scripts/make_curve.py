"""Fit SFace's map from false match rate to cosine, on a seeded sample of LFW's people.

python -m scripts.make_curve LFW_FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np

from facesim import Recognizer
from facesim.evaluation.calibration import fit_curve
from facesim.packs.catalog import SFACE_CURVE

PEOPLE, PHOTOS_EACH = 800, 3
# In atanh(cosine). Templates of several photos, and groups that are more alike than LFW's people, draw higher scores
# from strangers than single LFW photos do. Without this, both are named up to three times as often as asked.
MARGIN = 0.03


def fitted_people(lfw: Path) -> list[Path]:
    """The benchmark of stranger rates leaves these out."""
    people = sorted(path for path in lfw.iterdir() if path.is_dir())
    return [people[row] for row in sorted(np.random.default_rng(0).permutation(len(people))[:PEOPLE])]


def main(lfw: Path) -> None:
    photos = [photo for person in fitted_people(lfw) for photo in sorted(person.iterdir())[:PHOTOS_EACH]]
    vectors = np.array(list(Recognizer(precision="exact").embed_many(photos)), np.float64)
    owners = np.unique([photo.parent.name for photo in photos], return_inverse=True)[1]
    curve = fit_curve((vectors @ vectors.T)[owners[:, None] < owners], PEOPLE).shifted(MARGIN)
    fields = {"rates": curve.rates, "cosines": np.round(curve.cosines, 4).tolist()}
    SFACE_CURVE.write_text(json.dumps(fields | {"tail_slope": round(curve.tail_slope, 4)}) + "\n")
    print(f"Wrote {SFACE_CURVE}: {SFACE_CURVE.read_text()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
