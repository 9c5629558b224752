"""Reads users' text files as people really save them. Any trouble is a UsageError that names the file."""

import codecs
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from bbh_robust.core.code_pages import likelier_code_page
from bbh_robust.core.errors import UsageError

MAX_FILE_BYTES = 100_000_000  # For what is read whole. A JSON Lines file may be larger, but none of its lines.
MAX_NESTING = 100
MAX_JSON_VALUES = 3_000_000  # In one document or line. Tiny values take many times their size in memory.

_BYTE_ORDER_MARKS = (  # UTF-32's come first, as one of them starts like UTF-16's.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_NOT_WINDOWS_1252 = re.compile(
    rb"""(?=[\x80-\xff]) (?:
        [\xc2\xc3][\x80-\xbf] | [\xe2-\xf4](?!\xa0)[\x80-\xbf]{2}  # UTF-8, where a French word may end in a hard space.
        | (?: ([\x80-\x9f\xa1-\xff]) (?!\1) ){5}  # A word in another script.
    )""",
    re.VERBOSE,
)
_UNDECODED = "\udfff"  # Stands for bytes that are no text in the file's encoding. Decoded text never has it.
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_JSON_SPACE = re.compile(r"[\s\ufeff]*")  # Files that were joined end to end keep their byte order marks.
_SURROGATE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)
_LONE_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)

codecs.register_error("bbh_robust.mark", lambda error: (_UNDECODED, getattr(error, "end", 0)))


class EncodingError(UsageError):
    """Text whose encoding is in doubt. `likely` is the best guess, if there is one."""

    def __init__(self, message: str, likely: str | None = None) -> None:
        super().__init__(message)
        self.likely = likely


def read_bytes(path: Path) -> bytes:
    with _opened(path) as file:
        return _read_whole(file, path)


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file with every line end as a line feed. UTF-8, UTF-16, UTF-32 and Windows-1252 need not be named."""
    return _whole_text(read_bytes(path), path, encoding)


def json_records(
    path: Path, *, parse_number: Callable[[str], Any] | None = None, encoding: str | None = None
) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a file, with its line number: one for JSON, one a line for JSON Lines.

    `parse_number` gets each number as it was typed, in place of int and float.
    """
    decoder = json.JSONDecoder(
        object_pairs_hook=_unique_keys, parse_int=parse_number, parse_float=parse_number, parse_constant=parse_number
    )
    with _opened(path) as file:
        lines = _filled_lines(file, path, encoding)
        try:
            for number, line in lines:  # Only the first, which yields nothing unless all of it can be read.
                yield from list(_values(line, decoder, path, number))
                break
        except _MalformedError:  # The first line is no value by itself, so values span lines.
            yield from _values(_whole_text(_read_whole(file, path), path, encoding), decoder, path, 1)
            return
        for number, line in lines:
            yield from _values(line, decoder, path, number)


class _MalformedError(UsageError):
    """Text that is not JSON."""


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file if path.is_file() else io.BytesIO(_read_at_most(file, path))  # A pipe cannot be read twice.
    except (OSError, ValueError) as error:
        cause = "it is a folder" if isinstance(error, IsADirectoryError) else getattr(error, "strerror", None) or error
        raise UsageError(f"cannot read {path}: {cause}. Check the path.") from error


def _read_whole(file: BinaryIO, path: Path) -> bytes:
    if file.seek(0, io.SEEK_END) > MAX_FILE_BYTES:
        raise _too_large(str(path))
    file.seek(0)
    return file.read()


def _read_at_most(file: BinaryIO, path: Path) -> bytes:
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise _too_large(str(path))
    return content


def _too_large(what: str) -> UsageError:
    return UsageError(f"{what} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")


def _whole_text(content: bytes, path: Path, encoding: str | None) -> str:
    with _decoded(io.BytesIO(content), path, encoding) as text:
        return _checked(text.read(), path, 1, encoding)


def _filled_lines(file: BinaryIO, path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    text = _decoded(file, path, encoding)
    for number, line in enumerate(iter(lambda: text.readline(MAX_FILE_BYTES + 1), ""), 1):
        if len(line) > MAX_FILE_BYTES:
            raise _too_large(f"{path}, line {number}")
        if not line.isspace():
            yield number, _checked(line.rstrip("\n"), path, number, encoding)


def _decoded(file: BinaryIO, path: Path, named: str | None) -> TextIO:
    encoding = _encoding(file, path, named)
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors="bbh_robust.mark")


