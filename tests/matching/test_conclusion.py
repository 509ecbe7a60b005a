"""What a calibration tells its owner."""

from dataclasses import replace

import numpy as np

from facesim.evaluation.conclusion import Conclusion
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import normalise
from tests.matching.test_calibration import calibrated, population
from tests.support.made_up import SFACE, at_cosine, fill, portrait, units


def concluded(vectors, owners, rule):
    return Conclusion.of(calibrated(vectors, owners), Policy(rule, SFACE.curve))


def test_a_broken_promise_is_named_with_what_applying_costs():
    vectors, owners = population(300, 3)
    siblings = normalise(vectors + units(150, 5).repeat(6, axis=0))
    conclusion = concluded(siblings, owners, Rule(fmr=0.01))
    assert (conclusion.promise, conclusion.should_apply) == ("broken", True)
    assert conclusion.applied.named.value <= 0.01 < conclusion.now.named.low
    assert "stricter" in conclusion.advice


def test_a_promise_is_confirmed_only_by_enough_people():
    assert concluded(*population(9, 2), Rule(fmr=0.01)).promise == "not_disproved"
    assert concluded(*population(900, 1), Rule(fmr=0.01)).promise == "kept"


def test_a_calibration_that_only_takes_back_the_slack_is_called_stricter(store):
    fill(store, 300)
    conclusion = Conclusion.of(replace(store.calibrate(), curve=SFACE.curve), store.policy())
    assert conclusion.applied.cosine == conclusion.now.cosine
    assert ("stricter" in conclusion.advice, conclusion.should_apply) == (True, False)


def test_few_people_who_keep_the_promise_have_nothing_to_apply():
    conclusion = concluded(*population(9, 2), Rule())
    assert (conclusion.changes_the_threshold, conclusion.should_apply) == (False, False)


def test_double_names_are_told_from_a_broken_promise_until_they_are_dismissed(store):
    for seed, vector in enumerate(fill(store, 300)[:3]):
        store.enroll(f"again {seed}", portrait(seed, at_cosine(vector, 0.8, seed)))
    conclusion = Conclusion.of(store.calibrate(), store.policy())
    assert (conclusion.promise, conclusion.should_apply) == ("clouded", False)
    assert (round(conclusion.now.named.value * 303), conclusion.named_apart_from_mix_ups.value) == (6, 0)
    for finding in store.gallery.audit():
        store.gallery.dismiss(finding)
    assert Conclusion.of(store.calibrate(), store.policy()).promise == "broken"


def test_a_folder_is_audited_too(vision, photos):
    entries = [("Ada", photos.ada), ("Ada L", photos.ada2), ("Bob", photos.bob), ("Blank", photos.blank)]
    result = vision.calibrate(entries)
    assert [mix_up.description for mix_up in result.mix_ups] == ["Ada and Ada L seem to be one person."]
    assert np.isclose(Conclusion.of(result, vision.policy()).now.named.value, 2 / 3)


def test_a_loose_fixed_threshold_is_not_approved_for_doing_what_it_does():
    conclusion = concluded(*population(200, 2), Rule(threshold=0.25))
    assert (conclusion.promise, conclusion.should_apply) == ("none", True)


def test_one_close_pair_among_500_people_is_no_broken_promise():
    vectors = units(500)
    vectors[1] = at_cosine(vectors[0], 0.7)
    assert concluded(vectors, np.arange(500), Rule()).promise == "not_disproved"


def test_twins_are_named_and_no_calibration_is_advised_that_would_not_stop_them(store):
    store.enroll("Twin", portrait(0, at_cosine(fill(store, 299)[0], 0.85)))
    store.enroll("Other twin", portrait(1, at_cosine(store.gallery.template(5), 0.85, 1)))
    for finding in store.gallery.audit():
        store.gallery.dismiss(finding)
    result = store.calibrate()
    conclusion = Conclusion.of(replace(result, curve=SFACE.curve.shifted(0.05)), store.policy())
    assert (conclusion.promise, conclusion.changes_the_threshold, conclusion.should_apply) == ("broken", True, False)
    assert ("person 0000000 and Twin" in conclusion.evidence, "Do not apply" in conclusion.advice) == (True, True)
