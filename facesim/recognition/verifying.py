"""Whether two faces are one person: two photos, a selfie and a document, or a photo and an enrolled person."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from facesim.arrays import Floats
from facesim.errors import PhotoError
from facesim.gallery.sample import Sample
from facesim.idle_cores import spread
from facesim.images.photos import load_photo, path_of
from facesim.matching.comparisons import Liveness, Traits
from facesim.matching.decision import match
from facesim.matching.pairs import Side, size_that_counts, verdict_on
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import row_scores
from facesim.person import Who
from facesim.reasons import Reason
from facesim.recognition.admission import access_policy_for_a_call, require_admission
from facesim.recognition.context import Context
from facesim.recognition.portraits import Probe, main_portrait, resolved
from facesim.recognition.results import OtherFace, Portrait
from facesim.recognition.verification import PhotoReport, Verification
from facesim.vision.copies import is_a_copy, lowest_score_of_a_copy, thumbnail_of_crop
from facesim.vision.pipeline import Pipeline

_MAX_COMPARED = 3


@dataclass(frozen=True)
class _Request:
    """One of two photos, before it is examined."""

    title: str
    probe: Probe
    must_be_live: bool
    must_show_one_person: bool = False


@dataclass(frozen=True)
class _Photo:
    """One photo of a verification, and what is asked of it."""

    portrait: Portrait
    must_be_live: bool
    must_show_one_person: bool

    @property
    def other_faces(self) -> list[OtherFace]:
        min_size = size_that_counts(must_show_one_person=self.must_show_one_person)
        return [face for face in self.portrait.other_faces if self.portrait.size_of(face.box) > min_size]

    @property
    def side(self) -> Side:
        return Side(
            vector=self.portrait.vector,
            other_faces=[face.vector for face in self.other_faces],
            flaw=self.portrait.flaw,
            liveness=self.portrait.liveness if self.must_be_live else None,
            must_show_one_person=self.must_show_one_person,
        )

    def report(self, reason: Reason | None, other_people: list[int]) -> PhotoReport:
        liveness = self.side.liveness
        return PhotoReport(
            box=self.portrait.box,
            faces=self.portrait.faces,
            quality=self.portrait.quality if self.portrait.crop.size else None,
            problem=self.portrait.problem,
            live=liveness.live if liveness else None,
            liveness_score=liveness.score if liveness else None,
            reason=reason,
            other_boxes=[self.other_faces[index].box for index in other_people],
        )


def verify(context: Context, a: Probe, b: Probe, liveness: bool, rule: Rule, camera: str | None) -> Verification:
    access_policy = access_policy_for_a_call(context, camera, liveness)

    def work(pipeline: Pipeline) -> Verification:
        policy = _policy(context, pipeline, rule)
        first = _Request("First photo", a, access_policy.liveness)
        second = _Request("Second photo", b, access_policy.liveness)
        return _verification_of_two(policy, *_both_examined(context, pipeline, first, second))

    return context.models.run(work)


def verify_document(
    context: Context, selfie: Probe, document: Probe, liveness: bool, rule: Rule, camera: str | None
) -> Verification:
    access_policy = access_policy_for_a_call(context, camera, liveness)

    def work(pipeline: Pipeline) -> Verification:
        policy = _policy(context, pipeline, rule)
        first = _Request("Selfie", selfie, access_policy.liveness, must_show_one_person=True)
        second = _Request("Document", document, must_be_live=False, must_show_one_person=True)
        return _verification_of_two(policy, *_both_examined(context, pipeline, first, second))

    return context.models.run(work)


def verify_person(
    context: Context, who: Who, photo: Probe, liveness: bool, rule: Rule, camera: str | None
) -> Verification:
    from facesim.gallery.references import enrolled

    access_policy = access_policy_for_a_call(context, camera, liveness)

    def work(pipeline: Pipeline) -> Verification:
        person, reference, on_file, settings = enrolled(context.store, who, pipeline.pack)
        policy = context.policy(pipeline.pack, settings, rule)
        # A refusal comes first, so that a bad photo cannot hide the real reason.
        require_admission(access_policy, person)
        probe = _examined(context, pipeline, photo, must_be_live=access_policy.liveness)
        vector = probe.portrait.vector
        score = reference.score(vector, pipeline.pack.scale)
        result = _verification(policy, score, [probe], Side(reference.template), reference.traits(policy))
        same_picture = copies_one_of(on_file, vector, thumbnail_of_crop(probe.portrait.crop), policy)
        return replace(result, same_picture=same_picture)

    return context.models.run(work)


def copies_one_of(on_file: Sequence[Sample], vector: Floats, thumbnail: bytes | None, policy: Policy) -> bool:
    """Return whether a face is a copy of one of the person's stored photos.

    Only photos that a human enrolled count, because a photo learned from a camera may well look like its next frame.
    """
    enrolled = [sample for sample in on_file if sample.origin == "enrolled"]
    scored = [(float(sample.vector @ vector), sample.crop) for sample in enrolled if sample.crop]
    lowest = lowest_score_of_a_copy(policy.threshold(1).cosine)
    candidates = [(score, crop) for score, crop in scored if score >= lowest]
    closest = sorted(candidates, reverse=True)[:_MAX_COMPARED]
    stored = ((score, thumbnail_of_crop(load_photo(crop).pixels)) for score, crop in closest)
    return any(is_a_copy(stored_thumbnail, thumbnail, score, policy.reach) for score, stored_thumbnail in stored)


def _policy(context: Context, pipeline: Pipeline, rule: Rule) -> Policy:
    return context.policy(pipeline.pack, context.store.settings(pipeline.pack), rule)


@contextmanager
def _errors_titled(title: str, photo: Probe) -> Iterator[None]:
    """Say which of two photos an error is about. A file's path is in the message already."""
    try:
        yield
    except PhotoError as error:
        if path_of(photo) is None:
            error.args = (f"{title}: {error}",)
        raise


