import errno
import gc
import importlib
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

from ogive import progress
from ogive.compiled import compiled, inlined


def test_compiling_is_announced_once():
    names, heard = {}, []
    exec("def double(x): return 2 * x", names)  # with no source file there is no cache
    double = compiled(names["double"])
    with progress.listening(lambda task, *_: heard.append(task)):
        assert double(2) == double(2) == 4
    assert heard == ["compiling, once on this machine"]


def test_an_inlined_part_serves_each_constant_and_garbage_is_collected_again():
    names = {"inlined": inlined}
    exec("@inlined\ndef times(n, x): return n * x\ndef loop(x): return times(2, x) + times(3, x)", names)
    assert compiled(names["loop"])(1.5) == 7.5
    assert gc.isenabled()


SOURCES = {
    "constants": "SCALE = 2\n",
    "inner": "from numba import njit\n@njit\ndef shift(x): return x + 1\n",
    "outer": (
        "from ogive.compiled import compiled\nfrom loops.constants import SCALE\nfrom loops.inner import shift\n"
        "@compiled\ndef loop(x): return SCALE * shift(x)\n"
    ),
}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Writes a package with some changes, and imports its loop as a new process would."""

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "loops"]:
            del sys.modules[name]

    def install(**changed):
        for name, source in ({"__init__": ""} | SOURCES | changed).items():
            (tmp_path / "loops" / f"{name}.py").write_text(source)
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("loops.outer").loop

    (tmp_path / "loops").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield install
    forget()


def test_the_cache_serves_only_the_sources_that_it_was_made_from(installed):
    assert installed()(1) == 4
    again = installed()
    assert again(1) == 4 and again.stats.cache_hits
    assert installed(inner=SOURCES["inner"].replace("+ 1", "+ 10"))(1) == 22
    assert installed(constants="SCALE = 30\n")(1) == 60


def test_on_a_full_disk_a_loop_runs_uncached_and_leaves_nothing_stale(installed, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    changed = SOURCES["outer"].replace("SCALE *", "100 * SCALE *")
    assert installed()(1) == 4
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", full)  # the small index still fits
        assert installed(outer=changed)(1) == 400
    assert installed(outer=changed)(1) == 400
