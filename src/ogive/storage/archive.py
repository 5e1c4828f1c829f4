"""The model file: an uncompressed zip of `model.json` and raw arrays. It holds data and text, never code."""

import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from ogive import __version__
from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.files import replacing

FORMAT = "ogive model"
VERSION = 2
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    OverflowError,
)


def write_archive(
    path: str | os.PathLike[str],
    header: dict[str, Any],
    arrays: dict[str, Array],
    members: Mapping[str, bytes] | None = None,
) -> None:
    with replacing(path) as file:
        _write(file, header, arrays, members or {})


def archive_bytes(header: dict[str, Any], arrays: dict[str, Array]) -> bytes:
    _write(file := io.BytesIO(), header, arrays, {})
    return file.getvalue()


def _write(file: BinaryIO, header: dict[str, Any], arrays: dict[str, Array], members: Mapping[str, bytes]) -> None:
    shapes = {name: array.shape for name, array in arrays.items()}
    opening = {"format": FORMAT, "version": VERSION, "written_by": __version__, "arrays": shapes}
    try:
        text = json.dumps(opening | header, indent=1)
    except (TypeError, ValueError) as error:
        raise OgiveError(f"the notes cannot be saved: {error}; use only text, numbers, lists and dicts") from None
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text)
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.f64"), np.ascontiguousarray(array, "<f8").tobytes())
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents)


def read_archive(
    path: str | os.PathLike[str], contents: bytes | None = None
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Given the `contents`, the path only names them in messages."""
    with opened(path, contents) as archive:
        header = json.loads(member(archive, "model.json"))
        if header["format"] != FORMAT:
            raise ValueError("it is some other archive")
        if header["version"] > VERSION:
            raise OgiveError(
                f"{os.fspath(path)} was written by a newer ogive, in format version {header['version']}; "
                f"this one reads up to version {VERSION}, so upgrade ogive"
            )
        return header, {
            name: np.frombuffer(member(archive, f"{name}.f64"), "<f8").reshape(shape).copy()
            for name, shape in header["arrays"].items()
        }


@contextmanager
def opened(path: str | os.PathLike[str], contents: bytes | None = None) -> Iterator[zipfile.ZipFile]:
    """The archive. Whatever goes wrong inside the block is put down to the file."""
    try:
        with zipfile.ZipFile(path if contents is None else io.BytesIO(contents)) as archive:
            yield archive
    except OgiveError:
        raise
    except OSError as error:
        raise OgiveError(f"cannot read {os.fspath(path)}: {error.strerror}; check the model file's name") from None
    except _SIGNS_OF_DAMAGE as error:
        raise damaged(path, str(error)) from None


@contextmanager
def restoring(path: str | os.PathLike[str]) -> Iterator[None]:
    """For making a model of what was read. A fault inside the block is one of the file's contents."""
    try:
        yield
    except OgiveError as error:
        raise OgiveError(f"cannot load {os.fspath(path)}: {error}") from None
    except _SIGNS_OF_DAMAGE as error:
        raise damaged(path, f"a part is missing or wrong: {error}") from None


def member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:  # so nothing is larger than the file itself
        raise ValueError(f"{name} is compressed")
    return archive.read(name)


def damaged(path: str | os.PathLike[str], cause: str) -> OgiveError:
    return OgiveError(
        f"{os.fspath(path)} is truncated, damaged or not a model file ({cause}); copy it again or refit"
    )
