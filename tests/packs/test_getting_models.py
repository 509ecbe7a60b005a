import hashlib
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from facesim import InvalidInputError, ModelError, Recognizer
from facesim.packs.catalog import BUILT_IN
from facesim.packs.graphs import with_float_weights
from tests.support import assets
from tests.support.browser import browsing, shows, upload, visit
from tests.support.hostile import zipped
from tests.support.inside import model_folder
from tests.support.made_up import SFACE
from tests.support.running import facesim_process, free_port, running_app


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A folder, and the address on loopback that serves it."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (site := tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield site, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_shows_progress_and_tries_the_second_address(publisher, tmp_path):
    (site, url), seen, folder = publisher, [], model_folder(tmp_path / "models")
    size = (site / "good").write_bytes(model_folder().read(SFACE.detector))
    folder.fetch([replace(SFACE.detector, urls=(f"{url}/gone", f"{url}/good"))], lambda *step: seen.append(step))
    assert folder.is_intact(SFACE.detector)
    assert seen[-1] == ("good", size, size)


def test_a_broken_download_is_never_kept(publisher, tmp_path):
    site, url = publisher
    (site / "cut").write_bytes(model_folder().read(SFACE.detector)[:-1])
    with pytest.raises(ModelError, match="checksum"):
        model_folder(tmp_path / "models").fetch([replace(SFACE.detector, urls=(f"{url}/cut",))])
    assert not (tmp_path / "models").exists()


def test_files_are_taken_out_of_a_publishers_zip(publisher, tmp_path):
    site, url = publisher
    with zipfile.ZipFile(site / "pack.zip", "w") as archive:
        for file in SFACE.files:
            archive.writestr(f"pack/{file.name}", model_folder().read(file))
    folder, by_hand = model_folder(tmp_path / "models"), model_folder(tmp_path / "by hand")
    folder.fetch([replace(file, urls=(f"{url}/pack.zip",), comes_in_a_zip=True) for file in SFACE.files])
    assert all(map(folder.is_intact, SFACE.files))
    assert by_hand.install((site / "pack.zip").read_bytes()[:-30]) == []
    assert set(by_hand.install((site / "pack.zip").read_bytes())) == set(SFACE.files)


@pytest.mark.browser
def test_the_set_up_page_takes_a_publishers_zip(tmp_path, folder):
    (tmp_path / "pack.zip").write_bytes(zipped({file.name: model_folder().read(file) for file in SFACE.files}))
    offline = {
        "FACESIM_MODELS": str(tmp_path / "models"),
        "https_proxy": f"http://127.0.0.1:{free_port()}",
        "no_proxy": "",
    }
    with running_app(folder, **offline) as app, browsing() as page:
        visit(page, app.url)
        shows(page, "could not download")
        upload(page, tmp_path / "pack.zip")
        shows(page, "Each face is compared with everybody")


def test_offline_the_message_says_which_files_go_where(tmp_path):
    files = [replace(file, urls=(f"http://127.0.0.1:{free_port()}/{file.name}",)) for file in SFACE.files]
    with pytest.raises(ModelError, match="cannot be reached") as caught:
        model_folder(tmp_path).fetch(files)
    assert all(part in str(caught.value) for part in (files[0].name, files[1].name, str(tmp_path / "sface")))


def test_a_damaged_model_is_named(tmp_path, photos):
    shutil.copytree(assets.models() / "sface", tmp_path / "sface")
    (tmp_path / "sface" / SFACE.embedder.name).write_bytes(b"half")
    outcome = facesim_process("verify", photos.ada, photos.bob, "--models", tmp_path)
    assert outcome.code == 2
    assert f"{SFACE.embedder.name} is damaged" in outcome.err


def test_a_non_commercial_licence_is_shown_before_any_download(tmp_path):
    outcome = facesim_process(
        "models", "fetch", "buffalo_l", "--models", tmp_path, typed="n\n", HOME=str(tmp_path), USERPROFILE=str(tmp_path)
    )
    assert outcome.code == 2
    assert "non-commercial" in outcome.err
    assert "Nothing was done" in outcome.err


def test_a_file_in_insightfaces_own_folder_is_used_where_it_lies(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    file = replace(BUILT_IN["buffalo_sc"].detector, checksums=(hashlib.sha256(b"weights").hexdigest(),))
    assert model_folder(tmp_path / "models").missing([file]) == [file]
    (home := tmp_path / ".insightface" / "models" / "buffalo_sc").mkdir(parents=True)
    (home / file.name).write_bytes(b"weights")
    assert model_folder(tmp_path / "models").read(file) == b"weights"


@pytest.mark.shared
def test_insightfaces_detector_finds_and_aligns_the_group(tmp_path, monkeypatch, photos):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (home := tmp_path / ".insightface" / "models" / "buffalo_sc").mkdir(parents=True)
    shutil.copy(assets.EXTRA_MODELS / BUILT_IN["buffalo_sc"].detector.name, home)
    (own := tmp_path / "models" / "own").mkdir(parents=True)
    (own / "float.onnx").write_bytes(with_float_weights(model_folder().read(SFACE.embedder)).SerializeToString())
    (own / "pack.toml").write_text('embedder = "float.onnx"\nthreshold = 0.363\ndetector = "buffalo_sc"')
    recognizer = Recognizer(pack="own", models=own.parent, download=False)
    assert len(recognizer.all_portraits(assets.GROUP_PHOTO)) == 6
    assert recognizer.verify(photos.ada, photos.ada2).match
    assert not recognizer.verify(photos.ada, photos.bob).match


@pytest.mark.parametrize("pack", [assets.SECOND_PACK, pytest.param("mobile", marks=pytest.mark.shared)])
def test_a_users_own_embedder_uses_its_threshold_and_borrows_no_curve(photos, pack):
    recognizer = Recognizer(pack=pack)
    assert recognizer.verify(photos.ada, photos.ada2).match
    assert not recognizer.verify(photos.ada, photos.bob).match
    assert str(recognizer.threshold(1)).startswith("Threshold 0.500 (the publisher's, uncalibrated)")
    outcome = facesim_process("verify", photos.ada, photos.ada2, "--pack", pack, "--fmr", "0.01")
    assert outcome.code == 2
    assert "has no curve" in outcome.err
    with pytest.raises(InvalidInputError, match="no INT8"):
        Recognizer(pack=pack, precision="int8").embed(photos.ada)


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ('embedder = "own.onnx"', "`threshold` must be"),
        ('embedder = "gone.onnx"\nthreshold = 0.4', "`embedder` must name"),
        ('embedder = "own.onnx"\ntreshold = 0.4', "unknown key 'treshold'"),
        ('embedder = "own.onnx"\nthreshold = 0.4', "not a usable ONNX model"),
    ],
)
def test_a_faulty_description_names_its_fault(tmp_path, photos, description, cause):
    shutil.copytree(assets.models() / "sface", tmp_path / "sface", ignore=shutil.ignore_patterns("tuned"))
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "own.onnx").write_bytes(b"not a model")
    (tmp_path / "own" / "pack.toml").write_text(description, encoding="utf-8-sig")
    with pytest.raises(ModelError, match=cause):
        Recognizer(pack="own", models=tmp_path).embed(photos.ada)
