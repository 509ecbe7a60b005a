import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image, ImageFilter

import facesim
from facesim import NoFaceError, PoorPhotoError, Recognizer
from tests.support import assets
from tests.support.made_up import portrait, units


def test_the_enrolled_are_named_and_a_stranger_is_not(store, photos):
    store.enroll("Ada", photos.ada, external_id="007")
    store.enroll("Bob", photos.bob)
    [ada], [stranger] = store.identify(photos.ada2), store.identify(photos.cyd)
    assert (ada.name, ada.external_id, [one.name for one in ada.candidates]) == ("Ada", "007", ["Ada", "Bob"])
    assert stranger.name is None
    assert stranger.score < stranger.threshold < ada.score
    assert sorted(filter(None, (face.name for face in store.identify(assets.GROUP_PHOTO)))) == ["Ada", "Bob"]


def test_a_call_overrides_the_recognizer_and_that_overrides_the_gallery(folder, recognizer):
    recognizer.gallery.configure(threshold=0.6)
    assert Recognizer(folder).threshold().cosine == 0.6
    assert Recognizer(folder, threshold=0.7).threshold().cosine == 0.7
    assert Recognizer(folder, threshold=0.7).threshold(fmr=0.01).fmr == 0.01
    assert recognizer.gallery.configure(fmr=0.01).threshold is None


def test_doubtful_photos_are_enrolled_only_by_force(recognizer, photos):
    blurred = Image.open(photos.ada).filter(ImageFilter.GaussianBlur(6))
    for photo, cause in ((assets.GROUP_PHOTO, "none is clearly the main one"), (blurred, "blurred")):
        with pytest.raises(PoorPhotoError, match=cause):
            recognizer.enroll("Ada", photo)
        assert recognizer.enroll("Ada", photo, force=True).status == "enrolled"
    with pytest.raises(NoFaceError):
        recognizer.enroll("Nobody", photos.blank, force=True)
    assert recognizer.gallery.count() == 1


def test_keep_chooses_varied_photos(recognizer, photos):
    copy = Image.open(photos.ada).convert("RGB")
    outcomes = list(recognizer.enroll_many([("Ada", one) for one in (photos.ada, copy, photos.ada2)], keep=2))
    assert sorted(outcome.status for outcome in outcomes) == ["enrolled", "enrolled", "rejected"]
    assert outcomes[2].status == "enrolled"


def test_enrolling_warns_of_a_face_that_is_somebody_elses(recognizer, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.enroll("Bob", photos.bob)
    own, other = recognizer.enroll_many([("ada", photos.ada2), ("Bob", photos.ada2)], force=True, preview=True)
    assert own.warnings == []
    assert "is not the same person as in the enrolled photos of Bob" in other.warnings[0]
    assert other.warnings[1:] == ["This face already belongs to Ada."]


@pytest.mark.parametrize(("spread", "near_copies"), [(0.1, True), (0.7, False)])
def test_near_copies_are_pointed_out(recognizer, spread, near_copies):
    for seed in (1, 2, 3):
        recognizer.enroll("Ada", portrait(seed, units(1)[0] + spread * units(1, seed)[0]))
    assert ("near copies" in "".join(recognizer.gallery.advice("Ada"))) == near_copies


def test_one_recognizer_in_memory_serves_many_threads(photos):
    recognizer = Recognizer()

    def work(number):
        name = ("ada", "bob", "cyd")[number % 3]
        recognizer.enroll(name, getattr(photos, name))
        return recognizer.identify(getattr(photos, f"{name}2"))[0].name == name

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(18)))
    assert [person.photos for person in recognizer.gallery.people()] == [1, 1, 1]


def test_importing_and_verifying_load_nothing_heavy(photos):
    script = (
        "import sys, facesim; assert 'numpy' not in sys.modules;"
        "assert facesim.Recognizer().verify(*sys.argv[1:]).match;"
        "print(*{'streamlit', 'insightface', 'alembic', 'sqlalchemy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, photos.ada, photos.ada2]).strip() == b""


def test_every_export_exists():
    assert all(getattr(facesim, name).__name__ == name for name in facesim.__all__)


@pytest.mark.slow
@pytest.mark.shared
def test_five_orl_photos_a_person_put_the_right_person_first():
    recognizer, people = Recognizer(), sorted(path for path in assets.ORL.iterdir() if path.is_dir())
    enrolled = recognizer.enroll_many((person.name, person / f"{n}.pgm") for person in people for n in range(1, 6))
    assert sum(outcome.status == "enrolled" for outcome in enrolled) >= 198
    probes = [person / f"{n}.pgm" for person in people for n in range(6, 11)]
    firsts = [result.faces[0].candidates[0].name for result in recognizer.identify_many(probes)]
    assert sum(first == probe.parent.name for first, probe in zip(firsts, probes, strict=True)) >= 198


def test_opening_a_gallery_does_not_load_the_backups_format():
    program = "import sys, facesim; facesim.Recognizer().gallery.count(); print('facesim.backup' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
