import json
import os
import socket
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

import ogive as og
from ogive import progress
from ogive.cli.app import app
from ogive.groups import pools, running
from ogive.threads import allowed_threads

SCRIPT = """
import json, os
import numpy as np
import ogive as og

def level(x):
    if np.max(x) > 100:
        os._exit(1)
    return np.zeros(len(x))

print("started", flush=True)
group, x = np.repeat(["a", "fatal", "c", "d"], 10), np.tile(np.arange(10.0), 4)
groups = og.fit_groups(x + 1000 * (group == "fatal"), np.sin(x), group, kernel="rbf", mean=level, workers=2)
print(json.dumps([{label: post.log_evidence for label, post in groups.items()}, dict(groups.failed)]))
"""


def test_a_script_without_a_guard_survives_a_group_that_kills_its_worker(tmp_path):
    (tmp_path / "plain.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, tmp_path / "plain.py"], capture_output=True, text=True, check=True)
    started, line = done.stdout.splitlines()
    evidence, failed = json.loads(line)
    alone = og.fit(np.arange(10.0), np.sin(np.arange(10.0)), kernel="rbf", mean=0.0).log_evidence
    assert started == "started" and evidence == pytest.approx(dict.fromkeys("acd", alone))
    assert list(failed) == ["fatal"] and "group 'fatal': its worker died" in done.stderr


def test_only_enough_work_starts_processes(curves, monkeypatch):
    started = []
    with ThreadPoolExecutor(1) as executor:
        monkeypatch.setattr(running, "local_cores", lambda: 2)
        monkeypatch.setattr(
            running, "LocalPool", lambda count: started.append(count) or pools.WorkerPool(executor, 1)
        )
        monkeypatch.setattr(running.time, "perf_counter", lambda: 0.0)
        og.fit_groups(curves(3), "y", "g", kernel="rbf(length=1, sd=1)", noise=0.1)
        assert not started
        og.fit_groups(curves(40, rows=5), "y", "g", kernel="rbf(length=1, sd=1)", noise=0.1)
        assert started == [2]


def test_threads_keep_their_groups_warnings_apart_and_use_one_core_each(curves):
    threads = set()

    def level(x):
        threads.add(allowed_threads())
        warnings.warn(f"near {np.min(x) // 100:.0f}", stacklevel=1)
        return np.zeros(len(x))

    table = curves(4)
    table["x"] += 100 * table.g
    with ThreadPoolExecutor(3) as executor, threadpool_limits(2), pytest.warns() as caught:
        og.fit_groups(table, "y", "g", kernel="rbf", mean=level, executor=executor)
        assert allowed_threads() == 2
    assert [str(one.message) for one in caught] == [f"group '{g}': near {g}" for g in range(4)]
    assert threads == {1}


def test_few_jobs_are_handed_over_at_once_and_an_interrupt_ends_them(curves):
    class Counting(ThreadPoolExecutor):
        submitted = 0

        def submit(self, job):
            self.submitted += 1
            return super().submit(job)

    def interrupt(task, done, total):
        assert total == 200 and executor.submitted <= done + 2
        if done >= 3:
            raise KeyboardInterrupt

    with Counting(1) as executor, progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        og.fit_groups(curves(200), "y", "g", kernel="rbf", executor=executor, workers=1)
    assert executor.submitted < 8


def test_a_missing_dask_or_scheduler_is_named(curves, monkeypatch):
    monkeypatch.setattr(pools, "CONNECTING", 0.2)
    with socket.socket() as unanswered, pytest.raises(og.OgiveError, match="found no Dask scheduler at"):
        unanswered.bind(("127.0.0.1", 0))
        og.fit_groups(curves(2), "y", "g", executor=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(og.OgiveError, match="pip install distributed"):
        og.fit_groups(curves(2), "y", "g", executor="never used")


@pytest.fixture
def dask(tmp_path):
    """Starts `dask scheduler` or `dask worker` on loopback alone, and ends it after the test."""
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", tmp_path / "dask.json"]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment))
            stack.callback(process.kill)
            return process

        yield start


def test_a_cluster_that_loses_a_worker_gives_the_local_results(curves, dask, tmp_path, monkeypatch):
    from distributed import Client

    def forecast(name, *options):
        command = [
            "forecast",
            "in.csv",
            "-x",
            "x",
            "-y",
            "y",
            "--by",
            "g",
            "--horizon",
            "3steps",
            "--kernel",
            "rbf",
        ]
        return CliRunner().invoke(app, [*command, "-o", name, *options], catch_exceptions=False)

    def kill_one(task, done, total):
        busy = [address for address, keys in client.processing().items() if keys]
        if done >= 4 and busy and not killed:
            psutil.Process(pids[busy[0]]).kill()
            killed.append(done)

    monkeypatch.chdir(tmp_path)
    curves(16).to_csv("in.csv", index=False)
    processes, killed = [dask("scheduler", "--port", "0")], []
    with Client(scheduler_file="dask.json", timeout=120, set_as_default=False) as client:
        address = client.scheduler.address
        with monkeypatch.context() as patch:
            patch.setattr(pools, "DESERTED", 0.1)
            with pytest.raises(og.OgiveError, match="has no workers; start some with: dask worker"):
                og.fit_groups(curves(2), "y", "g", executor=client)
        processes += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        assert forecast("local.csv", "--workers", "1").exit_code == 0
        client.wait_for_workers(2, timeout=120)
        pids = client.run(os.getpid)
        sockets = [one for process in processes for one in psutil.Process(process.pid).net_connections()]
        assert {one.laddr.ip for one in sockets} == {"127.0.0.1"}

        with progress.listening(kill_one):
            assert forecast("cluster.csv", "--scheduler", address).exit_code == 0
        assert killed[0] < 12 and len(client.nthreads()) == 1
        assert_frame_equal(pd.read_csv("cluster.csv"), pd.read_csv("local.csv"), rtol=1e-6)

        client.run(exec, "import sys; sys.modules['ogive'] = None")
        assert "cannot import ogive" in forecast("none.csv", "--scheduler", address).stderr


def test_an_adaptive_cluster_starts_from_no_workers(curves, tmp_path):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=0, processes=False, threads_per_worker=1, **local) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="50ms")
        with Client(cluster, set_as_default=False) as client:
            groups = og.fit_groups(curves(3), "y", "g", kernel="rbf", executor=client)
    assert_frame_equal(groups.table, og.fit_groups(curves(3), "y", "g", kernel="rbf").table)


IN_A_POOL = """
import multiprocessing

def labels(workers):
    import numpy as np
    import ogive as og

    x = np.tile(np.arange(8.0), 2)
    return list(og.fit_groups(x, np.sin(x), np.repeat(["a", "b"], 8), kernel="rbf", workers=workers))

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(pool.apply(labels, [2]))
"""


def test_a_worker_of_a_multiprocessing_pool_fits_its_groups_itself(tmp_path):
    (tmp_path / "pool.py").write_text(IN_A_POOL)
    assert subprocess.check_output([sys.executable, tmp_path / "pool.py"], text=True).strip() == "['a', 'b']"
