"""Keeping the photo of a visit that the desk confirmed."""

from dataclasses import dataclass, replace

from facesim.database.transaction import Transaction
from facesim.errors import ConflictError, NoPhotoError
from facesim.frontdesk import visits
from facesim.frontdesk.visit import Visit
from facesim.gallery import people, samples
from facesim.gallery.enrollees import Enrollee
from facesim.gallery.sample import Sample
from facesim.person import Person


@dataclass(frozen=True, kw_only=True)
class ConfirmedEnrollee(Enrollee):
    """The person of a visit that the desk confirmed. Their photo is erased if that visit turns out to be wrong."""

    visit: Visit

    def find(self, transaction: Transaction) -> Person:
        if visits.get(transaction, self.visit.visit_id).id != self.visit.id:
            raise ConflictError("That visit has been given to somebody else meanwhile.")
        person = people.get(transaction, self.visit.id)
        people.check_consent(person)
        if not person.photos:
            raise NoPhotoError(f"{person.name!r} has no photo to check this one against. Enroll them instead.")
        return person

    def store(
        self, transaction: Transaction, person: Person | None, faces: list[Sample], *, is_forced: bool = False
    ) -> Person:
        for face in faces:
            confirmed = replace(face, origin="confirmed", added=self.visit.time, content_hash=None)
            samples.add(transaction, self.visit.id, confirmed, self.visit.visit_id)
        return people.get(transaction, self.visit.id)
