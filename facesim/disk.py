"""Writing files so that a reader sees the old one or the new one, never half of either."""

import errno
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from facesim.errors import InvalidInputError

PARTIAL_SUFFIX = ".partial"
_MAX_BYTES_OF_A_NAME = 100
_swept: set[Path] = set()


@contextmanager
def replacing(target: Path, *, public: bool = False, sweep_once: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `target` only if the block ends without an error.

    Only its owner can read it, unless it is `public`. A run that writes thousands of files to one folder passes
    `sweep_once`, so that the folder is searched for abandoned files only once.
    """
    with _writing(target, Path.replace, public=public, sweep_once=sweep_once) as file:
        yield file


def copy_to_new_file(source: Path, target: Path) -> None:
    """Copy a file with its modification time, or raise `FileExistsError`. Only its owner can read the copy."""
    status = source.stat()

    def finish(partial: Path, target: Path) -> None:
        os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
        _rename_without_replacing(partial, target)

    with source.open("rb") as original, _writing(target, finish, public=False, sweep_once=True) as copy:
        shutil.copyfileobj(original, copy)


def _rename_without_replacing(partial: Path, target: Path) -> None:
    try:
        # Unlike a rename, a link fails if the name is taken. The old name is removed afterwards.
        os.link(partial, target)
    except OSError:
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target)) from None
        # Memory cards and some network disks have no links.
        partial.rename(target)


@contextmanager
def _writing(
    target: Path, finish: Callable[[Path, Path], object], *, public: bool, sweep_once: bool
) -> Iterator[BinaryIO]:
    """Yield a hidden file beside `target`. Once that is complete, `finish` gets both paths."""
    if not (sweep_once and target.parent in _swept):
        _swept.add(target.parent)
        _remove_abandoned_files(target.parent)
    short_name = os.fsencode(target.name)[:_MAX_BYTES_OF_A_NAME].decode(errors="ignore")
    partial = target.with_name(f".{short_name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    mode = 0o666 if public else 0o600
    try:
        with ExitStack() as in_use:
            with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
                with suppress(OSError):  # Some network disks have no locks. Nothing is swept there either.
                    in_use.enter_context(_locked(partial))
                yield file
                file.flush()
                os.fsync(file.fileno())
            finish(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def _remove_abandoned_files(folder: Path) -> None:
    """Delete what killed runs have left half written. It may be biometric data, which no erasure would reach."""
    for partial in folder.glob(f".*.{'[0-9a-f]' * 8}{PARTIAL_SUFFIX}"):
        with suppress(OSError):
            # An empty file may be one whose writer has not locked it yet.
            if partial.stat().st_size or time.time() - partial.stat().st_mtime > 1:
                with _locked(partial):
                    partial.unlink()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Lock the file, or raise `OSError` if it is locked already.

    Windows needs no lock, as it does not delete an open file.

    `filelock` will not do here, because it empties the file that it locks.
    """
    if sys.platform == "win32":
        yield
    else:
        import fcntl

        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or would overwrite another file of the run."""
    taken = {_identity(path) for path in inputs}
    for output in outputs:
        if output is None:
            continue
        if _identity(output) in taken:
            raise InvalidInputError(f"{output} is also an input or another output of this run. Choose another name.")
        if output.is_dir():
            raise InvalidInputError(f"{output} is a folder. Give a file name.")
        if not output.parent.is_dir():
            raise InvalidInputError(f"Cannot write {output}: the folder {output.parent} does not exist.")
        if not os.access(output.parent, os.W_OK) or (output.exists() and not os.access(output, os.W_OK)):
            raise InvalidInputError(f"Cannot write {output}: permission denied.")
        if output.is_file():
            _check_not_open_elsewhere(output)
        taken.add(_identity(output))


def _check_not_open_elsewhere(path: Path) -> None:
    """Windows refuses to write a file that Excel has open, although its permissions allow it."""
    try:
        path.open("r+b").close()
    except PermissionError:
        raise InvalidInputError(
            f"Cannot write {path}: it is open in another program, such as Excel. Close it there, or use another name."
        ) from None


def make_output_folder(folder: Path) -> None:
    """Create a folder that only its owner can open, unless it exists. Refuse one that cannot be written to."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InvalidInputError(f"{folder} is not a folder.")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InvalidInputError(f"Cannot write to {folder}: permission denied.")


def is_same_file(first: Path, second: Path) -> bool:
    """Say whether two paths lead to one file or folder, which need not exist."""
    return _identity(first) == _identity(second)


def _identity(path: Path) -> tuple[int, int] | Path:
    """Return a key that is equal for all names of one file, also where the disk ignores case."""
    try:
        status = path.stat()
    except OSError:
        return Path(os.path.realpath(path))
    return status.st_dev, status.st_ino
