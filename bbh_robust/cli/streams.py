"""Standard output and error that cannot end a command, whatever becomes of their reader."""

import errno
import io
import os
import sys
from typing import Any

# A closed pipe, a terminal that hung up, and a closed pipe on Windows.
_READER_IS_GONE = (errno.EPIPE, errno.EIO, errno.EINVAL)


class _Outlet(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in _READER_IS_GONE:
                raise
            return len(data)


def prepare_streams() -> None:
    """After `| head`, a run goes on to write its report, and exits with the code that it would have had."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # It was closed before the command began.
            stream = io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8")
        elif stream is getattr(sys, f"__{name}__") and not (sys.platform == "win32" and stream.isatty()):
            outlet = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
            promptly = stream.line_buffering or stream.write_through
            stream = io.TextIOWrapper(outlet, stream.encoding, line_buffering=promptly)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A console may not be able to show every character.
        setattr(sys, name, stream)
