"""facesim batch"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, progress_bar, remark, say, say_json, say_table
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config
from facesim.disk import check_outputs, replacing
from facesim.errors import InvalidInputError
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.batch.scoring import Scored
    from facesim.gallery.mark import Mark


@shared.configured(shared.RULE, shared.GALLERY_IF_GIVEN, shared.PACK, shared.INFERENCE)
@shared.with_pair_columns
def batch(
    config: Config,
    columns: dict[str, str | None],
    source: Annotated[
        Path, typer.Argument(metavar="PAIRS|FOLDER", help="A table of pairs, LFW's pairs.txt, or a folder of photos.")
    ],
    root: options.Root = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The results, as .csv or .xlsx.")] = Path("results.csv"),
    doubtful: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write only the rows to review.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    previous: Annotated[
        Path | None, typer.Option(metavar="RESULTS", help="Copy the review marks from this earlier results file.")
    ] = None,
    job: Annotated[
        Literal["repeats", "people"] | None,
        typer.Option(
            help="For a folder: find repeated people, or treat each subfolder as one person.  [default: guessed]"
        ),
    ] = None,
    no_faces: Annotated[bool, typer.Option("--no-faces", help="Leave the faces out of the report.")] = False,
    liveness: Annotated[
        bool | None,
        typer.Option(
            "--liveness/--no-liveness", help="With --document-column: each selfie must be live.  [default: on]"
        ),
    ] = None,
    group_by: Annotated[
        str | None, typer.Option(metavar="HEADING", help="Report the error rates for each value of this column.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue an interrupted run that had the same --out.")
    ] = False,
    max_pairs: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=2,
            max=5_000_000,
            help="For a folder: use a random sample if there are more pairs than this.",
        ),
    ] = 100_000,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For a folder: the seed of the random sample.")] = 0,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Verify many pairs of photos, or photos against enrolled people.

    Example: facesim batch pairs.xlsx --root photos --report report.html
    """
    from facesim.batch.folders import about_a_guess, likely_job, pairs_by_subfolder
    from facesim.batch.journal import journal_path, keeping_journal
    from facesim.batch.pairs import pairs_in_table
    from facesim.batch.results import EarlierMarks, write_results
    from facesim.batch.scoring import find_duplicates, score_pairs
    from facesim.tables.folders import SkippedFiles, named_photos
    from facesim.tables.locating import PhotosOnDisk, check_first_paths
    from facesim.tables.reading import read_table
    from facesim.tables.writing import check_fits

    skipped = SkippedFiles()
    pairs = None
    notes = []
    earlier = EarlierMarks({}, [])
    if columns["document"] is None and liveness:
        raise InvalidInputError("A batch checks liveness only for selfies. Give --document-column too.")
    if previous:
        earlier = EarlierMarks.of(read_table(previous), datetime.fromtimestamp(previous.stat().st_mtime, UTC))
    if source.is_dir():
        for flag, heading in (("--group-by", group_by), ("--document-column", columns["document"])):
            if heading is not None:
                raise InvalidInputError(f"{flag} names a column of a table, and a folder has none.")
        paths = [photo.relative_to(source).as_posix() for _, photo in named_photos(source, skipped)]
        photos = PhotosOnDisk(source)
        if job is None and any("/" in path for path in paths):
            notes.append(f"{about_a_guess(likely_job(paths))} That is a guess. Use --job to choose.")
        if (job or likely_job(paths)) == "people":
            pairs = pairs_by_subfolder([(path, path) for path in paths], max_pairs, seed)
    else:
        if job:
            raise InvalidInputError("--job is for a folder. A table names its pairs itself.")
        pairs = pairs_in_table(read_table(source, sheet, encoding), columns, group_by)
        pairs = replace(pairs, checks_liveness=liveness is not False)
        paths = pairs.paths
        photos = PhotosOnDisk(root or source.parent)
    check_first_paths(paths, photos)
    tables = [out, doubtful] if doubtful else [out]
    outputs = [*tables, report] if report else tables
    inputs = [source]
    # Only an output that already exists could be one of the photos.
    if any(output.exists() for output in outputs):
        inputs += [Path(found) for found in map(photos.find, paths) if found]
    check_outputs(outputs, inputs)
    if previous:
        # The new results hold only the marks that still apply, so they must not take the old ones' place.
        check_outputs(outputs, [previous])
    check_outputs([journal_path(out)], [source, *outputs])
    for table in tables:
        check_fits(table, len(pairs or paths))
    if pairs and pairs.a_holds != "photo":
        config = config.with_a_gallery()
    recognizer = open_recognizer(config)
    stored = recognizer.gallery.marks() if config.gallery else {}
    marks = _latest_marks(stored, earlier.marks)
    for table in tables:
        if _holds_other_marks(table, marks):
            raise InvalidInputError(
                f"{table} holds marks that would be lost. Give it as --previous, and write to another file."
            )
    load_models(recognizer, yes, liveness=bool(pairs and pairs.selfies_must_be_live))
    with keeping_journal(out, recognizer.models.pipeline().fingerprint, resume=resume) as journal:
        with progress_bar("Embedding") as update:
            if pairs is None:
                result = find_duplicates(recognizer, paths, photos, update, journal)
            else:
                result = score_pairs(recognizer, pairs, photos, update, journal)
        name = source.absolute().name
        result = result.with_marks(marks).with_dismissals(earlier.dismissals)
        result = result.noting(*notes, *earlier.notes_on(result))
        with replacing(out) as file:
            write_results(file, out, result, name)
        if doubtful:
            with replacing(doubtful) as file:
                write_results(file, doubtful, result, name, result.rows_to_review)
        if report:
            from facesim.batch.report import render_report

            with replacing(report) as file:
                file.write(render_report(recognizer, result, photos, name, faces=not no_faces))
    if json:
        _summarise_as_json(result)
    else:
        _summarise(result)
    if skipped:
        remark(str(skipped))
    remark(f"Wrote {', '.join(map(str, outputs))}")
    raise typer.Exit(0 if result.usable.all() else SOME_REFUSED)


