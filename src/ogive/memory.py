"""Refusing work that cannot fit in memory, before the system kills the process for trying."""

from collections.abc import Iterator
from pathlib import Path

from ogive.errors import OgiveError

_TOO_SMALL_TO_CHECK = 64 * 2**20
_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# For each controller (version 2 leaves the name empty): its limit, its usage, and the cache that it can drop.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(bytes_needed: float, what: str, remedy: str) -> None:
    """Raises "`what` needs 80 GB of memory, and 5 GB is free; `remedy`" unless that much can be had."""
    if bytes_needed > _TOO_SMALL_TO_CHECK and bytes_needed > (free := available_memory()):
        raise OgiveError(
            f"{what} needs {_in_words(bytes_needed)} of memory, and {_in_words(free)} is free; {remedy}"
        )


def available_memory() -> int:
    """The bytes that this process can still take, within the limits of its container or batch job."""
    import psutil

    return max(0, min([psutil.virtual_memory().available, *_cgroup_headrooms()]))


def _cgroup_headrooms() -> Iterator[int]:
    """What is left under the limit of this process's control group, and of each group around it."""
    for line in _read(_MEMBERSHIP).splitlines():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        limit_file, usage_file, cache_key = _CGROUP_NAMES[controller]
        for level in [Path(group), *Path(group).parents]:
            folder = _CGROUPS / controller / level.relative_to("/")
            limit, usage = _read(folder / limit_file), _read(folder / usage_file)
            if limit.isdigit() and usage.isdigit():
                statistics = dict(row.split() for row in _read(folder / "memory.stat").splitlines())
                yield int(limit) - int(usage) + int(statistics.get(cache_key, 0))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _in_words(size: float) -> str:
    for unit, name in [(1e12, "TB"), (1e9, "GB")]:
        if size >= unit:
            return f"{size / unit:,.1f} {name}"
    return f"{size / 1e6:.0f} MB"
