import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import ogive as og
from ogive import parallel, threads


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def fit(meeting=None):
    def level(x):
        if meeting:
            meeting()
        return np.zeros(len(x))

    og.fit(np.arange(8.0), np.sin(np.arange(8.0)), kernel="rbf", mean=level)


def overlapping(look):
    """Two fits of which the first to start is the first to end, and what each thread sees during and after."""
    started, joined, ended = (threading.Event() for _ in range(3))
    during = []

    def first():
        fit(lambda: (started.set(), joined.wait(60)))
        ended.set()
        both.wait(60)
        return look()

    def second():
        started.wait(60)
        fit(lambda: (joined.set(), ended.wait(60), during.append(look())))
        both.wait(60)
        return look()

    both = threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        return during, [future.result() for future in [pool.submit(first), pool.submit(second)]]


@pytest.fixture
def three_threads():
    """BLAS at three threads, as if it had started so."""
    threads.allowed_threads()
    if not blas_threads():
        pytest.skip("threadpoolctl knows no BLAS here")
    with ThreadPoolExecutor(1) as other:  # which takes its control of OpenBLAS with it when it ends
        limiter = other.submit(threadpool_limits, 3, "blas").result()
    if blas_threads() != {3}:
        pytest.skip("this BLAS has no limit for the whole process")
    yield
    with limiter:
        pass


def test_overlapping_fits_give_blas_its_threads_back(three_threads):
    during, after = overlapping(blas_threads)
    assert during[-1] == {1} and after == [{3}, {3}] and blas_threads() == {3}


def test_a_users_limits_work_in_any_thread_after_a_fit_and_around_one(three_threads):
    def limited():
        with threadpool_limits(2):
            fit()
            return blas_threads(), threads.allowed_threads()

    with ThreadPoolExecutor(1) as pool:
        fit()
        assert pool.submit(limited).result() == ({2}, 2)
        pool.submit(fit).result()
        assert limited() == ({2}, 2)
    assert blas_threads() == {3}


class LimitedByThread(threading.local):
    """A library such as MKL."""

    user_api, internal_api, prefix, filepath, num_threads = "blas", "mkl", "libmkl_rt", "libmkl_rt.so", 4

    def set_num_threads(self, count):
        self.num_threads = count

    def info(self, debugging_info=False):
        names = "user_api", "internal_api", "prefix", "filepath", "num_threads"
        return {name: getattr(self, name) for name in names} | {"thread_limit_scope": "current_thread"}


@pytest.fixture
def with_libraries(monkeypatch):
    def use(*libraries):
        controller = ThreadpoolController().select(user_api="none")
        controller.lib_controllers = list(libraries)
        monkeypatch.setattr(threads, "_blas", lambda: controller)
        monkeypatch.setattr(threads, "_by_scope", cache(threads._by_scope.__wrapped__))
        monkeypatch.setattr(threads, "_this_thread", threading.local())

    return use


def test_a_blas_with_a_limit_for_each_thread_is_held_and_restored_in_each(with_libraries):
    with_libraries(library := LimitedByThread())
    during, after = overlapping(lambda: library.num_threads)
    assert set(during) == {1} and after == [4, 4]
    assert set(parallel.in_parallel(lambda rows: library.num_threads, 8, 1, "looking")) == {1}


@pytest.mark.parametrize(("asked", "expected"), [("", 6), ("2", 2), ("4,1", 4), ("64", 6), ("0", 6)])
def test_without_a_known_blas_loops_get_the_cores(with_libraries, monkeypatch, asked, expected):
    with_libraries()
    monkeypatch.setattr(threads, "local_cores", lambda: 6)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    with threads.one_thread():
        assert threads.allowed_threads() == expected
    with threads.one_core():
        assert threads.allowed_threads() == 1


def test_every_question_runs_on_one_thread_and_gives_the_threads_back(tmp_path):
    seen = []

    class Watched(og.RBF):
        def values(self, pairs):
            seen.append(threads._limits()[0].requests["one"])
            return super().values(pairs)

    x = np.linspace(0, 9, 20)
    y, model = np.sin(x) + np.cos(7 * x) / 9, og.GP(Watched() + og.Linear())
    post, chosen = model.fit(x, y), og.fit(x, y, kernel=model.kernel)
    post.save(tmp_path / "model")
    questions = {
        "fit": lambda: model.fit(x, y),
        "update": lambda: post.update([10.0], [0.0]),
        "load": lambda: og.load(tmp_path / "model", custom=[Watched]),
        "compare": lambda: og.compare(x, y, [model.kernel, "matern"]),
        "predict": lambda: post.predict(np.tile(x, 10)).sd,
        "lazy variances": lambda: post(x).sd,
        "lazy variances of several models": lambda: chosen(x).sd,
        "components": lambda: post.components().to_frame(),
        "average": lambda: post.average(x),
        "figures": chosen.figures,
    }
    for name, ask in questions.items():
        seen.clear()
        ask()
        assert seen and min(seen) > 0, name
        assert not threads._limits()[0].requests["one"]
