"""facesim demo"""

from typing import TYPE_CHECKING, Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import say, say_table
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config

if TYPE_CHECKING:
    from facesim.recognition.results import Face

_STEPS = {"blur": (20, 40, 60, 80), "darken": (50, 75, 100), "turn": (40, 55, 70), "shrink": (50, 75, 90)}
_BAR_WIDTH = 30


@shared.configured(shared.RULE, shared.PACK, shared.INFERENCE)
def demo(
    config: Config,
    blur: Annotated[int, typer.Option(metavar="0-100", help="Blur the photo that is tested.")] = 0,
    darken: Annotated[int, typer.Option(metavar="0-100", help="Darken the photo.")] = 0,
    turn: Annotated[int, typer.Option(metavar="DEGREES", help="Turn the face sideways, by up to 70 degrees.")] = 0,
    shrink: Annotated[int, typer.Option(metavar="0-100", help="Make the photo smaller.")] = 0,
    yes: options.Yes = False,
) -> None:
    """Try facesim on sample photos. It needs no camera, and stores nothing.

    Example: facesim demo --blur 40 --shrink 30
    """
    from facesim import example

    alteration = example.Alteration(blur, darken, turn, shrink)
    empty = open_recognizer(config)
    load_models(empty, yes)
    recognizer = example.recognizer_for(empty)
    member = example.ENROLLED[0]

    def main_face(name: str, change: example.Alteration) -> "Face | None":
        faces = recognizer.identify(example.probe_of(name, change))
        return faces[0] if faces else None

    say(f"Enrolled in memory: {', '.join(example.ENROLLED)}. Nothing is stored.")
    say(example.ONE_PHOTO_EACH)
    for name, role in ((member, "is enrolled"), (example.STRANGER, "is not enrolled")):
        say("")
        say(f"A photo of {name}, who {role}:")
        for line in _explained(main_face(name, alteration)):
            say(f"  {line}")
    if alteration != example.UNALTERED:
        return

    say("")
    say(f"The score of {member} falls as the photo gets worse. The | marks the threshold.")
    rows = []
    for option, values in _STEPS.items():
        for value in values:
            face = main_face(member, example.Alteration(**{option: value}))
            rows.append([f"--{option} {value}", *_cells(face)])
    say_table(["Photo", "Score", "Threshold", "From 0 to 1", "Result"], rows)
    say("")
    say("Combine these options to try your own. For the same in a browser, run: facesim app")


def _explained(face: "Face | None") -> list[str]:
    if face is None or face.explanation is None:
        return ["No face was found."]
    explanation = face.explanation
    lines = [f"Result: {face.label}", explanation.about_the_score, explanation.about_the_threshold]
    return [line for line in [*lines, *face.explanations] if line]


def _cells(face: "Face | None") -> list[str]:
    if face is None or face.explanation is None:
        return ["", "", "", "no face found"]
    explanation = face.explanation
    score = explanation.printed(explanation.score)
    threshold = explanation.printed(explanation.threshold)
    return [score, threshold, _bar(explanation.score, explanation.threshold), face.label]


def _bar(score: float, threshold: float) -> str:
    filled = max(int(score * _BAR_WIDTH), 0)
    bar = ("#" * filled).ljust(_BAR_WIDTH, ".")
    mark = max(int(threshold * _BAR_WIDTH), 0)
    return f"{bar[:mark]}|{bar[mark:]}"
