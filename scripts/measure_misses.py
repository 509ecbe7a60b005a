"""Write `facesim/packs/sface_misses.json`: how often SFace misses LFW's held-out people, at each threshold.

Run it with `python -m scripts.measure_misses` whenever the alignment or the decision changes.
"""

import json

import numpy as np

from benchmarks.faces import lfw_held_out
from benchmarks.populations import People, asking, missed
from facesim.matching.policy import Policy
from facesim.matching.thresholds import gallery_rate
from tests.support.made_up import SFACE

_COSINES = [round(cosine, 3) for cosine in np.arange(0.2, 1.001, 0.025).tolist()]
# Each gallery size, with how many such galleries are drawn.
_DRAWS = {1: 1500, 3: 600, 10: 200, 100: 20, 1000: 2}


def _missed_by_rate(people: People, cosine: float, size: int) -> float:
    # In a large gallery, a low threshold accepts nearly every stranger. No rate above one half is worth measuring.
    rate = min(gallery_rate(SFACE.curve.rate_at(cosine), size), 0.5)
    return missed(asking(rate), people, size, _DRAWS[size])[0]


def main() -> None:
    people = list(lfw_held_out().values())
    table = {
        "measured_on": "public photos of adults (LFW), with one enrolled photo each",
        "cosines": _COSINES,
        "fixed": [round(missed(Policy.fixed(cosine), people, 100, _DRAWS[100])[0], 4) for cosine in _COSINES],
        "gallery_sizes": list(_DRAWS),
        "by_rate": [[round(_missed_by_rate(people, cosine, size), 4) for cosine in _COSINES] for size in _DRAWS],
    }
    SFACE.misses.write_text(json.dumps(table) + "\n")


if __name__ == "__main__":
    main()
