"""MobileFaceNet after `facesim models fit` on one half of LFW and FairFace, measured on the other."""

import shutil
from pathlib import Path

from benchmarks.faces import repeats
from benchmarks.groups import fairface_groups
from benchmarks.measuring import command, highest_of, table
from benchmarks.populations import missed, pairs_matched, strangers_named
from benchmarks.publishing import publish
from facesim import Portrait, Recognizer
from facesim.evaluation.rates import percent
from facesim.matching.thresholds import Rule
from scripts.halves import is_fitted_person, link_fitted_halves
from tests.support import assets


def run(scratch: Path) -> None:
    models = shutil.copytree(assets.models(), scratch / "models")
    labelled, background = link_fitted_halves(assets.LFW, assets.FAIRFACE, scratch)
    print(command("models", "fit", "mobile", labelled, "--background", background, "--models", models).out)
    mobile = Recognizer(pack="mobile", models=models)
    loose, usual = (mobile.models.pack.policy(Rule(rate)) for rate in (0.01, 0.001))

    def embedded(photos: list) -> list[Portrait]:
        return [face for face in mobile.portrait_many(photos) if isinstance(face, Portrait)]

    held_out = {
        name: own for name, own in assets.lfw_people().items() if not is_fitted_person(name) and name not in repeats()
    }
    faces = {face.path: face for face in embedded([photo for own in held_out.values() for photo in own])}
    members = [[faces[str(photo)] for photo in own] for own in held_out.values()]
    groups = {"LFW": [own[0] for own in members][::2]} | {
        name: embedded([face.path for face in own if Path(face.path).name not in repeats()])
        for name, own in fairface_groups().items()
    }
    rows = [
        [
            name,
            *(
                percent(strangers_named(loose, [[face] for face in own], size).value)
                for size in (3, 10, 100, len(own) * 3 // 4)
            ),
            percent(pairs_matched(usual, own).value),
        ]
        for name, own in groups.items()
    ]
    table(["Group", "3 people", "10", "100", "Three quarters", "Pairs"], rows)
    _, *named, pairs = zip(*rows, strict=True)
    sizes = {1: 3000, 10: 400, 250: 40, 1000: 10}
    misses = (f"{percent(missed(usual, members, size, draws)[0])} among {size:,}" for size, draws in sizes.items())
    publish(
        "own-embedder",
        f"The worst group names {highest_of(*named)} of strangers when 1 in 100 is asked, "
        f"and matches {highest_of(pairs)} of pairs at 1 in 1,000.",
        f"Members missed: {', '.join(misses)}.",
    )
