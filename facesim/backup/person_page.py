"""The page in one person's export, which they can read without facesim."""

import base64
from dataclasses import replace
from datetime import UTC, datetime

import jinja2

from facesim.access import history
from facesim.database.schema import refusals
from facesim.database.transaction import Transaction
from facesim.frontdesk import visits
from facesim.gallery import people, samples
from facesim.gallery.maintenance.screening import is_screened
from facesim.person import DETAILS, shown
from facesim.spans import Span


def page_of(transaction: Transaction, person_id: int) -> str:
    loader = jinja2.PackageLoader("facesim", "backup")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters["base64"] = lambda picture: base64.b64encode(picture).decode()
    templates.filters["time"] = lambda moment: moment.astimezone().isoformat(" ", "minutes")
    person = people.get(transaction, person_id)
    always = Span.of(None, None)
    refused = refusals.select().where(refusals.c.person_id == person_id).order_by(refusals.c.time)
    photos = [
        photo if is_screened(transaction, photo.id) else replace(photo, surroundings=None)
        for photo in samples.of_person(transaction, person_id)
    ]
    return templates.get_template("person.html").render(
        person=person,
        fields={detail.title: shown(getattr(person, field)) for field, detail in DETAILS.items()},
        photos=photos,
        visits=visits.of_person(transaction, person_id, always),
        refusals=transaction.execute(refused).all(),
        history=history.within(transaction, always, person_id, None, None),
        settings=transaction.settings,
        now=datetime.now(UTC),
    )
