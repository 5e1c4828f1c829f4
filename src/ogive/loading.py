"""Opening a model file of any kind."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.text import Custom
from ogive.model.posterior import Posterior
from ogive.storage.archive import damaged, read_archive
from ogive.storage.process import restored
from ogive.threads import entry_point

if TYPE_CHECKING:
    from ogive.groups import Groups
    from ogive.multioutput.outputs import Outputs
    from ogive.preferences.model import Preferences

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


def load(path: Path, custom: Custom = None) -> Posterior | Outputs | Groups | Preferences:
    """Reads a model file, of this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        What `save` or `ogive fit --model` wrote.
    custom : list or dict, optional
        Any kernel classes, likelihood classes and functions of your own that the model uses. A file holds no code,
        only their names.

    Returns
    -------
    Posterior, Outputs, Groups or Preferences
        Whichever was saved.

    Examples
    --------
    >>> og.GP().fit([0, 1, 2, 3], [0.1, 0.9, 1.1, 0.2]).save("model.ogive")
    >>> len(og.load("model.ogive").data)
    4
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
