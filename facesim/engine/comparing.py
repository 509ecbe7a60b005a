"""From the search for a face to what `decide` needs, for still photos and live frames alike."""

from dataclasses import replace

from facesim.engine import Engine
from facesim.gallery.search.searcher import SearchResult
from facesim.matching.comparisons import Comparisons
from facesim.matching.policy import Policy
from facesim.vision.faces import EmbeddedFace
from facesim.vision.photos import Photo


def with_closest_person(
    engine: Engine, policy: Policy, found: SearchResult, row: int, face: EmbeddedFace, liveness_in: Photo | None
) -> Comparisons:
    """Compare the face that was searched for as `row`. Its liveness is checked if its photo is given."""
    # Judging a crop takes time, and the verdict counts only against a person whose photos are obscured too.
    obscured = found.closest_is_obscured(row) and face.quality.obscured
    comparison = found.comparison(policy, row, policy.traits(face.vector, face.norm, obscured))
    if liveness_in is None:
        return comparison
    return replace(comparison, liveness_checked=True, live=engine.models.liveness()(liveness_in.pixels, face.detection))
