"""When an enrolled person will often be missed, and which photos would help."""

from collections.abc import Sequence

import numpy as np

from facesim.evaluation.labelled import Labelled
from facesim.frontdesk.misses import TrackRecord
from facesim.gallery.filters import is_poor
from facesim.gallery.sample import Sample
from facesim.matching.comparisons import COHORT_SIZE, Cohort
from facesim.matching.decision import match
from facesim.matching.diversity import cosine_loss
from facesim.matching.thresholds import Rule
from facesim.person import Person
from facesim.recognition.context import Context

# One person's photos from different days have a mean cosine near 0.7, and frames of one moment above 0.9.
_NEAR_COPIES = 0.9
# On LFW, a threshold that is higher by this much misses two to three times as many photos.
_NOTICEABLY_STRICTER = 0.06
_OFTEN = 1 / 3
_PROVEN_BY_VISITS = 3


def advice_for(context: Context, person: Person, photos: Sequence[Sample], record: TrackRecord) -> list[str]:
    """Return advice on getting this person recognised. Evidence from the log outranks what the photos suggest."""
    if person.declined:
        return [f"A roster said on {person.declined} that this person does not agree, so they are not recognised."]
    if person.withdrawn:
        return [f"This person withdrew their consent on {person.withdrawn}, so they are checked in by hand."]
    if not photos:
        return ["This person has no photo, so no camera can recognise them. Add one, or check them in by hand."]
    if record.is_often_by_hand and record.last_by_hand:
        missed = f"This person was checked in by hand on {record.by_hand} of their last {record.latest_visits} visits."
        if record.last_recognised and record.last_recognised > record.last_by_hand:
            return [f"{missed} A camera has recognised them since."]
        if len(photos) > 1 and photos[-1].added >= record.last_by_hand:
            return [f"{missed} They have a new photo since, and their next visits will show whether it helps."]
        remedy = "A photo from the door helps most: keep one when the desk confirms them, or take one there."
        advice = [f"{missed} {remedy}"]
        if quality_advice := _on_quality(context, photos):
            advice.append(quality_advice)
        return advice
    if record.latest_visits - record.by_hand >= _PROVEN_BY_VISITS:
        return []
    advice = [text for text in (_on_quality(context, photos), _on_misses(context, photos)) if text]
    if advice:
        return advice
    variety_advice = _on_variety(photos, context.models.pack.policy(Rule()).reach)
    return [variety_advice] if variety_advice else []


def _on_misses(context: Context, photos: Sequence[Sample]) -> str | None:
    """Warn of likely misses, found by matching each of the person's photos as if it were a new probe."""
    pack = context.models.pack
    labelled = Labelled(np.array([photo.vector for photo in photos]), np.zeros(len(photos), np.int64))
    found = context.store.search(pack, list(labelled.templates), 1 + COHORT_SIZE)
    policy = context.policy(pack, found.settings, Rule())

    neighbours = found.current[0].neighbours
    impostor_scores = [neighbour.score for neighbour in neighbours if neighbour.person.id != photos[0].person_id]
    impostor_scores = impostor_scores[:COHORT_SIZE]
    gallery_size = max(found.people, len(impostor_scores) + 1)
    cohort_scores = np.tile(np.array(impostor_scores, np.float32), (len(photos), 1))
    cohort = Cohort(cohort_scores, gallery_size, found.people, np.nan)

    probe_traits = policy.traits_of_bare(labelled.vectors)
    template_traits = policy.traits_of_bare(labelled.templates[0])
    decisions = match(policy, labelled.genuine_scores(), probe_traits, template_traits, cohort)
    needed = float(decisions.thresholds.mean())
    usual = policy.threshold(found.people).cosine
    missed = int((~decisions.matches).sum()) if len(photos) > 1 else 0
    is_often_missed = missed >= _OFTEN * len(photos)
    if needed - usual >= policy.scale * _NOTICEABLY_STRICTER and (len(photos) < 3 or is_often_missed):
        return (
            f"This person may often be missed. The model finds many faces like theirs, so they need a score of about "
            f"{needed:.2f} instead of {usual:.2f}. Three or more recent photos, from the camera that will see "
            "them, help most."
        )
    if is_often_missed:
        return (
            f"This person may often be missed: {missed} of their {len(photos)} photos would not be recognised from the "
            "others. Remove any that is old or shows somebody else, and add recent ones."
        )
    return None


def _on_quality(context: Context, photos: Sequence[Sample]) -> str | None:
    model = context.models.pack.impostor_model
    if all(photo.quality is not None and is_poor(photo.quality, photo.norm, model) for photo in photos):
        return (
            "Every photo is poor, so this person will often be missed. Add a sharp, well lit one that shows the eyes."
        )
    return None


def _on_variety(photos: Sequence[Sample], reach: float) -> str | None:
    count = len(photos)
    if count == 1:
        return "One photo works. Two or three more, from other days, make a miss less likely."
    between_different_photos = (count * cosine_loss([photo.vector for photo in photos]) - 1) / (count - 1)
    if between_different_photos > 1 - reach * (1 - _NEAR_COPIES):
        return (
            "These photos are near copies, so they help no more than one. Add one from another day or in other "
            "light, with the head slightly turned, or with glasses on or off."
        )
    return None
