"""Both errors of a strictness, and the example that runs on a gallery in memory."""

import pytest

from facesim import InvalidInputError, example
from tests.support.made_up import at_cosine, npz, units
from tests.support.running import facesim


def enroll_pairs(recognizer, cosines, seed=0):
    firsts = units(len(cosines), seed)
    seconds = [at_cosine(vector, cosine, row) for row, (vector, cosine) in enumerate(zip(firsts, cosines, strict=True))]
    names = [f"person {seed} {row}" for row in range(len(cosines))]
    recognizer.gallery.import_file(npz(names * 2, [*firsts, *seconds]))


def test_a_small_gallery_gets_the_packs_figures_which_rise_with_the_strictness(store):
    enroll_pairs(store, [0.1] * 29)
    rates = [store.error_rates(fmr=fmr) for fmr in (1e-2, 1e-3, 1e-4, 1e-5)]
    assert {(rate.members, "LFW" in rate.measured_on) for rate in rates} == {(0, True)}
    missed = [rate.missed for rate in rates]
    assert missed == sorted(set(missed))
    # The benchmark of members gives 2.2 % for a pair.
    assert store.error_rates(pairs=True).missed == pytest.approx(0.022, abs=0.005)


def test_enough_people_give_the_gallerys_own_figure_which_follows_its_changes(store):
    enroll_pairs(store, [0.45] * 10 + [0.8] * 30)
    assert store.error_rates(threshold=0.4).missed == 0
    for pairs in (False, True):
        rates = store.error_rates(threshold=0.5, pairs=pairs)
        assert (rates.missed, rates.members, rates.measured_on) == (0.25, 40, None)
    enroll_pairs(store, [0.1] * 10, seed=1)
    assert store.error_rates(threshold=0.5).missed == pytest.approx(0.4)


def test_copies_of_a_photo_do_not_count_as_second_photos(store):
    enroll_pairs(store, [0.999] * 40)
    assert store.error_rates().members == 0


def test_the_example_has_the_real_strictness_and_leaves_the_real_gallery_alone(recognizer):
    recognizer.gallery.configure(threshold=0.6)
    revision = recognizer.gallery.revision
    faces = example.recognizer_for(recognizer).identify(example.probe_of_two())
    assert {(face.name, face.threshold) for face in faces} == {("Person A", 0.6), (None, 0.6)}
    assert recognizer.gallery.revision == revision


@pytest.mark.parametrize("option", ["blur", "darken", "turn", "shrink"])
def test_each_alteration_brings_the_score_down(vision, option):
    def score(value):
        return vision.verify(example.photo_of("Person A"), example.probe_of("Person A", example.Alteration(**value)))

    strong = {"blur": 60, "darken": 100, "turn": 70, "shrink": 90}[option]
    assert score({}).score > 0.9
    assert score({option: strong}).score < 0.6
    with pytest.raises(InvalidInputError, match="runs from 0 to"):
        example.Alteration(**{option: 101})


def test_the_demo_command_explains_a_name_and_a_stranger_and_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = facesim("demo", "--blur", "10").out
    assert "Result: Person A" in printed
    assert "Result: unknown" in printed
    assert printed.count("A match needs at least") == 2
    assert list(tmp_path.iterdir()) == []
