"""One app for the tests that need no option of its own. Each gets an emptied gallery and a new browser."""

import pytest

from facesim import Recognizer
from facesim.database import schema
from facesim.settings import Settings
from tests.support.browser import browsing
from tests.support.inside import database_of
from tests.support.running import running_app


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    place = tmp_path_factory.mktemp("served")
    with running_app(place) as app, Recognizer(place, pack="sface") as recognizer:
        yield app, recognizer


@pytest.fixture
def recognizer(served):
    gallery = served[1].gallery
    gallery.remove(*(person.id for person in gallery.people()))
    for name in served[1].cameras.names():
        served[1].cameras.remove(name)
    gallery.configure(**vars(Settings()))
    with database_of(served[1]).writing() as transaction:
        for table in (schema.erased_photos, schema.erased_people, schema.past_hours, schema.marks):
            transaction.execute(table.delete())
    return served[1]


@pytest.fixture
def app(served, recognizer):
    return served[0]


@pytest.fixture
def page(app):
    with browsing(base_url=app.url, timezone_id="Asia/Tokyo") as page:
        yield page


@pytest.fixture
def two(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.enroll("Bob", photos.bob)
    return recognizer.gallery
