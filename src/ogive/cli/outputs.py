"""Refusing a bad output path before the long work, not after it."""

import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from ogive.errors import OgiveError


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Each output must be writable, and neither an input nor another output. None stands for no file."""
    written: set[str] = set()
    for path in outputs:
        if path in ("", "-"):
            raise OgiveError(f"{path!r} cannot name an output; give a file name")
        if path is None or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))):
            continue  # a pipe or a device
        if any(_same_file(path, source) for source in inputs if source is not None):
            raise OgiveError(f"{path} is an input and would be overwritten; choose another name for the output")
        if (real := os.path.realpath(path)) in written:
            raise OgiveError(f"{path} is named for two outputs; give each its own name")
        written.add(real)
        if os.path.isdir(real) or path.endswith(os.sep):
            raise OgiveError(f"cannot write {path}: it is a folder; give a file name")
        if os.path.exists(real) and not os.access(real, os.W_OK):
            raise OgiveError(f"cannot write {path}: it is read-only; choose another name")
        try:
            tempfile.TemporaryFile(dir=os.path.dirname(real)).close()
        except OSError as error:
            raise OgiveError(
                f"cannot write {path}: {error.strerror}; choose a folder that exists and that you may write to"
            ) from None


def check_picture(path: str | None) -> None:
    from ogive.figures.output import FORMATS

    if path is not None and not path.lower().endswith(tuple(f".{ending}" for ending in FORMATS)):
        raise OgiveError(f"cannot draw {path}; give a name that ends in .{', .'.join(FORMATS)}")


def _same_file(path: str, source: str) -> bool:
    with suppress(OSError):
        read = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(os.path.expanduser(source))
        return os.path.samestat(os.stat(path), read)
    return False
