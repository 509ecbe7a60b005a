"""Fit SFace's map from false match rate to cosine, on half of LFW's people.

python -m scripts.make_curve LFW_FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np

from facesim import Recognizer
from facesim.evaluation.calibration import fit_curve
from facesim.packs.catalog import SFACE_CURVE
from scripts.halves import fitted_people

PHOTOS_EACH = 3
# In atanh(cosine). Templates of several photos, and groups that are more alike than LFW's people, draw higher scores
# from strangers than single LFW photos do. Without this, both are named up to three times as often as asked.
MARGIN = 0.03


def main(lfw: Path) -> None:
    photos = [photo for person in fitted_people(lfw) for photo in sorted(person.iterdir())[:PHOTOS_EACH]]
    vectors = np.array(list(Recognizer(precision="exact").embed_many(photos)), np.float64)
    owners = np.unique([photo.parent.name for photo in photos], return_inverse=True)[1]
    curve = fit_curve((vectors @ vectors.T)[owners[:, None] < owners], owners.max() + 1).shifted(MARGIN)
    fields = {"rates": curve.rates, "cosines": np.round(curve.cosines, 4).tolist()}
    SFACE_CURVE.write_text(json.dumps(fields | {"tail_slope": round(curve.tail_slope, 4)}) + "\n")
    print(f"Wrote {SFACE_CURVE}: {SFACE_CURVE.read_text()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
