"""Whether the audit finds planted and real mistakes, and what it and calibration cost."""

import json
from pathlib import Path

import numpy as np

from benchmarks.faces import enroll, lfw
from benchmarks.measuring import command, table
from facesim import Recognizer
from tests.support.made_up import npz, units

_KINDS = ("same_person", "wrong_photo")


def _planted(seed: int) -> tuple[int, int]:
    """Of five wrong photos and four double names among 200 people: how many are found, and how many other things."""
    chance = np.random.default_rng(seed)
    names = chance.permutation([name for name, own in lfw().items() if len(own) >= 3]).tolist()
    people = {name: list(lfw()[name][:4]) for name in names[:200]}
    doubled = [name for name in names[10:200] if len(people[name]) == 4][:4]
    for name in doubled:
        people[name], people[f"{name} again"] = people[name][:2], people[name][2:]
    # Three come from other people of the gallery, and two from outside it.
    for host, source in zip(names[:5], [*names[5:8], *names[200:202]], strict=True):
        people[host].append(people.get(source, list(lfw()[source])).pop())
    with Recognizer() as recognizer:
        enroll(recognizer, people)
        findings = [finding.as_json() for finding in recognizer.gallery.audit() if finding.kind in _KINDS]
        wanted = [("wrong_photo", recognizer.gallery.photos(host)[-1].id) for host in names[:5]]
    wanted += [("same_person", sorted([name, f"{name} again"])) for name in doubled]
    found = [(one["kind"], one["photo_id"] or sorted(one["names"])) for one in findings]
    return sum(one in found for one in wanted), sum(one not in wanted for one in found)


def run(scratch: Path) -> None:
    found, others = zip(*map(_planted, range(20)), strict=True)
    print(f"Planted, in 20 galleries: found {sum(found)} of {9 * 20}; other findings, a gallery: {sorted(others)}")
    with Recognizer(scratch / "gallery") as recognizer:
        enroll(recognizer, lfw())
        lines = command("gallery", "audit", "--json", "--gallery", scratch / "gallery").out.splitlines()
        doubles = [line["names"] for line in map(json.loads, lines) if line["kind"] == "same_person"]
        places = [place for place, names in enumerate(doubles, 1) if set(names) == {"Joseph_Blatter", "Sepp_Blatter"}]
        print(f"LFW: {len(doubles)} double names; the Blatters' place among them: {places}\n")
        more = 10_000 - len(lfw())
    vectors = units(more).repeat(3, axis=0) + 0.7 * units(3 * more, seed=1)
    with Recognizer(scratch / "gallery", pack="sface") as recognizer:
        recognizer.gallery.import_file(npz([f"made up {row // 3}" for row in range(3 * more)], vectors))
    commands = (["gallery", "audit"], ["calibrate"])
    table(["10,000 people", ""], ([w[-1], command(*w, "--gallery", scratch / "gallery")] for w in commands))
