"""The commands that audit, check, improve and configure the whole gallery."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facesim.cli import options, shared
from facesim.cli.console import CHECK_FAILED, confirm, progress_bar, remark, say, say_json, say_table
from facesim.cli.opening import load_models, open_gallery, open_recognizer, report_written
from facesim.config import Config
from facesim.errors import DamagedGalleryError, InvalidInputError
from facesim.frontdesk import kiosk
from facesim.words import counted

if TYPE_CHECKING:
    from facesim.library.gallery import Gallery
    from facesim.settings import Settings


@shared.configured(shared.GALLERY, shared.MODELS)
def audit(
    config: Config,
    dismiss: Annotated[list[int] | None, typer.Option(metavar="N", help="Dismiss finding number N.")] = None,
    dismissed: Annotated[bool, typer.Option("--dismissed", help="List the dismissed findings.")] = False,
    restore: Annotated[list[int] | None, typer.Option(metavar="N", help="Restore dismissed finding number N.")] = None,
    json: options.Json = False,
) -> None:
    """Find people who are enrolled twice, wrong photos, look-alikes and poor photos."""
    gallery = open_gallery(config)
    wants_dismissed = dismissed or bool(restore)
    if dismiss and wants_dismissed:
        raise InvalidInputError("--dismiss cannot be combined with --dismissed or --restore.")
    listed = (finding for finding in gallery.audit(with_dismissed=True) if finding.dismissed == wants_dismissed)
    findings = dict(enumerate(listed, 1))
    if numbers := dismiss or restore:
        if unknown := set(numbers) - set(findings):
            raise InvalidInputError(f"There is no finding {min(unknown)}; the audit has {len(findings)}.")
        for number in dict.fromkeys(numbers):
            finding = findings[number]
            if restore:
                gallery.restore(finding)
                say(f"Restored: {finding}")
            else:
                gallery.dismiss(finding)
                say(f"Dismissed: {finding}")
        report_written(gallery)
    elif json:
        for finding in findings.values():
            say_json(finding.as_json())
    else:
        if findings:
            rows = [(number, finding.kind, f"{finding.score:.3f}", finding) for number, finding in findings.items()]
            say_table(("#", "Kind", "Score", "Finding"), rows)
        remark(counted(len(findings), "finding"))
        if any(finding.kind == "same_person" and not finding.dismissed for finding in findings.values()):
            remark(
                "If two entries are one person, run `facesim gallery merge`. If a photo is under the wrong name, "
                "find its id with `facesim gallery show NAME`, and run `facesim gallery remove NAME --photo ID`."
            )


@shared.configured(shared.GALLERY, shared.MODELS)
def check(
    config: Config,
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild vectors, templates and the index first.")] = False,
    json: options.Json = False,
) -> None:
    """Verify the database, the vectors, the templates and the index. Exits 1 if anything is wrong."""
    advice = "Restore the gallery from a backup, or remove the people named." if repair else "Try --repair."
    try:
        gallery = open_gallery(config)
        problems = gallery.check(repair=repair)
    except DamagedGalleryError as error:
        problems = [str(error)]
        advice = "--repair cannot fix this. Restore the gallery from a backup."
    if json:
        say_json({"ok": not problems, "problems": problems})
    else:
        for line in problems or ["The gallery is sound."]:
            say(line)
    if problems:
        remark(advice)
        raise typer.Exit(CHECK_FAILED)
    if repair or gallery.erasure_pending:
        report_written(gallery)


@shared.configured(shared.GALLERY, shared.INFERENCE)
def improve(config: Config, json: options.Json = False) -> None:
    """Realign photos that an earlier version of facesim stored, so that people are recognised more often.

    The app can run meanwhile. If this is stopped, run it again.
    """
    recognizer = open_recognizer(config)
    if recognizer.gallery.improvable():
        load_models(recognizer, yes=False)
    with progress_bar("Improving") as update:
        improved = recognizer.gallery.improve(update)
    if json:
        say_json({"improved": improved})
    else:
        say(f"Improved {counted(improved, 'photo')}." if improved else "No photo can be improved.")
    if improved:
        report_written(recognizer.gallery)


# Each key is a field of `Settings`. The option's value is saved as it is given.
_SETTING_OPTIONS = {
    "liveness": Annotated[
        bool | None,
        typer.Option("--liveness/--no-liveness", help="Require a live face at the kiosk, at cameras and for the log."),
    ],
    "liveness_everywhere": Annotated[
        bool | None,
        typer.Option(
            "--liveness-everywhere/--no-liveness-everywhere", help="Also require it in `watch` and on the pages."
        ),
    ],
    "log": Annotated[bool | None, typer.Option("--log/--no-log", help="Keep a check-in log.")],
    "learn": Annotated[
        bool | None, typer.Option("--learn/--no-learn", help="Add photos from logged visits to their people.")
    ],
    "log_days": Annotated[int | None, typer.Option(metavar="N", help="How many days the log keeps a visit.")],
    "history_days": Annotated[
        int | None, typer.Option(metavar="N", min=1, max=3650, help="How many days the history keeps an entry.")
    ],
    "open": Annotated[
        str | None, typer.Option(metavar="HOURS", help='The opening hours, such as "Mon-Fri 08:00-18:00".')
    ],
}


@shared.configured(shared.GALLERY, shared.MODELS)
@shared.with_changes(_SETTING_OPTIONS)
def settings(
    config: Config,
    *,
    fmr: options.Fmr = None,
    threshold: options.Threshold = None,
    reset: Annotated[bool, typer.Option("--reset", help="Clear the rate, the threshold and the calibration.")] = False,
    changes: dict[str, Any],
    kiosk_message: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=TEXT", help='Reword a kiosk message, as in "en.welcome=Hello, {name}". Repeat it for several.'
        ),
    ] = None,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Show or change the gallery's settings, which the app, the commands and the API all use.

    Example: facesim gallery settings --fmr 0.0001 --log
    """
    if reset:
        changes |= {"fmr": None, "threshold": None, "calibration": None}
    if fmr is not None:
        changes["fmr"] = fmr
    if threshold is not None:
        changes["threshold"] = threshold
    reworded = _parse_kiosk_messages(kiosk_message or [])
    kiosk.checked(reworded)
    recognizer = open_recognizer(config, create=bool(changes or reworded) and not reset)
    _confirm_what_is_deleted(recognizer.gallery, changes.get("log_days"), changes.get("history_days"), yes)
    saved = recognizer.gallery.configure(**changes) if changes else recognizer.gallery.settings
    if reworded:
        saved = recognizer.gallery.reword_kiosk(reworded)
    in_force = recognizer.threshold()
    if json:
        facts = {"pack": recognizer.pack, "calibrated": saved.calibration is not None, "in_force": vars(in_force)}
        say_json(saved.as_json() | facts)
    else:
        say(f"Pack: {recognizer.pack}")
        say(str(in_force))
        _describe_settings(saved)
    if changes or reworded:
        report_written(recognizer.gallery)


