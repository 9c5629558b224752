"""A folder of results, which one command writes at a time, and whose files change all together or not at all."""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from bbh_robust.core.errors import StorageError
from bbh_robust.core.files import writing_to

_LOCK, _DRAFT = ".bbh-robust-lock", ".bbh-robust-draft"


@contextmanager
def claim_folder(chosen: Path | None, hint: str) -> Iterator[Path]:
    """Makes sure at the start that results can be written. A new folder that stays empty is removed."""
    with writing_to(chosen or Path("reports")):
        existed = chosen is not None and chosen.exists()
        folder = chosen or _new_folder(hint)
        folder.mkdir(parents=True, exist_ok=True)
        lock = _lock(folder / _LOCK)
    try:
        shutil.rmtree(draft_of(folder), ignore_errors=True)  # A command that was killed leaves its draft.
        with writing_to(folder):
            draft_of(folder).mkdir()
        yield folder
    finally:
        shutil.rmtree(draft_of(folder), ignore_errors=True)
        with suppress(OSError):
            _unlock(lock, folder / _LOCK)
            if not existed:
                folder.rmdir()


def draft_of(folder: Path) -> Path:
    """Where the files of a claimed folder are written, until all of them are whole."""
    return folder / _DRAFT


def move_in(draft: Path, folder: Path, names: Sequence[str]) -> None:
    """Replaces the folder's files of these names by those in the draft. If a move fails, all are undone.

    The first name is the first to leave and the last to arrive, so that even after a kill it marks a whole folder.
    """
    old = draft / "replaced"
    moves = [(folder / name, old / name) for name in names if (folder / name).is_file()]
    moves += [(draft / name, folder / name) for name in reversed(names) if (draft / name).exists()]
    with writing_to(folder):
        folder.mkdir(exist_ok=True)
        old.mkdir()
        begun = []
        try:
            for source, target in moves:
                begun.append((source, target))
                source.replace(target)
        except BaseException:
            for source, target in reversed(begun):
                if not source.exists():
                    target.replace(source)
            raise


def _new_folder(hint: str) -> Path:
    name = time.strftime("%Y%m%d-%H%M%S-") + re.sub(r"[^A-Za-z0-9.]+", "-", hint.rsplit("/")[-1])[:40].strip("-.")
    numbers = count(2)
    folder = Path("reports", name)
    folder.parent.mkdir(exist_ok=True)
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = folder.with_name(f"{name}-{next(numbers)}")


def _in_use(lock: Path) -> StorageError:
    return StorageError(f"another run is writing to {lock.parent}. Wait for it, or give this one an --out of its own.")


# The system lifts either kind of lock when its process dies, so a file that a kill leaves behind blocks nothing.
if sys.platform == "win32":

    def _lock(path: Path) -> BinaryIO:
        try:
            path.unlink(missing_ok=True)  # Windows refuses this while the file is open.
        except PermissionError:
            raise _in_use(path) from None
        return path.open("xb")

    def _unlock(file: BinaryIO, path: Path) -> None:
        file.close()
        path.unlink()

else:
    import fcntl

    def _lock(path: Path) -> BinaryIO:
        while True:
            file = path.open("ab")
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.close()
                raise _in_use(path) from None
            except OSError:  # Some clusters' file systems have no locks.
                return file
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    return file
            file.close()  # Its last holder deleted it in the meantime.

    def _unlock(file: BinaryIO, path: Path) -> None:
        with file:
            path.unlink()
