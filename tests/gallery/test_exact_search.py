"""In a search for a person, an exact external id or name comes first."""

import pytest


@pytest.fixture
def gallery(store):
    for number in range(8):
        store.gallery.add(f"Anna Lee {number}", external_id=f"B-20{number}")
    store.gallery.add("Zoe", external_id="20")
    store.gallery.add("Yan", external_id="B-20")
    store.gallery.add("Lée")
    return store.gallery


@pytest.mark.parametrize(("search", "first"), [("20", "Zoe"), (" b-20 ", "Yan"), ("LEE", "Lée")])
def test_an_exact_match_comes_first_and_each_page_goes_on_from_the_last(gallery, search, first):
    found = gallery.people(search)
    assert (found[0].name, len(set(found)), len(found)) == (first, gallery.count(search), gallery.count(search))
    for size in (1, 4):
        pages = [gallery.people(search, offset=start, limit=size) for start in range(0, 12, size)]
        assert [person for page in pages for person in page] == found
    assert gallery.people(search, expired=True) == []
