"""What a verification against an enrolled person reads."""

from facesim.gallery import people, samples
from facesim.gallery.sample import Reference, Sample
from facesim.gallery.store import NamedEmbedder, Store
from facesim.person import Person, Who
from facesim.settings import Settings


def enrolled(store: Store, who: Who, pack: NamedEmbedder) -> tuple[Person, Reference, list[Sample], Settings]:
    """What a verification needs, all as of one moment."""
    with store.reading() as transaction:
        transaction.check_embedder(pack.name, pack.embedder_id)
        person = people.get(transaction, who)
        return (
            person,
            samples.with_clarity(transaction, person.id, people.templates(transaction, person)),
            samples.of_person(transaction, person.id, None),
            transaction.settings,
        )
