"""Comparing packs, and what a switch says, keeps and unloads."""

import gc
import weakref

import pytest

from facesim import Caller, ConflictError, ForbiddenError, GalleryError, InvalidInputError, Recognizer
from facesim.database import schema
from facesim.gallery.stored_crops import sample_of_photos
from facesim.recognition.pack_listing import list_packs, listing_stamp
from facesim.vision.pipeline import Pipeline
from tests.support import assets
from tests.support.assets import SECOND_PACK
from tests.support.inside import database_of, model_folder, pipeline_of
from tests.support.made_up import SFACE, contents, npz, portrait, units
from tests.support.running import facesim


class StopError(Exception):
    pass


def stop(done, total):
    raise StopError


def add_people(recognizer, count, photos_each, first=0):
    for person in range(first, first + count):
        for photo in range(photos_each):
            recognizer.enroll(f"person {person}", portrait(10 * person + photo), force=True)


def damage_a_crop(recognizer, photo_id):
    with database_of(recognizer).writing() as transaction:
        transaction.execute(schema.samples.update().where(schema.samples.c.id == photo_id).values(crop=b"broken"))


def loaded_second_packs():
    gc.collect()
    return sum(type(held) is Pipeline and held.pack.name == SECOND_PACK for held in gc.get_objects())


@pytest.fixture
def two(place, photos):
    with Recognizer(place) as recognizer:
        recognizer.enroll("Ada", photos.ada)
        recognizer.enroll("Bob", photos.bob)
        yield recognizer


def test_a_small_gallery_gets_the_times_and_no_miss_rate(two):
    result = two.compare_pack(SECOND_PACK)
    assert (result.verdict, result.present.missed, result.other.missed) == ("too_small", None, None)
    assert result.present.milliseconds > 0 < result.other.milliseconds
    with pytest.raises(InvalidInputError, match="already uses sface"):
        two.compare_pack("sface")


@pytest.mark.slow
def test_a_comparison_stores_nothing_skips_a_damaged_crop_and_unloads_the_other_pack(recognizer):
    add_people(recognizer, 31, 2)
    damage_a_crop(recognizer, 1)
    before = recognizer.gallery.revision, pipeline_of(recognizer), loaded_second_packs()
    with pytest.raises(StopError):
        recognizer.compare_pack(SECOND_PACK, stop)
    result = recognizer.compare_pack(SECOND_PACK)
    assert (result.people, result.members, result.photos, result.stranger_rate) == (31, 30, 61, 0.2)
    assert (recognizer.gallery.revision, pipeline_of(recognizer), loaded_second_packs()) == before


def test_the_sample_is_seeded_and_prefers_people_with_several_photos(store):
    add_people(store, 6, 1)
    add_people(store, 3, 3, first=6)
    sample = sample_of_photos(store._context.store, max_people=5, max_each=2)
    assert sample == sample_of_photos(store._context.store, max_people=5, max_each=2)
    assert [list(sample.values()).count(person_id) for person_id in (7, 8, 9)] == [2, 2, 2]
    assert len(sample) == 8


@pytest.mark.parametrize("by_another", [False, True])
def test_the_pack_that_was_left_is_unloaded(place, two, photos, by_another):
    left = weakref.ref(pipeline_of(two))
    with Recognizer(place) as other:
        (other if by_another else two).gallery.use_pack(SECOND_PACK)
    assert two.identify(photos.ada2)[0].name == "Ada"
    gc.collect()
    assert left() is None


def test_only_an_owner_starts_the_work(two):
    desk = two.acting_for(Caller("Reception", "desk"))
    for work in (desk.compare_pack, desk.gallery.use_pack):
        with pytest.raises(ForbiddenError):
            work(SECOND_PACK, stop)


def test_a_stopped_switch_changes_nothing(two):
    before = contents(two.gallery), loaded_second_packs()
    with pytest.raises(StopError):
        two.gallery.use_pack(SECOND_PACK, stop)
    assert (contents(two.gallery), loaded_second_packs()) == before


def test_a_damaged_crop_stops_the_switch_and_is_named(two):
    damage_a_crop(two, 2)
    with pytest.raises(GalleryError, match="photo 2 of 'Bob'"):
        two.gallery.use_pack(SECOND_PACK)
    assert two.pack == "sface"


