"""Reading the data for a verification against an enrolled person."""

from facesim.gallery import people, samples
from facesim.gallery.sample import Reference, Sample
from facesim.gallery.store import NamedEmbedder, Store
from facesim.person import Person, Who
from facesim.settings import Settings


def enrolled(store: Store, who: Who, pack: NamedEmbedder) -> tuple[Person, Reference, list[Sample], Settings]:
    """Return the person, their reference, their photos and the settings, all from one snapshot."""
    with store.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        person = people.get(transaction, who)
        reference = people.templates(transaction, person)
        reference = samples.with_clarity(transaction, person.id, reference)
        photos = samples.of_person(transaction, person.id, None)
        return person, reference, photos, transaction.settings
