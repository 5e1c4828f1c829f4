"""Opening a model file of any kind."""

import os
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.text import Custom
from ogive.model.posterior import Posterior
from ogive.storage.archive import damaged, read_archive
from ogive.storage.process import restored
from ogive.threads import entry_point

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class _Kind:
    restorer: str  # from (header, arrays, path, custom) to the model; imported only when such a file is opened
    refusal: str = ""  # where a single posterior is needed


_KINDS = {
    None: _Kind("ogive.loading:_posterior"),
    "outputs": _Kind(
        "ogive.multioutput.storage:restore",
        "holds several outputs, and this needs one; ask og.load(path)[name] in Python, or fit with one --y",
    ),
    "preferences": _Kind(
        "ogive.loading:_preferences", "holds preferences; open it in Python with og.load, or see ogive rank"
    ),
    "groups": _Kind(
        "ogive.groups.collection:restore",
        "holds a model for each group, and this needs one; save one by itself with ogive fit --by COLUMN "
        "--group LABEL --model OUT, or in Python with og.load(path)[label].save(out)",
    ),
}


def load(path: Path, custom: Custom = None) -> Any:
    """Reads a model file: a `Posterior`, `Outputs`, `Preferences` or `Groups`.

    `custom` holds any kernel classes, likelihood classes and functions of your own that the model uses.
    """
    return load_among(path, tuple(_KINDS), custom)


def load_posterior(path: Path) -> Posterior:
    return load_among(path, (None,))


@entry_point
def load_among(path: Path, kinds: tuple[str | None, ...], custom: Custom = None) -> Any:
    """Refuses a file of any other kind."""
    header, arrays = read_archive(path)
    kind = header.get("kind")
    if kind not in tuple(_KINDS):
        raise damaged(path, f"it holds the unknown kind {kind!r}")
    if kind not in kinds:
        raise OgiveError(f"{os.fspath(path)} {_KINDS[kind].refusal}")
    return resolve_name(_KINDS[kind].restorer)(header, arrays, path, custom)


def _preferences(header: dict[str, Any], arrays: dict[str, Array], path: Path, custom: Custom) -> Any:
    from ogive.preferences.model import Preferences
    from ogive.preferences.storage import restore

    return Preferences(restore(header, arrays, path, custom))


def _posterior(header: dict[str, Any], arrays: dict[str, Array], path: Path, custom: Custom) -> Posterior:
    return Posterior(*restored(header, arrays, path, custom))
