"""Make SFace's impostor model from half of FairFace and half of LFW.

python -m scripts.make_impostor_model FAIRFACE_FOLDER LFW_FOLDER
"""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from sklearn.cluster import KMeans

from facesim import Portrait, Recognizer
from facesim.matching.policy import ImpostorModel
from facesim.packs.catalog import SFACE_IMPOSTOR_MODEL
from scripts.halves import fitted_people, is_fitted_photo

# With more clusters, a face's expected score says more about chance neighbours and less about its kind of face.
CLUSTERS = 32
# A smaller cluster is dropped, so that no mean comes close to one person's vector.
MIN_FACES = 100
_MARGIN = 60
# The curve, with its margin, holds for this share of LFW's faces without any offset.
_USUAL_SHARE = 0.85


def with_margin(photo: Path) -> np.ndarray:
    """FairFace's crops are tight, so aligning them leaves black edges that ordinary photos do not have."""
    return cv2.copyMakeBorder(cv2.imread(photo), *[_MARGIN] * 4, cv2.BORDER_REPLICATE)


def main(fairface: Path, lfw: Path) -> None:
    recognizer = Recognizer(precision="exact")

    def portraits(photos: Iterable[Path | np.ndarray]) -> list[Portrait]:
        return [found for found in recognizer.portrait_many(photos) if isinstance(found, Portrait)]

    crops = sorted(filter(is_fitted_photo, fairface.glob("*.jpg")))
    usual = portraits(min(person.iterdir()) for person in fitted_people(lfw))
    faces = usual + portraits(crops) + portraits(map(with_margin, crops[::2]))
    clusters = KMeans(CLUSTERS, n_init=10, random_state=0).fit(np.array([face.vector for face in faces], np.float64))
    sizes = np.bincount(clusters.labels_)
    means = clusters.cluster_centers_[sizes >= MIN_FACES].round(4).tolist()
    expected = ImpostorModel(means, 0, 1).expected_score(np.array([face.vector for face in usual]))
    fields = {
        "usual_impostor_score": round(float(np.quantile(expected, _USUAL_SHARE)), 4),
        "usual_norm": round(float(np.median([face.norm for face in usual])), 2),
        "cluster_means": means,
    }
    SFACE_IMPOSTOR_MODEL.write_text(json.dumps(fields) + "\n")
    print(f"Wrote {len(means)} means of {len(faces):,} faces. The smallest cluster has {sizes.min()}.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
