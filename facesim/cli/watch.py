"""facesim watch"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesim.cli import options, shared
from facesim.cli.console import SOME_REFUSED, confirm_certificate, progress_bar, remark, say, say_json
from facesim.cli.opening import load_models, open_recognizer
from facesim.config import Config
from facesim.disk import check_outputs, replacing
from facesim.errors import InvalidInputError, VideoError
from facesim.words import playing_time

if TYPE_CHECKING:
    from facesim.video.events import Event
    from facesim.video.watching import Watch

_POLL_SECONDS = 0.5


@shared.configured(shared.RULE, shared.GALLERY, shared.PACK, shared.INFERENCE)
def watch(
    config: Config,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="A video file, a stream's address, or a camera's number.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write who appeared when, as .csv or .xlsx.")
    ] = None,
    annotate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For one recording: write an .mp4 with boxes and names.")
    ] = None,
    aspect: options.Aspect = None,
    liveness: options.Liveness = False,
    trust_certificate: options.TrustCertificate = False,
    json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Print who arrives and leaves in a recording or at a camera. Nothing is logged or sent. Ctrl-C ends it.

    Example: facesim watch door.mp4 --out visits.csv --annotate names.mp4
    """
    from facesim.video.addresses import Source
    from facesim.video.certificates import certificate_of

    if annotate and (len(sources) > 1 or annotate.suffix.lower() != ".mp4"):
        raise InvalidInputError("--annotate takes the name of an .mp4 file, and goes with one recording.")
    files = [Path(source.address) for source in map(Source.of, sources) if source.kind == "file"]
    names = [Source.of(source).shown for source in sources]
    recognizer = open_recognizer(config)
    check_outputs([out, annotate], [*files, *Path(recognizer.gallery.place).glob("gallery.db*")])
    load_models(recognizer, yes, liveness=liveness or recognizer.gallery.settings.liveness_everywhere)
    printer = _Printer(json, len(sources) > 1, for_a_table=out is not None)
    live: list[Watch] = []
    failures = 0
    with ExitStack() as stack:
        for number, source in enumerate(sources, 1):
            try:
                certificate = None
                if trust_certificate and (parsed := Source.of(source)).is_encrypted:
                    certificate = certificate_of(parsed)
                    confirm_certificate(parsed.shown, certificate.fingerprint, yes)
                with progress_bar("Seconds watched") as update:
                    watcher = recognizer.watch(
                        source,
                        annotate=annotate,
                        progress=update,
                        liveness=liveness or None,
                        certificate=certificate,
                        aspect=aspect,
                    )
                    if names.count(watcher.name) > 1:
                        # Two streams of one recorder may differ only in the hidden parts of their addresses.
                        watcher.name += f" ({number})"
                    stack.enter_context(watcher)
                    if watcher.is_recording:
                        printer.follow(watcher)
                    else:
                        live.append(watcher)
            except VideoError as error:
                if len(sources) == 1:
                    raise
                remark(str(error))
                failures += 1
                continue
            if watcher.notice:
                remark(f"{watcher.name}: {watcher.notice}")
            if watcher.is_recording and watcher.trouble:
                remark(f"{watcher.name}: {watcher.trouble}")
                failures += 1
        _follow_together(live, printer.follow)
    if out:
        from facesim.tables.appearances import write_appearances

        with replacing(out) as file:
            write_appearances(file, out, printer.departures)
    if written := [str(path) for path in (out, annotate) if path]:
        remark(f"Wrote {' and '.join(written)}")
    if not printer.has_printed and not json:
        remark("Nobody appeared.")
    raise typer.Exit(SOME_REFUSED if failures else 0)


class _Printer:
    """Prints the events of one or more sources, which may be followed on different threads."""

    def __init__(self, json: bool, with_sources: bool, *, for_a_table: bool) -> None:
        self._json = json
        self._with_sources = with_sources
        self._for_a_table = for_a_table
        self._lock = threading.Lock()
        self.departures: list[tuple[Event, bool]] = []
        self.has_printed = False

    def follow(self, watch: "Watch") -> None:
        for event in watch:
            with self._lock:
                self.has_printed = True
                if event.type == "departure" and self._for_a_table:
                    self.departures.append((event, watch.is_recording))
                if self._json:
                    say_json(event.as_json(of_a_recording=watch.is_recording))
                else:
                    self._describe(event, watch.is_recording)

    def _describe(self, event: "Event", of_a_recording: bool) -> None:
        when = playing_time(event.time) if of_a_recording else f"{datetime.fromtimestamp(event.time):%Y-%m-%d %H:%M:%S}"
        source = f"{event.camera}  " if self._with_sources else ""
        verb = "arrived" if event.type == "arrival" else "left"
        say(f"{source}{when}  {verb:<7}  {event.label}")
        if event.type == "arrival":
            for warning in event.warnings:
                remark(f"{event.label}. {warning}")


def _follow_together(watches: list["Watch"], follow: Callable[["Watch"], None]) -> None:
    """Follow the live sources until Ctrl-C, and report when one goes down or comes back."""
    if not watches:
        return
    troubles: dict[Watch, str | None] = dict.fromkeys(watches)
    noticed: set[Watch] = set()
    remark(f"Watching {', '.join(watcher.name for watcher in watches)}. Ctrl-C ends it.")
    with ThreadPoolExecutor(len(watches)) as pool:
        following = [pool.submit(follow, watcher) for watcher in watches]
        try:
            with suppress(KeyboardInterrupt):
                while not wait(following, _POLL_SECONDS).done:
                    for watcher in watches:
                        _report_changes(watcher, troubles, noticed)
        finally:
            for watcher in watches:
                watcher.stop()
    for future in following:
        future.result()


def _report_changes(watcher: "Watch", troubles: dict["Watch", str | None], noticed: set["Watch"]) -> None:
    """Report what is new about a source. `troubles` and `noticed` record what has been reported."""
    # Another thread changes `trouble` and `notice`, so each is read only once.
    trouble = watcher.trouble
    if trouble != troubles[watcher]:
        if trouble:
            remark(f"{watcher.name} is down. {trouble} Reconnecting.")
        else:
            remark(f"{watcher.name} is back.")
        troubles[watcher] = trouble
    if watcher not in noticed and (notice := watcher.notice):
        remark(f"{watcher.name}: {notice}")
        noticed.add(watcher)
