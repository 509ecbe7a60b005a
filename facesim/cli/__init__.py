"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import sys

import typer

from facesim.cli import (
    app,
    batch,
    calibrate,
    camera,
    cluster,
    demo,
    embed,
    enroll,
    gallery,
    identify,
    keys,
    log,
    models,
    verify,
    watch,
)
from facesim.cli.console import COULD_NOT_RUN, remark
from facesim.errors import FacesimError
from facesim.version import VERSION

commands = typer.Typer(
    help="Face verification and identification at an error rate that you choose.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    app.app,
    demo.demo,
    enroll.enroll,
    identify.identify,
    cluster.cluster,
    verify.verify,
    batch.batch,
    embed.embed,
    calibrate.calibrate,
    watch.watch,
    log.log,
    log.checkin,
    log.attendance,
    log.history,
):
    commands.command()(command)
commands.add_typer(camera.commands, name="camera")
commands.add_typer(gallery.commands, name="gallery")
commands.add_typer(keys.commands, name="keys")
commands.add_typer(models.commands, name="models")


@commands.callback(invoke_without_command=True)
def _version(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    if version:
        print(f"facesim {VERSION}")
        raise typer.Exit


def main() -> None:
    # The garbage collection at exit would make a short command a tenth slower. All that matters is closed by then.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(prog_name="facesim")
    except FacesimError as error:
        remark(f"Error: {error}")
        sys.exit(COULD_NOT_RUN)
    except ImportError as error:
        advice = _advice_for(error)
        if advice is None:
            raise
        remark(f"Error: {advice}")
        sys.exit(COULD_NOT_RUN)
    except OSError as error:
        file_name = f": {error.filename}" if error.filename else ""
        remark(f"Error: {error.strerror or error}{file_name}.")
        sys.exit(COULD_NOT_RUN)


def _advice_for(error: ImportError) -> str | None:
    """Say what to install, if a library failed to load because the system lacks something."""
    if "libGL" in str(error) or "libg" in str(error):
        return f"OpenCV needs system libraries ({error}). On Debian: apt-get install libgl1 libglib2.0-0"
    if "DLL load failed" not in str(error):
        return None
    if "cv2" in str(error):
        return f"OpenCV cannot load ({error}). Windows N and Windows Server need the Media Feature Pack for it."
    return f"A library cannot load ({error}). Install the latest Microsoft Visual C++ Redistributable for x64."