def _latest_marks(stored: Mapping[str, "Mark"], carried_over: Mapping[str, "Mark"]) -> dict[str, "Mark"]:
    """Merge the marks. Of two marks on one pair, the later one counts, to the second."""
    pairs_and_marks = [*stored.items(), *carried_over.items()]
    pairs_and_marks.sort(key=lambda pair_and_mark: pair_and_mark[1].time.replace(microsecond=0))
    return dict(pairs_and_marks)


def _holds_other_marks(results: Path, known: Mapping[str, "Mark"]) -> bool:
    from facesim.batch.results import EarlierMarks
    from facesim.tables.reading import read_table

    if not results.is_file():
        return False
    # A file that cannot be read as results holds no marks.
    with suppress(InvalidInputError):
        marks = EarlierMarks.of(read_table(results), datetime.now(UTC))
        return not marks.are_all_in(known)
    return False


def _summarise_as_json(result: "Scored") -> None:
    from facesim.batch.summary import Summary, by_group

    fields = Summary.of(result).as_json() | {"threshold": result.threshold.cosine, "review": result.left_to_review}
    fields["warned"] = fields["uncertain"]
    fields |= {"marked": len(result.marks), "notes": result.notes}
    if result.dismissed:
        fields["dismissed"] = len(result.dismissed)
    if result.pairs.unread_labels:
        fields["unread_labels"] = result.pairs.unread_labels
    if result.photos_searched is not None:
        fields |= {"photos": result.photos_searched, "repeated": result.repeated}
    groups = {name: group.as_json() for name, group in by_group(result).items()}
    if groups:
        fields["groups"] = groups
    say_json(fields)


def _summarise(result: "Scored") -> None:
    from facesim.batch.summary import Summary, by_group
    from facesim.evaluation.rates import percent

    summary = Summary.of(result)
    uncertain = f"{summary.uncertain:,} uncertain, " if summary.uncertain else ""
    say(
        f"{counted(summary.pairs, 'pair')}: {summary.matches:,} match, {summary.mismatches:,} do not, {uncertain}"
        f"{summary.pairs - summary.scored:,} could not be scored. {result.left_to_review:,} to review."
    )
    say(str(result.threshold))
    for note in result.notes:
        say(note)
    if result.photos_searched is not None:
        for photos in result.repeated:
            say(f"One person: {', '.join(photos)}")
    figures = {
        "False match rate": summary.fmr,
        "False non-match rate": summary.fnmr,
        "Equal error rate": percent(summary.tradeoff.eer) if summary.tradeoff else None,
        "Accuracy": summary.accuracy,
        "Ten-fold accuracy": percent(summary.fold_accuracy) if summary.fold_accuracy else None,
    }
    for title, figure in figures.items():
        if figure:
            say(f"{title}: {figure}")
    if groups := by_group(result):
        rows = [
            (name, group.pairs, group.scored, group.matches, group.fmr, group.fnmr) for name, group in groups.items()
        ]
        say_table(("Group", "Pairs", "Scored", "Match", "FMR", "FNMR"), rows)
