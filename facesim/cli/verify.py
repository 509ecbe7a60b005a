"""facesim verify"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import NO_MATCH, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config
from facesim.errors import InvalidInputError
from facesim.words import strangers_who_score_as_high

if TYPE_CHECKING:
    from facesim.recognition.verification import Verification


@shared.configured(shared.RULE, shared.GALLERY_IF_GIVEN, shared.PACK, shared.INFERENCE)
def verify(
    config: Config,
    photos: Annotated[
        list[Path], typer.Argument(metavar="PHOTO", help="Two photos, or one if you give --person or --document.")
    ],
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare one photo with this enrolled person.")
    ] = None,
    document: Annotated[
        Path | None, typer.Option(metavar="CARD", help="Compare one selfie with this identity document.")
    ] = None,
    by_external_id: options.ByExternalId = False,
    liveness: Annotated[
        bool | None,
        typer.Option(
            "--liveness/--no-liveness",
            help="Accept only a live face. A document is never checked.  [default: on with --document]",
        ),
    ] = None,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Say whether two photos show one person. Exits 0 if they do, and 1 if not.

    Example: facesim verify badge.jpg today.jpg
    """
    references = [reference for reference in (person, document) if reference is not None]
    if len(photos) + len(references) != 2:
        raise InvalidInputError("Give two photos, or --person NAME and one photo, or --document CARD and one selfie.")
    if liveness is None:
        liveness = document is not None
    if person is not None:
        config = config.with_a_gallery()
    recognizer = open_recognizer(config)
    load_models(recognizer, yes, liveness=liveness)
    if person is not None:
        result = recognizer.verify_person(options.who(person, by_external_id), photos[0], liveness=liveness)
    elif document is not None:
        result = recognizer.verify_document(photos[0], document, liveness=liveness)
    else:
        result = recognizer.verify(photos[0], photos[1], liveness=liveness)
    if json:
        say_json(result.as_json())
    else:
        _describe(result)
        if not result.uncertain:
            remark(f"The setting in use: {recognizer.threshold(1)}")
    raise typer.Exit(0 if result.match else NO_MATCH)


def _describe(result: "Verification") -> None:
    from facesim.recognition.verification import SAME_PICTURE

    if result.match:
        verdict = "Match"
    elif result.uncertain:
        verdict = "Uncertain"
    else:
        verdict = "No match"
    figures = f"score {result.score:.3f}, distance {result.distance:.3f}, threshold {result.threshold:.3f}"
    say(f"{verdict}: {figures}")
    if result.live:
        say("The liveness check passed.")
    if result.same_picture:
        say(SAME_PICTURE)
    if result.explanation and result.explanation.about_the_threshold:
        remark(result.explanation.about_the_threshold)
    if result.match and result.score_fmr is not None:
        remark(strangers_who_score_as_high(result.score_fmr))
    for portrait, photo in zip(result.portraits, result.photos, strict=True):
        if photo.reason:
            remark(f"{portrait.path or 'The photo'}: {photo.reason.message}")
        elif photo.faces > 1:
            remark(f"{portrait.path or 'The photo'} shows {photo.faces} faces; the main one was used.")
    for reason in result.reasons_of_the_pair:
        remark(reason.message)
