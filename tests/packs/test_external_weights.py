"""A user's own embedder whose weights lie in a file beside it."""

import hashlib
import shutil

import onnx
import pytest

from facesim import ModelError, Recognizer
from facesim.errors import WrongEmbedderError
from tests.support import assets
from tests.support.inside import model_folder


@pytest.fixture
def own(tmp_path):
    """The folder of the pack `own`, which is the second pack saved in two files."""
    shutil.copytree(assets.models() / "sface", tmp_path / "models" / "sface", ignore=shutil.ignore_patterns("*exact*"))
    folder = tmp_path / "models" / "own"
    folder.mkdir()
    model = onnx.load(assets.models() / assets.SECOND_PACK / "projected.onnx")
    onnx.save(model, folder / "own.onnx", save_as_external_data=True, location="own.data")
    (folder / "pack.toml").write_text('embedder = "own.onnx"\nthreshold = 0.5')
    return folder


def with_weights_at(folder, location):
    model = onnx.load(folder / "own.onnx", load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = location
    (folder / "own.onnx").write_bytes(model.SerializeToString())


@pytest.mark.slow
def test_it_gives_the_vectors_of_the_same_model_in_one_file(own, photos):
    in_two_files = Recognizer(pack="own", models=own.parent).embed(photos.ada)
    assert in_two_files.tolist() == Recognizer(pack=assets.SECOND_PACK).embed(photos.ada).tolist()


@pytest.mark.slow
def test_other_weights_are_another_embedder(own, photos, folder):
    with Recognizer(folder, pack="own", models=own.parent) as recognizer:
        recognizer.enroll("Ada", photos.ada)
    weights = (own / "own.data").read_bytes()
    (own / "own.data").write_bytes(weights[:-4] + bytes(4))
    with Recognizer(folder, models=own.parent) as recognizer, pytest.raises(WrongEmbedderError):
        recognizer.identify(photos.ada2)


def test_a_model_in_one_file_is_known_by_that_files_checksum():
    content = (assets.models() / assets.SECOND_PACK / "projected.onnx").read_bytes()
    assert model_folder().pack(assets.SECOND_PACK).embedder_id == hashlib.sha256(content).hexdigest()


def test_unchanged_files_are_read_once(own, monkeypatch):
    first = model_folder(own.parent).pack("own")
    monkeypatch.delattr(hashlib, "file_digest")
    assert model_folder(own.parent).pack("own") == first


def test_missing_weights_are_named(own):
    (own / "own.data").unlink()
    with pytest.raises(ModelError, match=r"'own\.data', which is missing"):
        model_folder(own.parent).pack("own")


def test_weights_that_are_cut_off_are_named(own):
    (own / "own.data").write_bytes((own / "own.data").read_bytes()[:-4])
    folder = model_folder(own.parent)
    with pytest.raises(ModelError, match=r"own\.data is too short"):
        folder.read(folder.pack("own").embedder)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_weights_outside_the_packs_folder_are_refused(own, is_absolute):
    moved = (own / "own.data").rename(own.parent / "own.data")
    with_weights_at(own, str(moved) if is_absolute else "../own.data")
    with pytest.raises(ModelError, match="outside the pack's folder"):
        model_folder(own.parent).pack("own")
