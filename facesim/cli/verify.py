"""facesim verify"""

from pathlib import Path
from typing import Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import NO_MATCH, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config
from facesim.errors import InvalidInputError


@shared.configured(shared.RULE, shared.GALLERY_IF_GIVEN, shared.PACK, shared.INFERENCE)
def verify(
    config: Config,
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO", help="Two photos or, with --person, one.")],
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare one photo with this enrolled person.")
    ] = None,
    by_external_id: options.ByExternalId = False,
    liveness: options.Liveness = False,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Say whether two photos show one person. Exits 0 if they do, and 1 if not.

    Example: facesim verify badge.jpg today.jpg
    """
    from facesim.recognition.results import SAME_PICTURE

    if len(photos) != (2 if person is None else 1):
        raise InvalidInputError("Give two photos, or --person NAME and one photo.")
    if person is not None:
        config = config.with_a_gallery()
    recognizer = open_recognizer(config)
    load_models(recognizer, yes, liveness=liveness)
    if person is None:
        result = recognizer.verify(photos[0], photos[1], liveness=liveness)
    else:
        result = recognizer.verify_person(options.who(person, by_external_id), photos[0], liveness=liveness)
    if json:
        say_json(result.as_json())
    else:
        figures = f"score {result.score:.3f}, distance {result.distance:.3f}, threshold {result.threshold:.3f}"
        say(f"{'Match' if result.match else 'Uncertain' if result.uncertain else 'No match'}: {figures}")
        for warning in result.warnings:
            remark(warning)
        if result.same_picture:
            say(SAME_PICTURE)
        if not result.warnings:
            remark(str(recognizer.threshold(1)))
        for portrait in result.portraits:
            if portrait.faces > 1:
                remark(f"{portrait.path} shows {portrait.faces} faces; the main one was used.")
            if portrait.liveness in ("too_small", "spoof"):
                remark(f"{portrait.path}: the face is {'too small to judge' if portrait.live is None else 'not live'}.")
    raise typer.Exit(0 if result.match else NO_MATCH)
