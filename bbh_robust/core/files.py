"""Writes files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    draft = draft_for(path)
    try:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb", buffering=1 << 18) as file:
                yield file
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)


def draft_for(path: Path) -> Path:
    """A name for the draft of one file. A whole folder has `folders.draft_of`."""
    return path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")  # Two runs may write one file at once.


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
