"""facesim calibrate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from facesim.cli import options, shared
from facesim.cli.console import progress_bar, remark, say, say_json, say_table
from facesim.cli.opening import load_models, open_recognizer, report_written
from facesim.config import Config

_RATES_SHOWN = (1e-1, 1e-2, 1e-3, 1e-4)
_MIX_UPS_SHOWN = 20


@shared.configured(shared.GALLERY_IF_GIVEN, shared.PACK, shared.INFERENCE)
def calibrate(
    config: Config,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="Name/photo.jpg.  [default: the gallery]")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Save the result, and any --fmr, in the gallery.")] = False,
    fmr: options.Fmr = None,
    threshold: options.Threshold = None,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Measure the error rates on your own people.

    Example: facesim calibrate --apply
    """
    from facesim.evaluation.conclusion import Conclusion
    from facesim.evaluation.rates import percent
    from facesim.matching.thresholds import Rule
    from facesim.tables.folders import SkippedFiles, named_photos
    from facesim.words import one_in

    skipped = SkippedFiles()
    rule, entries = Rule(fmr, threshold), named_photos(folder, skipped) if folder else None
    if apply or folder is None:
        config = config.with_a_gallery()
    recognizer = open_recognizer(config, create=apply and bool(folder))
    if entries:
        load_models(recognizer, yes)
    with progress_bar("Embedding") as update:
        result = recognizer.calibrate(entries, update)
    now = recognizer.threshold(result.people)
    policies = {"now": recognizer.policy()}
    conclusion = Conclusion.of(result, policies["now"])
    mix_ups = [mix_up.description for mix_up in result.mix_ups]
    if result.curve:
        asked = {"asked": rule} if rule else {}
        rules = asked | {one_in(rate): Rule(fmr=rate) for rate in _RATES_SHOWN}
        policies |= {title: result.policy(one) for title, one in rules.items()}
    rows = [
        (title, policy.threshold(result.people).cosine, *result.rates(policy)) for title, policy in policies.items()
    ]
    if apply:
        recognizer.gallery.apply(result, fmr=fmr, threshold=threshold)
    final = recognizer.threshold() if apply else now
    if json:
        points: list[dict[str, Any]] = [
            {"rule": title, "threshold": cosine, "strangers_named": vars(named), "missed": missed and vars(missed)}
            for title, cosine, named, missed in rows
        ]
        facts = {key: getattr(result, key) for key in ("people", "photos", "measures", "notes")}
        facts |= {"promise": conclusion.promise, "should_apply": conclusion.should_apply, "mix_ups": mix_ups}
        say_json(facts | {"threshold": final.cosine, "applied": apply, "points": points})
    else:
        say(f"{conclusion.headline}. {conclusion.evidence} {conclusion.advice}")
        for mix_up in mix_ups[:_MIX_UPS_SHOWN]:
            say(f"  {mix_up}")
        say(f"{result.people:,} people, {result.photos:,} photos. Intervals are 95 %, and count people.")
        say_table(
            ("Rule", "Threshold", "Strangers named", "Enrolled missed"), [(t, f"{c:.3f}", *r) for t, c, *r in rows]
        )
        if result.measures:
            say_table(("Measure", "Equal error rate"), [(name, percent(eer)) for name, eer in result.measures.items()])
        for note in result.notes:
            say(note)
    if skipped:
        remark(str(skipped))
    if apply:
        unused = (
            " The saved fixed threshold still decides; --fmr takes its place."
            if final.basis == "fixed" and not rule
            else ""
        )
        remark(f"Applied. {final}{unused}")
        report_written(recognizer.gallery)
