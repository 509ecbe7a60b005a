"""Finding the people with poor photos, old photos or no consent."""

from datetime import UTC, date, datetime, timedelta

import cv2
import pytest

from facesim import InvalidInputError
from facesim.database import schema
from tests.support import assets
from tests.support.made_up import at_cosine, fill, portrait, units
from tests.support.running import facesim, running_app


def listed(gallery, only):
    names = [person.name for person in gallery.people(only=only)]
    assert gallery.count(only=only) == len(names)
    return names


def weak(gallery):
    return sorted(finding.people[0].name for finding in gallery.audit() if finding.kind == "weak")


def test_the_audit_the_filter_and_the_advice_agree_on_poor_photos(store):
    fill(store, 1, seed=99)
    store.gallery.add("No photo")
    store.enroll("Small", portrait(1, quality=0.45, norm=12.5))
    store.enroll("Soft", portrait(2, quality=0.7, norm=10))
    store.enroll("Fair", portrait(3, quality=0.7, norm=12.5))
    store.enroll("Sharp", portrait(4, quality=1, norm=10))
    store.enroll("Mixed", portrait(5, quality=0.4))
    store.enroll("Mixed", portrait(6, at_cosine(units(1, 5)[0], 0.8), quality=1))
    gallery = store.gallery
    assert weak(gallery) == ["Small", "Soft"]
    assert listed(gallery, "poor_photos") == ["Small", "Soft"]
    advised = [person.name for person in gallery.people() if "is poor" in " ".join(gallery.advice(person.id))]
    assert advised == ["Small", "Soft"]


def test_photos_are_old_if_the_newest_was_added_over_three_years_ago(store):
    store.gallery.add("No photo")
    for seed, (name, days) in enumerate([("Old", 1100), ("Recent", 1090), ("Renewed", 2000)]):
        person_id = store.enroll(name, portrait(seed)).id
        with store._context.store.writing() as transaction:
            theirs = schema.samples.update().where(schema.samples.c.person_id == person_id)
            transaction.execute(theirs.values(added=datetime.now(UTC) - timedelta(days=days)))
    store.enroll("Renewed", portrait(9, at_cosine(units(1, 2)[0], 0.8)))
    assert listed(store.gallery, "old_photos") == ["Old"]


def test_consent_is_lacking_if_it_was_never_recorded_or_was_withdrawn(store):
    store.enroll("Agreed", portrait(1), consent=date(2024, 1, 1))
    store.enroll("Unasked", portrait(2))
    store.enroll("Withdrew", portrait(3), consent=date(2024, 1, 1))
    store.gallery.withdraw("Withdrew")
    assert listed(store.gallery, "no_consent") == ["Unasked", "Withdrew"]


def test_an_unknown_filter_is_refused_with_the_names_of_all(recognizer):
    with pytest.raises(InvalidInputError, match=r"without_face.*no_consent, not to 'poor'"):
        recognizer.gallery.people(only="poor")


@pytest.mark.slow
def test_the_command_and_the_api_have_the_filters(recognizer, folder):
    recognizer.enroll("Small", portrait(1, quality=0.45), consent=date(2024, 1, 1))
    recognizer.enroll("Unasked", portrait(2))
    with running_app(folder) as app:
        for only, names in {"poor_photos": ["Small"], "old_photos": [], "no_consent": ["Unasked"]}.items():
            lines = facesim("gallery", "list", "--only", only, "--json", "--gallery", folder).lines
            assert [line["name"] for line in lines] == names
            people = app.http.get("/api/v1/people", params={"only": only}).json()["people"]
            assert [person["name"] for person in people] == names


@pytest.mark.shared
@pytest.mark.slow
def test_small_blurred_photos_are_flagged_and_ordinary_ones_are_not(recognizer):
    def spoiled(path):
        head = cv2.imread(str(path))[60:200, 55:195]
        return cv2.GaussianBlur(cv2.resize(head, (60, 60), interpolation=cv2.INTER_AREA), (0, 0), 0.7)

    files = [min(folder.iterdir()) for folder in sorted(assets.LFW.iterdir())[:80]]
    blurred = {result.name for result in recognizer.enroll_many((f.stem, spoiled(f)) for f in files[:40]) if result}
    ordinary = {result.name for result in recognizer.enroll_many((f.stem, f) for f in files[40:]) if result}
    flagged = set(weak(recognizer.gallery))
    assert len(blurred) >= 20
    assert len(flagged & blurred) >= 0.9 * len(blurred)
    assert len(flagged & ordinary) <= 0.1 * len(ordinary)
