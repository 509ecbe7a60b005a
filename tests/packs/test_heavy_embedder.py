"""An embedder of the size of buffalo_l's. Its weights are random, so only its arithmetic and its threads are tested."""

import shutil

import numpy as np
import pytest

from facesim import Recognizer, idle_cores
from facesim.matching.measures import cosine
from facesim.packs import heavy
from facesim.packs.graphs import any_batch_embedder, in_fast_floats
from facesim.packs.sessions import open_session
from facesim.vision.embedder import Embedder
from tests.support import assets
from tests.support.heavy_model import HEAVY_PACK, add_heavy_pack
from tests.support.inside import model_folder, pipeline_of
from tests.support.made_up import SFACE

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    shutil.copytree(assets.models() / "sface", folder / "sface")
    add_heavy_pack(folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def crops():
    return list(np.random.default_rng(0).integers(0, 256, (5, 112, 112, 3), np.uint8))


def test_it_computes_what_the_published_graph_does(models, crops):
    published = open_session((models / HEAVY_PACK / "iresnet50.onnx").read_bytes(), "published")
    pixels = (np.array(crops, np.float32)[..., ::-1].transpose(0, 3, 1, 2) - 127.5) / 127.5
    [expected] = published.run(None, {"pixels": pixels})
    embedded = pipeline_of(Recognizer(pack=HEAVY_PACK, models=models)).embed_crops(crops)
    np.testing.assert_allclose([vector * norm for vector, norm in embedded], expected, atol=1e-4 * expected.max())
    assert cosine(expected[0], expected[1]) < 0.999


def test_a_face_gets_more_threads_only_while_cores_are_idle(models, crops, monkeypatch):
    opened = []

    def open_and_note(*arguments, threads, **options):
        opened.append(threads)
        return open_session(*arguments, threads=threads, **options)

    monkeypatch.setattr(heavy, "open_session", open_and_note)
    monkeypatch.setattr(heavy, "cores", lambda: 2)
    pipeline = pipeline_of(Recognizer(pack=HEAVY_PACK, models=models))
    with idle_cores.working(cores=1):
        [(on_one_core, _)] = pipeline.embed_crops(crops[:1])
    assert opened == [1]
    with idle_cores.working(cores=8):
        [(on_two_cores, _)] = pipeline.embed_crops(crops[:1])
    assert opened == [1, 2]
    assert on_two_cores == pytest.approx(on_one_core, abs=1e-6)


@pytest.mark.parametrize(("has_a_fixed_batch", "last_sizes"), [(False, [4, 1]), (True, [1] * 5)])
def test_crops_go_in_batches_if_the_graph_takes_them(crops, has_a_fixed_batch, last_sizes):
    published = model_folder().read(SFACE.embedder)
    session = open_session(in_fast_floats(published) if has_a_fixed_batch else any_batch_embedder(published), "own")
    expected = Embedder(session, SFACE, "none")(crops)
    sizes = []
    run = session.run
    session.run = lambda names, feed: sizes.append(len(feed["data"])) or run(names, feed)
    assert cosine(Embedder(session, SFACE, "own_if_possible")(crops), expected).min() > 0.99999
    assert sizes[-len(last_sizes) :] == last_sizes
