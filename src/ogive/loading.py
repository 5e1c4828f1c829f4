"""Opening a model file of any kind."""

import os
from typing import Any

from ogive.kernels.text import Custom
from ogive.storage.archive import read_archive
from ogive.storage.process import restored


def load(path: str | os.PathLike[str], custom: Custom = None) -> Any:
    """Reads a model file: a `Posterior`, `Outputs`, `Preferences` or `Groups`.

    `custom` holds any kernel classes and functions of your own that the model uses.
    """
    header, arrays = read_archive(path)
    if header.get("kind") == "groups":
        from ogive.groups import Groups

        return Groups.restored(header, path, custom)
    return restored(header, arrays, path, custom)