def test_a_calibration_that_is_saved_during_the_switch_is_not_dropped_unasked(two):
    curve = SFACE.curve.shifted(0.05)
    with pytest.raises(ConflictError, match="saved meanwhile"):
        two.gallery.use_pack(SECOND_PACK, lambda done, total: two.gallery.configure(calibration=curve))
    assert (two.pack, two.gallery.settings.calibration) == ("sface", curve)


def test_the_slower_of_two_switches_keeps_what_was_saved_after_the_quicker(place, two):
    def quicker(done, total):
        with Recognizer(place) as other:
            other.gallery.use_pack(SECOND_PACK)
            other.gallery.configure(threshold=0.6)

    two.gallery.use_pack(SECOND_PACK, quicker)
    assert (two.pack, two.gallery.settings.threshold, two.gallery.check()) == (SECOND_PACK, 0.6, [])


def test_the_plan_names_only_what_this_gallery_would_lose(two):
    gallery = two.gallery
    plan = gallery.plan_switch(SECOND_PACK)
    assert (plan.losses, plan.obstacle, plan.keeps_the_rate) == ((), None, False)
    assert "publisher's threshold of 0.5" in plan.promise
    assert gallery.plan_switch("sface").keeps_the_rate
    gallery.configure(calibration=SFACE.curve.shifted(0.05), threshold=0.45)
    with database_of(two).writing() as transaction:
        transaction.execute(schema.samples.update().where(schema.samples.c.id == 2).values(crop=None))
    plan = gallery.plan_switch(SECOND_PACK)
    calibration, threshold, photos = plan.losses
    assert ("calibration" in calibration, "0.45" in threshold, "1 photo" in photos) == (True, True, True)
    assert "'Bob'" in plan.obstacle


@pytest.mark.parametrize(("option", "flag"), [({"pack": "sface"}, "--pack sface"), ({"fmr": 0.01}, "--fmr 0.01")])
def test_an_option_that_would_break_the_app_is_an_obstacle(folder, option, flag):
    with Recognizer(folder, **option) as recognizer:
        assert flag in recognizer.gallery.plan_switch(SECOND_PACK).obstacle


@pytest.mark.slow
def test_the_commands_compare_and_say_what_is_lost_before_they_ask(recognizer, folder, photos):
    recognizer.enroll("Ada", photos.ada)
    recognizer.gallery.configure(threshold=0.45)
    assert "too small to tell" in facesim("models", "compare", SECOND_PACK, "--gallery", folder).out
    [line] = facesim("models", "compare", SECOND_PACK, "--json", "--gallery", folder).lines
    assert (line["verdict"], line["other"]["pack"], len(line["losses"])) == ("too_small", SECOND_PACK, 1)
    declined = facesim("models", "use", SECOND_PACK, "--gallery", folder, typed="n\n")
    assert (declined.code, "threshold of 0.45" in declined.err, recognizer.pack) == (2, True, "sface")
    assert facesim("models", "use", SECOND_PACK, "--gallery", folder, typed="y\n").code == 0
    assert recognizer.pack == SECOND_PACK


def test_the_command_refuses_before_it_asks(folder):
    with Recognizer(folder, pack="sface") as recognizer:
        recognizer.gallery.import_file(npz(["Bare"], units(1)))
    refused = facesim("models", "use", SECOND_PACK, "--gallery", folder)
    assert (refused.code, "'Bare'" in refused.err, "[y/N]" in refused.err) == (2, True, False)


def test_the_list_has_published_figures_only_for_built_in_packs():
    packs, errors = list_packs(model_folder(assets.models()))
    by_name = {listed.pack.name: listed for listed in packs}
    own = by_name[SECOND_PACK]
    size = (assets.models() / SECOND_PACK / "projected.onnx").stat().st_size
    assert (errors, own.published, own.megabytes, own.is_ready) == ([], None, size / 10**6, True)
    assert (by_name["buffalo_l"].is_ready, by_name["buffalo_l"].published.source) == (False, "InsightFace")


def test_a_broken_pack_is_reported_and_changes_the_stamp(tmp_path):
    folder = model_folder(tmp_path)
    before = listing_stamp(folder)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "pack.toml").write_text("threshold = 0.5")
    packs, [error] = list_packs(folder)
    assert (len(packs), "pack.toml" in error, listing_stamp(folder) != before) == (3, True, True)
