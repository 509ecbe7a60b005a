"""An encrypted backup arrives while the app is busy, and the cameras keep working meanwhile."""

import io
import subprocess
import sys
import threading
from contextlib import ExitStack
from datetime import timedelta

import pytest

from facesim import Recognizer
from facesim.database import schema
from tests.support.browser import browsing, downloaded, press, second_tab, visit
from tests.support.inside import database_of
from tests.support.running import eventually, exchange, running_app

pytestmark = [pytest.mark.browser, pytest.mark.slow]
PHRASE = "a long phrase"
CLICKS = 25


def test_an_encrypted_backup_downloads_every_time_with_five_tabs_and_busy_cores(tmp_path, photos):
    folder = tmp_path / "gallery"
    recognizer = Recognizer(folder)
    gallery = recognizer.gallery
    recognizer.enroll("Ada", photos.ada)
    gallery.configure(log=True, liveness=False)

    def walk_up(app):
        with app.socket() as socket:
            for _ in range(5):
                exchange(socket, photos.ada2.read_bytes())

    def move_the_log_back():
        """The next sighting is then a new visit. The write also makes every tab draw itself again."""
        with database_of(recognizer).writing() as transaction:
            for row in transaction.execute(schema.visits.select()).all():
                earlier = {"time": row.time - timedelta(hours=1), "last_seen": row.last_seen - timedelta(hours=1)}
                transaction.execute(schema.visits.update().filter_by(id=row.id), earlier)

    with running_app(folder) as app, browsing(base_url=app.url) as page, ExitStack() as stack:
        for path in ("/log", "/history", "/desk", "/attendance"):
            second_tab(page, path)
        page.bring_to_front()
        visit(page, "/gallery?tab=Backup")
        press(page, "Export encrypted")
        for label in ("Passphrase", "Repeat the passphrase"):
            page.get_by_label(label, exact=True).fill(PHRASE)
        press(page, "Continue")
        for _ in range(2):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        for click in range(1, CLICKS + 1):
            camera = threading.Thread(target=walk_up, args=(app,))
            camera.start()
            backup = downloaded(page, "Download the backup")
            camera.join()
            assert Recognizer().gallery.import_file(io.BytesIO(backup), passphrase=PHRASE).people == 1
            eventually(lambda click=click: len(gallery.visits()) == click)
            move_the_log_back()
    assert sum(entry.action == "exported" for entry in gallery.history()) == CLICKS
