"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ogive.errors import OgiveError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `path` only once the block has ended without an error."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".ogive-{secrets.token_hex(6)}.tmp")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
            with open(path, "wb") as file:
                yield file
            return
        try:
            with open(draft, "xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            if draft.exists():
                draft.unlink()
    except OSError as error:
        raise OgiveError(
            f"cannot write {os.fspath(path)}: {error.strerror or error}; "
            "choose a file in a folder that exists and that you may write to"
        ) from error
