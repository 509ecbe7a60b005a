"""Who may pass. Photos, verifications and video all ask here, once a face has been identified."""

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


def admit(door: AccessPolicy, person: Person, day: date | None = None) -> Outcome:
    """The first rule that applies refuses them. With no allowed groups, a camera lets everybody pass."""
    if has_expired(person.expiry, day):
        return "expired"
    if not _is_in_an_allowed_group(door, person):
        return "not_allowed"
    return "named"


def _is_in_an_allowed_group(policy: AccessPolicy, person: Person) -> bool:
    allowed = {name_key(group) for group in policy.allowed}
    return not allowed or any(name_key(group) in allowed for group in person.groups)


def require_admission(door: AccessPolicy, person: Person, day: date | None = None) -> None:
    if (outcome := admit(door, person, day)) == "expired":
        raise ConflictError(f"{person.name!r} expired on {person.expiry}, and may not pass until they are renewed.")
    if outcome != "named":
        raise ConflictError(f"{person.name!r} may not pass at the camera {door.camera!r}.")


def access_policy_of(context: Context, camera: str | None) -> AccessPolicy:
    """The rules of the camera that is named or that the caller is tied to, or none."""
    if camera is None and not context.caller.is_at_a_door:
        return AccessPolicy()
    return context.find_access_policy(context.store, camera)


def access_policy_for_a_call(context: Context, camera: str | None, liveness: bool) -> AccessPolicy:
    """The door, with the check if the call asks for it. A missing model is an error even without a face."""
    door = access_policy_of(context, camera)
    if door.liveness:
        liveness_check(context, door)
    elif liveness:
        context.models.liveness()
    return replace(door, liveness=door.liveness or liveness)


def liveness_check(context: Context, door: AccessPolicy, *, download: bool = True) -> "LivenessCheck":
    """The check that a door asks for. If the model is missing, the error gives both ways out."""
    try:
        return context.models.liveness(download=download)
    except ModelError as error:
        raise ModelError(without_liveness_model(door.camera)) from error


def without_liveness_model(camera: str | None) -> str:
    command = f"camera edit {shlex.quote(camera)}" if camera else "gallery settings"
    return (
        f"Nobody is let in, logged or sent here: that takes a live face, and the liveness model, {LIVENESS.name}, is "
        "missing. Add it on the Cameras page or with `facesim models fetch liveness`, or turn the check off with "
        f"`facesim {command} --no-liveness`."
    )


def as_told_to(caller: Caller, faces: list[Face]) -> list[Face]:
    """A key at a door is not told whom a face resembles, and a kiosk not even who an uncertain face may be."""
    if not caller.is_at_a_door:
        return faces
    is_a_kiosk = caller.role == "kiosk"
    return [
        replace(face, candidates=[], person=None if is_a_kiosk and face.outcome == "uncertain" else face.person)
        for face in faces
    ]