def _both_examined(context: Context, pipeline: Pipeline, first: _Request, second: _Request) -> list[_Photo]:
    def examine(request: _Request) -> _Photo:
        with _errors_titled(request.title, request.probe):
            return _examined(
                context,
                pipeline,
                request.probe,
                must_be_live=request.must_be_live,
                must_show_one_person=request.must_show_one_person,
            )

    if first.probe is second.probe:
        # Two threads must not read one open file.
        return [examine(first), examine(second)]
    return spread(examine, [first, second])


def _examined(
    context: Context, pipeline: Pipeline, probe: Probe, *, must_be_live: bool, must_show_one_person: bool = False
) -> _Photo:
    given = resolved(probe, pipeline, liveness=must_be_live)
    if not isinstance(given, Portrait):
        given = main_portrait(context, pipeline, given, liveness=must_be_live, every_face=must_show_one_person)
    return _Photo(given, must_be_live, must_show_one_person)


def _verification_of_two(policy: Policy, first: _Photo, second: _Photo) -> Verification:
    score = float(row_scores(first.portrait.vector, second.portrait.vector))
    result = _verification(policy, score, [first, second], second.side, second.portrait.traits(policy))
    if score < lowest_score_of_a_copy(policy.threshold(1).cosine):
        return result
    first_thumbnail = thumbnail_of_crop(first.portrait.crop)
    second_thumbnail = thumbnail_of_crop(second.portrait.crop)
    same_picture = is_a_copy(first_thumbnail, second_thumbnail, score, policy.reach)
    return replace(result, same_picture=same_picture)


def _verification(
    policy: Policy, score: float, photos: list[_Photo], reference: Side, reference_traits: Traits
) -> Verification:
    """Decide on the first photo. Its `reference` is the second photo or, if there is none, an enrolled person."""
    probe = photos[0]
    decision = match(policy, score, probe.portrait.traits(policy), reference_traits, None)[0]
    verdict = verdict_on(policy, decision, probe.side, reference)
    checks = [photo.side.liveness for photo in photos if photo.side.liveness]
    # Against an enrolled person there is one photo, so the verdict may have more sides than there are photos.
    sides = zip(photos, verdict.reasons_by_side, verdict.other_people, strict=False)
    reports = [photo.report(reason, other_people) for photo, reason, other_people in sides]
    return Verification(
        match=verdict.reason is None,
        score=decision.score,
        threshold=decision.threshold,
        portraits=tuple(photo.portrait for photo in photos),
        liveness_checked=bool(checks),
        live=_are_all_live(checks),
        warnings=[doubt.message for doubt in verdict.doubts],
        reason=verdict.reason,
        score_fmr=decision.score_fmr,
        photos=reports,
        doubts=verdict.doubts,
        explanation=decision.explanation,
    )


def _are_all_live(checks: list[Liveness]) -> bool | None:
    """Combine liveness checks. Return None if there are none, or if one was undecided and none found a spoof."""
    found = {check.live for check in checks}
    if False in found:
        return False
    return True if found == {True} else None
