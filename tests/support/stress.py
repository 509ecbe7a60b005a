"""Rough treatment for a gallery. The tests run a little of it, and the benchmarks a lot."""

import json
import random
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, cycle

import psutil

from facesim import Recognizer
from tests.support import assets, faces
from tests.support.made_up import bytes_in, portrait, traces
from tests.support.running import FACESIM, environment, exchange, facesim, running_app

_BASE_PEOPLE, _IMPORTED_PEOPLE = 60, 300


def _run_until(arguments, gallery, seconds):
    """Kill the command that long after it opens the gallery. Gives its output, its time, and whether it was hit."""
    words = [*FACESIM, *map(str, arguments), "--gallery", str(gallery)]
    process = psutil.Popen(words, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with suppress(psutil.Error):
        while process.poll() is None and not any(str(gallery) in file.path for file in process.open_files()):
            time.sleep(0.002)
    opened = time.monotonic()
    try:
        out, err = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.communicate()[0], seconds, True
    assert process.returncode == 0, err
    return out, time.monotonic() - opened, False


def _photo_counts(gallery):
    return {person.name: person.photos for person in gallery.people()}


class Crashes:
    """Each victim is a method that checks what a command left, and an entry of `_commands`."""

    def __init__(self, scratch):
        self._base, self._gallery, photos = scratch / "base", scratch / "gallery", scratch / "photos"
        for number in range(20):
            (own := photos / f"visitor {number:02}").mkdir(parents=True)
            for lean in range(3):
                faces.head(faces.NAMES[number % 3]).rotate(lean + number / 4).save(own / f"{lean}.jpg")
        with Recognizer(self._base, models=assets.models()) as base, Recognizer(models=assets.models()) as other:
            for seed in range(_BASE_PEOPLE + _IMPORTED_PEOPLE):
                (base if seed < _BASE_PEOPLE else other).enroll(f"made up {seed:04}", portrait(seed))
            other.gallery.export_file(scratch / "others.zip")
            self._before = _photo_counts(base.gallery)
            self._leavers = list(self._before)[::3]
            self._traces = [trace for name in self._leavers for trace in traces(base.gallery, name)]
        self._commands = {
            "enroll": ["enroll", "--from", photos, "--force", "--json"],
            "remove": ["gallery", "remove", *self._leavers, "--yes"],
            "import": ["gallery", "import", scratch / "others.zip"],
            "switch": ["models", "use", assets.SECOND_PACK, "--yes"],
        }

    def inflict(self, kills, seed):
        """How often each command was killed, and how often its work was by then undone, partly done or done."""
        chance, seen, turns = random.Random(seed), Counter(), cycle(self._commands)
        durations = {victim: self._run(victim, 120)[1] for victim in self._commands}
        for _ in range(kills):
            victim, killed = next(turns), False
            while not killed:
                out, _, killed = self._run(victim, chance.uniform(0, durations[victim]))
            with Recognizer(self._gallery, models=assets.models()) as recognizer:
                assert recognizer.gallery.check() == []
                seen[victim, getattr(self, f"_after_{victim}")(recognizer, out)] += 1
        return seen

    def _run(self, victim, seconds):
        shutil.rmtree(self._gallery, ignore_errors=True)
        shutil.copytree(self._base, self._gallery)
        return _run_until(self._commands[victim], self._gallery, seconds)

    def _after_enroll(self, recognizer, out):
        stored = _photo_counts(recognizer.gallery)
        acknowledged = Counter(json.loads(line)["name"] for line in out.split("\n")[:-1])
        assert all(stored.get(name, 0) >= photos for name, photos in (self._before | acknowledged).items())
        assert facesim(*self._commands["enroll"], "--gallery", self._gallery).code == 0
        finished = _photo_counts(recognizer.gallery)
        assert Counter(finished.values()) == {1: _BASE_PEOPLE, 3: 20}
        return "undone" if stored == self._before else "done" if stored == finished else "partly done"

    def _after_remove(self, recognizer, out):
        left = _photo_counts(recognizer.gallery)
        if left == self._before and not out:
            return "undone"
        assert set(left) == set(self._before) - set(self._leavers)
        files = bytes_in(self._gallery)
        assert not any(trace in files for trace in self._traces)
        return "done"

    def _after_import(self, recognizer, out):
        if _photo_counts(recognizer.gallery) == self._before and not out:
            return "undone"
        assert recognizer.gallery.count() == _BASE_PEOPLE + _IMPORTED_PEOPLE
        return "done"

    def _after_switch(self, recognizer, out):
        assert _photo_counts(recognizer.gallery) == self._before
        assert recognizer.pack == assets.SECOND_PACK or not out
        return "done" if recognizer.pack == assets.SECOND_PACK else "undone"


def write_together(gallery, photo, seconds):
    """Four processes write while a camera watches `photo`. Gives the number of writes and of frames."""
    end = time.monotonic() + seconds

    def command(*arguments):
        outcome = facesim(*arguments, "--gallery", gallery)
        assert outcome.code == 0, outcome.err

    def write(writer):
        """Enrolls people, and removes every other one. The first goes through the app, the rest are commands."""
        kept = []
        for number in count():
            name = f"writer {writer} person {number}"
            if writer == 0:
                person = app.post("enroll", photo.read_bytes(), name=name).raise_for_status().json()["id"]
            else:
                command("enroll", name, photo)
            if number % 2 == 0:
                kept.append(name)
            elif writer == 0:
                app.http.delete(f"/api/v1/people/{person}").raise_for_status()
            else:
                command("gallery", "remove", name, "--yes")
            if number and time.monotonic() > end:
                break
        return kept, 2 * (number + 1) - len(kept)

    with running_app(gallery) as app, app.socket() as socket, ThreadPoolExecutor(4) as pool:
        writers, frames = [pool.submit(write, writer) for writer in range(4)], 0
        while not all(writer.done() for writer in writers):
            assert len(exchange(socket, photo.read_bytes())["faces"]) == 1
            frames += 1
        kept, writes = zip(*(writer.result() for writer in writers), strict=True)
    listed = facesim("gallery", "list", "--json", "--gallery", gallery).lines
    assert sorted(person["name"] for person in listed) == sorted(name for names in kept for name in names)
    command("gallery", "check")
    return sum(writes), frames
