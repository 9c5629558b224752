"""Writes files whole or not at all."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from bbh_robust.core.errors import StorageError


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"cannot write to {path} ({error.strerror or error}). Free space or choose another place."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Writes a draft, which takes the place of `path` once it is whole. A full disk thus leaves the old file."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        with writing_to(path), path.open("wb") as file:
            yield file
        return
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")  # Two runs may write one file at once.
    try:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)


def remove(*paths: Path) -> None:
    for path in paths:
        with writing_to(path):
            path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def claim_folder(chosen: Path | None, hint: str) -> Iterator[Path]:
    """Makes sure at the start that results can be written. A new folder that stays empty is removed."""
    with writing_to(chosen or Path("reports")):
        existed = chosen is not None and chosen.exists()
        folder = chosen or _new_folder(hint)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    try:
        yield folder
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()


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
