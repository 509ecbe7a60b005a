"""facesim calibrate"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import progress_bar, remark, say, say_json, say_table
from facesim.cli.opening import load_models, open_recognizer, report_written
from facesim.config import Config
from facesim.disk import check_outputs, replacing
from facesim.errors import InvalidInputError
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.evaluation.findings import Findings
    from facesim.recognition.calibration import LabelledPhoto

_MIX_UPS_SHOWN = 20


@shared.configured(shared.GALLERY_IF_GIVEN, shared.PACK, shared.INFERENCE)
@shared.with_labelled_columns
def calibrate(
    config: Config,
    columns: dict[str, str | None],
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FOLDER|TABLE]",
            help="A folder (Name/photo.jpg), or a table of names and photos.  [default: the gallery]",
        ),
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Save the result, and any --fmr, in the gallery.")] = False,
    fmr: options.Fmr = None,
    threshold: options.Threshold = None,
    group_by: Annotated[
        str | None, typer.Option(metavar="HEADING", help="Report the error rates for each value of this column.")
    ] = None,
    compare: Annotated[
        str | None, typer.Option(metavar="PACK", help="Also measure this model pack, and compare the two.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    root: options.Root = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Measure the error rates on your own people.

    Example: facesim calibrate people.csv --group-by Site --compare buffalo_sc --report rates.html
    """
    from facesim.evaluation.findings import Findings
    from facesim.matching.thresholds import Rule
    from facesim.tables.folders import SkippedFiles, named_photos
    from facesim.tables.labelled import LabelledTable
    from facesim.tables.locating import PhotosOnDisk
    from facesim.tables.reading import read_table

    skipped = SkippedFiles()
    rule = Rule(fmr, threshold)
    entries: list[LabelledPhoto] = []
    left_out = 0
    if source and not source.is_dir():
        photos = PhotosOnDisk(root or source.parent)
        table = LabelledTable.of(read_table(source, sheet, encoding), columns, photos, group_by)
        entries = list(table.entries)
        left_out = table.left_out
    elif group_by is not None:
        raise InvalidInputError("--group-by names a column, so give a table of names and photos.")
    elif source:
        entries = list(named_photos(source, skipped))
    elif compare:
        raise InvalidInputError("--compare embeds the photos again, so give a folder or a table of them.")
    if report:
        inputs = [source] if source else []
        inputs += [entry[1] for entry in entries if isinstance(entry[1], Path)]
        check_outputs([report], inputs)
    if apply or source is None:
        config = config.with_a_gallery()
    recognizer = open_recognizer(config, create=apply and bool(source))
    rivals = [open_recognizer(replace(config, pack=compare, gallery=None))] if compare else []
    if compare == recognizer.pack:
        raise InvalidInputError(f"{compare} is the pack in use. Choose another to compare it with.")
    if source:
        load_models(recognizer, yes)
        for rival in rivals:
            load_models(rival, yes)
    with progress_bar("Embedding") as update:
        result = recognizer.calibrate(entries if source else None, update)
        rival_results = {rival.pack: rival.calibrate(entries, update) for rival in rivals}
    if left_out:
        result.notes.append(f"Left out, without a name or a photo that was found: {counted(left_out, 'row')}.")
    findings = Findings(recognizer.pack, result, recognizer.policy(), rule, rival_results)
    if report:
        with replacing(report) as file:
            file.write(findings.report(source.absolute().name if source else "The gallery"))
        remark(f"Wrote {report}")
    if apply:
        recognizer.gallery.apply(result, fmr=fmr, threshold=threshold)
    final = recognizer.threshold() if apply else recognizer.threshold(result.people)
    if json:
        say_json(findings.as_json() | {"threshold": final.cosine, "applied": apply})
    else:
        _describe(findings)
    if skipped:
        remark(str(skipped))
    if apply:
        message = f"Applied. {final}"
        if final.basis == "fixed" and not rule:
            message += " The saved fixed threshold still decides; --fmr takes its place."
        remark(message)
        report_written(recognizer.gallery)


def _describe(findings: "Findings") -> None:
    result = findings.calibration
    conclusion = findings.conclusion
    say(f"{conclusion.headline}. {conclusion.evidence} {conclusion.advice}")
    for mix_up in result.mix_ups[:_MIX_UPS_SHOWN]:
        say(f"  {mix_up.description}")
    say(f"{result.people:,} people, {result.photos:,} photos. Intervals are 95 %, and count people.")
    for listing in findings.listings():
        say("")
        say(f"{listing.title}:")
        say_table(listing.headings, listing.rows)
    for note in result.notes:
        say(note)
