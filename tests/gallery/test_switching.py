import pytest

from facesim import ConflictError, Recognizer
from tests.support.assets import SECOND_PACK
from tests.support.made_up import SFACE, contents, npz, units


@pytest.fixture
def running(place, photos):
    with Recognizer(place) as recognizer:
        recognizer.enroll("Ada", photos.ada)
        recognizer.enroll("Bob", photos.bob)
        yield recognizer


def test_a_switch_and_back_recognises_the_same_people_in_a_running_recognizer(place, running, photos):
    running.gallery.configure(calibration=SFACE.curve.shifted(0.05))
    first = running.identify(photos.ada2)[0].score
    for pack in (SECOND_PACK, "sface"):
        with Recognizer(place) as other:
            other.gallery.use_pack(pack)
        assert [running.identify(photo)[0].name for photo in (photos.ada2, photos.bob2)] == ["Ada", "Bob"]
        assert (running.pack, running.gallery.settings.calibration, running.gallery.check()) == (pack, None, [])
    assert running.identify(photos.ada2)[0].score == pytest.approx(first)


def test_the_old_gallery_serves_and_takes_newcomers_until_the_switch_ends(place, running, photos):
    def meanwhile(done, total):
        assert running.identify(photos.ada2)[0].name == "Ada"
        running.enroll("Cyd", photos.cyd)

    with Recognizer(place) as other:
        other.gallery.use_pack(SECOND_PACK, meanwhile)
    assert running.identify(photos.cyd2)[0].name == "Cyd"


def test_people_without_crops_stop_the_switch(store):
    store.gallery.import_file(npz(["Bare"], units(1)))
    before = contents(store.gallery)
    with pytest.raises(ConflictError, match="'Bare'"):
        store.gallery.use_pack(SECOND_PACK)
    assert contents(store.gallery) == before
