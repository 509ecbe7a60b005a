import base64
import io
import json
import zipfile
from datetime import date

import numpy as np
import pytest

from facesim import ConflictError, InvalidInputError, Recognizer
from tests.support.made_up import SFACE, contents, npz, portrait, search, units


@pytest.fixture
def original(recognizer):
    recognizer.enroll("Zoë", portrait(1), external_id="007", note="a\nb", consent=date(2026, 1, 2))
    recognizer.enroll("Zoë", portrait(2), force=True)
    recognizer.enroll("=1+1", portrait(3), expiry=date(2020, 1, 1))
    recognizer.gallery.configure(fmr=0.01, log=True, calibration=SFACE.curve.shifted(0.1))
    return recognizer


def exported(recognizer, who=None):
    recognizer.gallery.export_file(file := io.BytesIO(), who)
    return file


def rewritten(archive, change):
    with zipfile.ZipFile(archive) as source:
        members = change({name: source.read(name) for name in source.namelist()})
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target:
        for name, content in members.items():
            target.writestr(name, content)
    return file


def people_and_photos(members):
    return [line for line in members["records.jsonl"].splitlines() if json.loads(line)["type"] in ("person", "sample")]


def with_last_vector(vector):
    def change(members):
        *lines, last = people_and_photos(members)
        record = json.loads(last) | {"vector": base64.urlsafe_b64encode(np.float32(vector).tobytes()).decode()}
        return members | {"records.jsonl": b"\n".join([*lines, json.dumps(record).encode()])}

    return change


def test_a_gallery_moves_whole_to_either_database_and_back(original, store):
    store.gallery.import_file(exported(original))
    back = Recognizer()
    back.gallery.import_file(exported(store))
    assert contents(original.gallery) == contents(store.gallery) == contents(back.gallery)
    assert search(store, units(1)[0]) == search(original, units(1)[0])
    assert store.threshold() == original.threshold()


def test_one_persons_archive_holds_nobody_else(original):
    assert b"=1+1" in exported(original).getvalue()
    assert b"=1+1" not in exported(original, "zoë").getvalue()


def test_conflicts_are_reported_before_anything_changes(original, store):
    store.enroll("ZOË", portrait(9))
    before = contents(store.gallery)
    with pytest.raises(ConflictError, match="Zoë"):
        store.gallery.import_file(exported(original))
    assert contents(store.gallery) == before
    for on_conflict, photos in (("skip", 1), ("merge", 3), ("merge", 3)):
        store.gallery.import_file(exported(original), on_conflict=on_conflict)
        assert (store.gallery.count(), store.gallery.person("Zoë").photos) == (2, photos)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_last_vector([np.nan] * 128), "NaN"),
        (with_last_vector([1, 0]), "128 numbers"),
        (lambda members: members | {"../outside": b""}, "nothing else"),
        (lambda members: members | {"records.jsonl": bytes(101 * 10**6)}, "inflates"),
        (lambda members: members | {"records.jsonl": b"\n".join(people_and_photos(members)[:-2])}, "should hold"),
        (lambda members: members | {"manifest.json": b'{"version": 99}'}, "newer facesim"),
    ],
)
def test_a_bad_archive_leaves_the_gallery_as_it_was(original, store, change, cause):
    before = contents(store.gallery)
    with pytest.raises(InvalidInputError, match=cause):
        store.gallery.import_file(rewritten(exported(original), change))
    assert contents(store.gallery) == before


def test_an_archive_that_is_cut_off_or_has_a_byte_changed_is_refused_or_unharmed(original):
    whole, empty = exported(original).getvalue(), Recognizer()
    with pytest.raises(InvalidInputError, match="cut off"):
        empty.gallery.import_file(io.BytesIO(whole[:-40]))
    for place in [*range(0, len(whole), 997), *range(len(whole) - 150, len(whole), 3)]:
        try:
            empty.gallery.import_file(io.BytesIO(whole[:place] + bytes([whole[place] ^ 0x21]) + whole[place + 1 :]))
        except InvalidInputError:
            assert empty.gallery.count() == 0
        else:
            assert contents(empty.gallery) == contents(original.gallery)
            empty = Recognizer()


def test_bare_vectors_are_normalised_and_grouped_by_name(store):
    store.gallery.import_file(npz(["Ada", "Bob", "ada"], units(3) * 5))
    assert [(person.name, person.photos) for person in store.gallery.people()] == [("Ada", 2), ("Bob", 1)]
    assert search(store, units(3)[1])[0].score == pytest.approx(1)


@pytest.mark.parametrize(
    ("names", "vectors", "cause"),
    [
        (["a", "b"], units(2) * [[1], [0]], "'b' is all zeros"),
        (["a", "b"], units(2)[:, :64], "128 numbers"),
        (["a", ""], units(2), "name is empty"),
        (np.array(["a", "b"], object), units(2), "pickled"),
    ],
)
def test_bad_vectors_are_refused_whole(store, names, vectors, cause):
    with pytest.raises(InvalidInputError, match=cause):
        store.gallery.import_file(npz(names, vectors))
    assert store.gallery.count() == 0


def test_bare_vectors_need_their_pack(recognizer):
    with pytest.raises(InvalidInputError, match="--pack"):
        recognizer.gallery.import_file(npz(["a"], units(1)))