def _parse_kiosk_messages(assignments: list[str]) -> dict[str, str]:
    messages = {}
    for assignment in assignments:
        key, equals_sign, text = assignment.partition("=")
        if not equals_sign:
            raise InvalidInputError(
                f"--kiosk-message takes a key, an equals sign and the text, not {assignment[:60]!r}."
            )
        messages[key.strip()] = text
    return messages


def _describe_settings(saved: "Settings") -> None:
    learning = _on_or_off(saved.learn)
    if saved.learn and not saved.log:
        learning = "on, once the log is"
    say(f"Calibration: {'on your own people' if saved.calibration else 'none'}")
    say(f"Liveness for cameras: {_on_or_off(saved.liveness)}")
    say(f"Liveness on the pages and in `watch`: {_on_or_off(saved.liveness_everywhere)}")
    say(f"Check-in log: {_on_or_off(saved.log)}, kept for {counted(saved.log_days, 'day')}")
    say(f"Opening hours: {saved.open or 'always'}")
    say(f"Learning from visits: {learning}")
    say(f"History of changes: kept for {counted(saved.history_days, 'day')}")
    for key, text in saved.kiosk_messages.items():
        say(f"Kiosk message {key}: {text}")


def _on_or_off(switch: bool) -> str:
    return "on" if switch else "off"


def _confirm_what_is_deleted(gallery: "Gallery", log_days: int | None, history_days: int | None, yes: bool) -> None:
    losses = []
    if log_days is not None and log_days > 0:
        visits = gallery.count_visits_lost(log_days)
        if visits:
            losses.append(f"{counted(visits, 'visit')} of the log")
    if history_days:
        entries = gallery.count_history(until=datetime.now(UTC) - timedelta(days=history_days))
        if entries:
            losses.append(f"{counted(entries, 'entry', 'entries')} of the history")
    if losses:
        remark(f"The shorter retention deletes {' and '.join(losses)}.")
        confirm("Delete them for good?", yes)
