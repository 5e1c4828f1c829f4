"""The libraries of the `geo` extra, which are imported when they are first needed."""

from importlib import import_module
from typing import Any

from ogive.errors import OgiveError


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise OgiveError(
            f"this needs {name.partition('.')[0]}, which is not installed; run: pip install 'ogive[geo]'"
        ) from error