def _encoding(file: BinaryIO, path: Path, named: str | None) -> str:
    """A byte order mark leaves no doubt, so it wins over a name. A folder may hold files of both sorts."""
    start = file.read(4096)
    for mark, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if named:
        name = codecs.lookup(named).name
        return f"{name}-{'be' if even > odd else 'le'}" if name in ("utf-16", "utf-32") else name
    if abs(even - odd) > len(start) / 8:  # Every second byte of ASCII is zero in UTF-16.
        return "utf-16-le" if odd > even else "utf-16-be"
    utf8 = codecs.getincrementaldecoder("utf-8")()
    try:
        for chunk in _chunks(file):
            utf8.decode(chunk)
        utf8.decode(b"", final=True)
    except UnicodeDecodeError:
        # Otherwise it stays UTF-8, and the error names the first line that is not.
        if not any(_NOT_WINDOWS_1252.search(chunk) for chunk in _chunks(file) if not chunk.isascii()):
            _refuse_another_code_page(file, path)
            return "cp1252"
    return "utf-8"


def _refuse_another_code_page(file: BinaryIO, path: Path) -> None:
    """The likelier one is not simply taken, since its near relatives differ from it in only a few letters."""
    if found := likelier_code_page(_chunks(file)):
        ours, theirs = (found.word.decode(encoding, "replace") for encoding in ("cp1252", found.encoding))
        raise EncodingError(
            f"{path} is in an old encoding that cannot be told for sure: {ours!r} in Windows-1252 is {theirs!r} in "
            f"{found.encoding}. Save the file as UTF-8 text.",
            found.encoding,
        )


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    """The file up to the size limit, in whole lines. The encoding of a larger file is judged from this much."""
    file.seek(0)
    while file.tell() < MAX_FILE_BYTES and (chunk := file.read(1 << 20)):
        yield chunk + file.readline(1 << 20)


def _checked(text: str, path: Path, first_line: int, encoding: str | None) -> str:
    undecoded = f"bytes that are not {encoding}" if encoding else "an unknown or mixed encoding"
    for mark, cause in (("\0", "binary data, not text"), (_UNDECODED, undecoded)):
        if (position := text.find(mark)) >= 0:
            line = first_line + text.count("\n", 0, position)
            error = EncodingError if mark == _UNDECODED else UsageError
            raise error(f"{path}, line {line}: {cause}. Save the file as UTF-8 text.")
    return text


def _values(text: str, decoder: json.JSONDecoder, path: Path, line: int) -> Iterator[tuple[int, Any]]:
    """The values in text that starts at `line`."""
    if _punctuation(text) > MAX_JSON_VALUES and _punctuation(_JSON_STRING.sub("", text)) > MAX_JSON_VALUES:
        raise UsageError(f"{path}, line {line}: over the limit of {MAX_JSON_VALUES:,} JSON values. Use JSON Lines.")
    if _SURROGATE.search(text):  # Half an emoji, as a cut-off reply may end with, could not be written out again.
        text = _LONE_SURROGATE.sub(lambda escape: escape[1] or "\\ufffd", text)
    first_line, start, end = line, 0, 0
    while (space := _JSON_SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
            _check_nesting(value)
        except json.JSONDecodeError as error:
            place = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
            raise _MalformedError(f"{place}: not valid JSON ({error.msg.removesuffix(' at')}). Mend it.") from error
        except RecursionError as error:
            raise UsageError(f"{path}, line {line}: nested over the limit of {MAX_NESTING} levels.") from error
        except ValueError as error:
            raise UsageError(f"{path}, line {line}: {str(error).partition(';')[0]}. Mend it.") from error
        yield line, value


def _punctuation(text: str) -> int:
    return sum(map(text.count, ",[{")) if len(text) > MAX_JSON_VALUES else 0


def _check_nesting(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        members = (member for held in level for member in (held.values() if isinstance(held, dict) else held))
        if not (level := [member for member in members if isinstance(member, (dict, list))]):
            return
    raise RecursionError


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {key[:40]!r} twice")
    return members
