"""Writing a file so that it is either whole or untouched, and by one process at a time."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ogive.errors import OgiveError

PAGE_ENDINGS = (".html", ".htm")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `path` only once the block has ended without an error."""
    target = Path(os.path.realpath(path))
    with _explained(path):
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
            with open(path, "wb") as file:
                yield file
            return
        draft = _draft_of(target)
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


def require_writable_folder(path: str) -> None:
    """By one attempt. On Windows, `tempfile` takes a refusal for a name in use and tries billions more."""
    with _explained(path):
        draft = _draft_of(Path(os.path.realpath(path)))
        draft.touch(exist_ok=False)
        draft.unlink()


def ending_of(path: str | os.PathLike[str]) -> str:
    """The format that a name promises, such as ".csv.gz". One without an ending, or a pipe's, promises none."""
    ending = re.search(r"(?<=.)(\.\w+)?\.gz$|(?<=.)\.[^.]*$", os.path.basename(path).lower())
    return ending[0] if ending and not is_stream(path) else ""


def require_ending(path: str | os.PathLike[str], endings: Sequence[str], what: str) -> None:
    """A name must not promise another format."""
    if ending_of(path) not in ("", *endings):
        choices = " or ".join(filter(None, [", ".join(endings[:-1]), endings[-1]]))
        raise OgiveError(f"cannot write {what} as {os.fspath(path)}; use a name that ends in {choices}")


def is_stream(path: str | os.PathLike[str]) -> bool:
    """A pipe or a device."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextmanager
def locked(path: str, on_wait: Callable[[], None]) -> Iterator[None]:
    """Keeps other processes that ask for the same file waiting until the block has ended.

    The lock is on an empty file beside it, since the file itself gets replaced. It ends with its process.
    """
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(os.path.expanduser(path)))
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    with _explained(path):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _draft_of(target: Path) -> Path:
    return target.parent / f".ogive-{secrets.token_hex(6)}.tmp"


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "choose a file in a folder that exists and that you may write to"
        if error.errno in _NO_ROOM:
            remedy = "free some space or choose another disk (an earlier file of that name is unchanged)"
        raise OgiveError(f"cannot write {os.fspath(path)}: {error.strerror or error}; {remedy}") from error
