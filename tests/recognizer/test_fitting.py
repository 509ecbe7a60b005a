"""Making any pack keep an error rate, and measuring it on a table."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesim import ModelError, Recognizer, to_frame
from facesim.evaluation import fitting
from facesim.evaluation.calibration import calibrate
from facesim.matching.decision import match
from facesim.matching.policy import Policy
from facesim.matching.thresholds import Rule
from facesim.matching.vectors import normalise
from tests.support import assets
from tests.support.made_up import SFACE, alike, units
from tests.support.running import facesim

OWN = assets.SECOND_PACK


@pytest.fixture
def models(tmp_path):
    for pack in ("sface", OWN):
        shutil.copytree(assets.models() / pack, tmp_path / "models" / pack)
    return tmp_path / "models"


def share_matched(policy, vectors):
    first, second = np.triu_indices(len(vectors), 1)
    traits = policy.traits_of_bare(vectors)
    return match(policy, (vectors @ vectors.T)[first, second], traits[first], traits[second], None).matches.mean()


@settings(max_examples=4)
@given(st.sampled_from([32, 64, 128]), st.integers(0, 100))
def test_a_fit_keeps_the_rate_for_a_kind_of_face_that_only_the_background_has(dimension, seed):
    def people(count, kind, draw):
        return normalise(alike(count, units(2, seed)[kind] * (0.2, 0.6)[kind], seed + draw)[:, :dimension])

    adults = people(600, 0, 1)
    curve = fitting.curve_of(adults, np.arange(600), "the adults")
    model = fitting.impostor_model_of(adults, np.ones(600), 0, np.concatenate([people(1500, 0, 2), people(500, 1, 3)]))
    plain, children = Policy(Rule(), curve), people(300, 1, 4)
    assert share_matched(plain, children) > 0.01 > 0.003 > share_matched(replace(plain, impostor_model=model), children)
    assert (share_matched(plain, people(300, 0, 5)) < 0.001, model.clarity_gain) == (True, None)
    assert (curve.scale > 1.5) == (dimension == 32)


def test_the_margins_of_sface_are_on_its_own_scale():
    assert (SFACE.curve.scale, SFACE.curve.reach, SFACE.impostor_model.clarity_gain) == pytest.approx(
        (1, 1, 1), abs=0.015
    )


@pytest.mark.slow
def test_too_little_data_is_refused_at_once_with_what_it_takes(models, tmp_path, photos):
    for number in range(fitting.MIN_PEOPLE):
        (tmp_path / "people" / str(number)).mkdir(parents=True)
        (tmp_path / "people" / str(number) / "1.jpg").symlink_to(photos.blank)
    for words, cause in (
        ([OWN, photos.folder], "at least 300 people"),
        ([OWN, tmp_path / "people", "--background", photos.folder], "at least 2,000"),
        ([OWN, tmp_path / "people"], "and there are 0"),
        (["sface", tmp_path / "people"], "--background"),
    ):
        done = facesim("models", "fit", *words, "--models", models)
        assert (done.code, cause in done.err) == (2, True), done.err
    assert not list(models.glob("*/fit.json"))


def test_a_fit_is_saved_with_its_pack_says_whom_it_holds_for_and_goes_with_its_embedder(models):
    folder = Recognizer(models=models).models.folder
    curve = replace(SFACE.curve, measured_on="the 400 people of staff")
    path = folder.save_fit(replace(folder.pack(OWN), curve=curve))
    said = str(Recognizer(pack=OWN, models=models).threshold())
    assert ("among the 400 people of staff" in said, "models fit" in said) == (True, True)
    assert "among" not in str(Recognizer(models=models).threshold())
    folder.save_fit(replace(folder.pack("buffalo_sc"), curve=curve, impostor_model=SFACE.impostor_model))
    assert folder.pack("buffalo_sc").impostor_model == SFACE.impostor_model
    with (models / OWN / "pack.toml").open("a") as description:
        description.write('\ndetector = "buffalo_sc"\n')
    assert folder.pack(OWN).curve is None
    path.write_text("{")
    with pytest.raises(ModelError, match="cannot be read"):
        folder.pack(OWN)


@pytest.mark.slow
@pytest.mark.shared
def test_a_real_fit_stops_children_from_matching(tmp_path):
    models = shutil.copytree(assets.models(), tmp_path / "models")
    crops = sorted(assets.FAIRFACE.glob("*.jpg"))
    for name, paths in {"people": sorted(assets.LFW.glob("*/"))[:400], "faces": crops[:2200]}.items():
        (tmp_path / name).mkdir()
        for path in paths:
            (tmp_path / name / path.name).symlink_to(path)
    words = "models", "fit", "mobile", tmp_path / "people", "--background", tmp_path / "faces", "--models", models
    assert "Fitted mobile on 400 people" in facesim(*words).out
    labels = (line.split(",") for line in (assets.DATA / "fairface-labels.csv").read_text().splitlines())
    children = {assets.FAIRFACE / row[0] for row in labels if "3-9" in row}
    mobile = Recognizer(pack="mobile", models=models)
    vectors = np.array(
        [one for one in mobile.embed_many(sorted(children - set(crops[:2200]))[:200]) if isinstance(one, np.ndarray)]
    )
    assert share_matched(replace(mobile.policy(), impostor_model=None), vectors) > 0.01
    assert share_matched(mobile.policy(), vectors) < 0.003


def test_groups_have_their_own_rates_and_a_share_of_strangers_is_met():
    centres = np.concatenate([units(150), alike(50, units(1, 7)[0] * 0.75, 1)])
    vectors = normalise(centres.repeat(2, axis=0) + 0.5 * units(400, 2))
    groups = ["far"] * 300 + ["close"] * 100
    result = calibrate(vectors, np.ones(400), np.arange(200).repeat(2), Policy.fixed(0.45), groups)
    rates = result.rates_by_group(Policy.fixed(0.45))
    assert [(people, round(named.value), missed.value) for people, named, missed in rates.values()] == [
        (50, 1, 0),
        (150, 0, 0),
    ]
    assert [result.at_strangers(share).named.value for share in (0.1, 0.01)] == pytest.approx([0.1, 0.01], abs=0.003)
    frame = to_frame(result)
    everybody = frame[frame.group.isna()]
    assert (set(frame.group.dropna()), everybody.fmr.is_monotonic_increasing) == ({"far", "close"}, True)
    assert everybody.fmr.tolist() == pytest.approx([(result.different >= one).mean() for one in everybody.threshold])


def test_one_command_gives_groups_another_pack_and_a_report(photos, tmp_path):
    rows = [
        f"{name},{name}{take}.jpg,{site}"
        for name, site in (("ada", "<North>"), ("bob", "South"), ("cyd", "south "))
        for take in ("", "2")
    ]
    (tmp_path / "people.csv").write_text("\n".join(["Name,Photo,Site", *rows, "dan,gone.jpg,South", ",ada.jpg,"]))
    words = "calibrate", "people.csv", "--root", photos.folder, "--group-by", "site", "--compare", OWN
    [told] = facesim(*words, "--report", "rates.html", "--json", cwd=tmp_path).lines
    assert {name: group["people"] for name, group in told["groups"].items()} == {"<North>": 1, "South": 2}
    assert [row["pack"] for row in told["comparison"]] == ["sface", OWN]
    assert ({point["pack"] for point in told["det"]}, "2 rows" in told["notes"][-1]) == ({"sface", OWN}, True)
    page = (tmp_path / "rates.html").read_text()
    assert (page.count("<svg"), "&lt;North&gt;" in page, "<North>" in page) == (3, True, False)
    assert "South" in facesim(*words, cwd=tmp_path).out
    for wrong in (("--group-by", "nothing"), ("--compare", "sface"), ("--report", "people.csv")):
        assert facesim(*words, *wrong, cwd=tmp_path).code == 2


@pytest.mark.parametrize("chosen", ["sface", None])
def test_a_fit_that_another_process_saves_is_used_from_the_next_call(models, photos, chosen):
    running = Recognizer(pack=chosen, models=models)
    folder = Recognizer(models=models).models.folder
    pack = replace(SFACE, impostor_model=None)
    folder.save_fit(pack)
    before = running.verify(photos.ada, photos.bob).threshold
    folder.save_fit(replace(pack, impostor_model=replace(SFACE.impostor_model, usual_impostor_score=-0.2)))
    afresh = Recognizer(pack=chosen, models=models).verify(photos.ada, photos.bob).threshold
    assert running.verify(photos.ada, photos.bob).threshold == afresh != before
