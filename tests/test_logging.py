import asyncio
import logging
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from facesim import GalleryError
from facesim.library.gallery import Gallery
from facesim.server.background import run_background_work
from tests.support.running import eventually, exchange, facesim_process, running_app

NAME, TOKEN = "Zebedee", "open-sesame"


@pytest.mark.slow
def test_verbose_says_what_is_done_and_names_nobody(photos, tmp_path, folder, capsys):
    photo = shutil.copy(photos.ada, tmp_path / f"{NAME}.jpg")
    quiet = facesim_process("enroll", NAME, photo, "--json", cwd=tmp_path)
    assert "INFO" not in quiet.err
    logged = facesim_process("identify", photo, "--json", "--verbose", cwd=tmp_path).err
    with running_app(folder, "--verbose", FACESIM_TOKEN=TOKEN) as app:
        app.http.headers["Authorization"] = f"Bearer {TOKEN}"
        app.post("enroll", photos.ada2.read_bytes(), name=NAME).raise_for_status()
        app.http.get("/api/v1/people", params={"search": NAME}).raise_for_status()
        with app.socket(additional_headers={"Authorization": f"Bearer {TOKEN}"}) as socket:
            assert [exchange(socket, photo.read_bytes()) for _ in range(3)][-1]["faces"][0]["name"] == NAME
    for log in (logged, capsys.readouterr().err):
        assert "INFO facesim.recognition.models: Loaded the pack sface" in log
        assert NAME not in log
        assert TOKEN not in log


def test_a_failing_chore_is_logged_once_without_a_librarys_words_and_goes_on(recognizer, monkeypatch, caplog):
    failures = [GalleryError("The disk is full."), GalleryError("The disk is full."), KeyError(NAME)]

    def tidy(gallery):
        if failures:
            raise failures.pop(0)

    async def run():
        async with run_background_work(recognizer):
            eventually(lambda: "works again" in caplog.text)

    recognizer.gallery.configure(liveness=False)
    monkeypatch.setattr(sys.modules[run_background_work.__module__], "_EVERY_SECONDS", 0.01)
    monkeypatch.setattr(Gallery, "tidy", tidy)
    monkeypatch.setattr(logging.getLogger("facesim"), "propagate", True)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, run()).result()
    assert [record.getMessage() for record in caplog.records if record.name == run_background_work.__module__] == [
        "Tidying the gallery failed. The disk is full.",
        "Tidying the gallery failed. Unexpected KeyError.",
        "Tidying the gallery works again.",
    ]
