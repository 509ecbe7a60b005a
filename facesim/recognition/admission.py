"""Deciding whether an identified person may pass. Photos, verifications and video all use these rules."""

import shlex
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from facesim.access_policy import AccessPolicy
from facesim.errors import ConflictError, ModelError
from facesim.matching.decision import Outcome
from facesim.packs.catalog import LIVENESS
from facesim.person import Person, has_expired, name_key
from facesim.recognition.context import Context
from facesim.recognition.results import Face
from facesim.roles import Caller

if TYPE_CHECKING:
    from facesim.vision.liveness import LivenessCheck


def admit(access_policy: AccessPolicy, person: Person, day: date | None = None) -> Outcome:
    """Return `named` if the person may pass, or else the first refusal that applies.

    A policy with no allowed groups lets every group pass.
    """
    if has_expired(person.expiry, day):
        return "expired"
    if not _is_in_an_allowed_group(access_policy, person):
        return "not_allowed"
    return "named"


def _is_in_an_allowed_group(policy: AccessPolicy, person: Person) -> bool:
    allowed = {name_key(group) for group in policy.allowed}
    return not allowed or any(name_key(group) in allowed for group in person.groups)


def require_admission(access_policy: AccessPolicy, person: Person, day: date | None = None) -> None:
    """Raise a `ConflictError` that says why, unless the person may pass."""
    outcome = admit(access_policy, person, day)
    if outcome == "expired":
        raise ConflictError(f"{person.name!r} expired on {person.expiry}, and may not pass until they are renewed.")
    if outcome != "named":
        raise ConflictError(f"{person.name!r} may not pass at the camera {access_policy.camera!r}.")


def access_policy_of(context: Context, camera: str | None) -> AccessPolicy:
    """Return the policy of the named camera or of the caller's own camera. With neither, nothing is restricted."""
    if camera is None and not context.caller.has_access_policy:
        return AccessPolicy()
    return context.find_access_policy(context.store, camera)


def access_policy_for_a_call(context: Context, camera: str | None, liveness: bool) -> AccessPolicy:
    """Return the camera's policy, with the liveness check turned on if the call asks for it.

    The liveness model is loaded here, so that a missing model is an error even for a photo without a face.
    """
    access_policy = access_policy_of(context, camera)
    if access_policy.liveness:
        liveness_check(context, access_policy)
    elif liveness:
        context.models.liveness()
    return replace(access_policy, liveness=access_policy.liveness or liveness)


def liveness_check(context: Context, access_policy: AccessPolicy, *, download: bool = True) -> "LivenessCheck":
    """Load the liveness check that a policy requires. If its model is missing, the error gives both remedies."""
    try:
        return context.models.liveness(download=download)
    except ModelError as error:
        raise ModelError(without_liveness_model(access_policy.camera)) from error


def without_liveness_model(camera: str | None) -> str:
    """Return the message for a camera that requires a live face while the liveness model is missing."""
    command = f"camera edit {shlex.quote(camera)}" if camera else "gallery settings"
    return (
        f"Nobody is let in, logged or sent here: that takes a live face, and the liveness model, {LIVENESS.name}, is "
        "missing. Add it on the Cameras page or with `facesim models fetch liveness`, or turn the check off with "
        f"`facesim {command} --no-liveness`."
    )


def redacted_for(caller: Caller, faces: list[Face]) -> list[Face]:
    """Remove what the caller may not learn about the faces.

    A key at a door gets no candidates, and a kiosk key is not even told who an uncertain face may be.
    """
    if not caller.has_access_policy:
        return faces
    redacted = []
    for face in faces:
        hides_person = caller.role == "kiosk" and face.outcome == "uncertain"
        redacted.append(replace(face, candidates=[], person=None if hides_person else face.person))
    return redacted
