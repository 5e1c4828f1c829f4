"""Gaussian processes: from a table to a calibrated prediction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import ogive` and `ogive --help` start at once.
_HOMES = {
    "errors": ["OgiveError"],
    "gaussian": ["Gaussian"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)

if TYPE_CHECKING:
    from ogive.errors import OgiveError as OgiveError
    from ogive.gaussian import Gaussian as Gaussian
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'ogive' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"ogive.{_HOME_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
