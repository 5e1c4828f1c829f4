from ogive import progress
from ogive.compiled import compiled


def test_compiling_is_announced_once():
    names, heard = {}, []
    exec("def double(x): return 2 * x", names)  # with no source file there is no cache
    double = compiled(names["double"])
    with progress.listening(lambda task, *_: heard.append(task)):
        assert double(2) == double(2) == 4
    assert heard == ["compiling, once on this machine"]
