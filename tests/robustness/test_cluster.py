"""A real Dask cluster: worker processes on loopback."""

import os
import signal
import time
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from distributed import Client, LocalCluster

import gpuclust
from gpuclust.backends import active
from gpuclust.backends.dask import jobs as spreading
from gpuclust.backends.dask.crew import Crew
from gpuclust.cli import run
from gpuclust.runtime.execution import current, running
from tests.results.examples import assert_same, contents
from tests.robustness.cases import ANALYSES, matrix, undisturbed


def local_cluster(workers):
    # Dask serves a status page even without its dashboard, so that is kept on loopback too.
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit="2GB",
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        yield client


def jobs_held(client):
    held = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in held.values() for name in names if name.startswith("gpuclust")]


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("name", ANALYSES)
def test_workers_give_the_local_result_and_keep_nothing(client, name):
    before = tasks_done(client)
    assert_same(ANALYSES[name](matrix(), client=client), undisturbed(name))
    assert tasks_done(client) > before
    assert not jobs_held(client)


@pytest.mark.parametrize("line", ["stability", "bicluster", "bicluster --preset paper"])
def test_the_command_writes_the_same_tables(cluster, client, matrix_file, line):
    arguments = [*line.split(), "matrix.tsv", "--no-report", "--quiet", "--out"]
    before = tasks_done(client)
    assert run([*arguments, "here"]) == 0
    assert run([*arguments, "there", "--scheduler", cluster.scheduler_address]) == 0
    assert tasks_done(client) > before
    here, there = (contents(Path(name)) | {"run.json": b""} for name in ("here", "there"))
    assert here == there


def test_the_matrix_reaches_each_worker_once(client, tmp_path, monkeypatch):
    def arrive(job):
        with (tmp_path / "arrivals").open("a") as arrivals:
            print(os.getpid(), file=arrivals)
        return job

    class Traced:
        def __init__(self, job):
            self.job = job

        def __reduce__(self):
            return arrive, (self.job,)

    def traced(job, items):
        return spreading.spread(Traced(job), items)

    monkeypatch.setattr("gpuclust.stability.scores.engine.spread", traced)
    before = tasks_done(client)
    gpuclust.cluster_stability(matrix(), 2, verdict=False, replicates=640, client=client)
    assert tasks_done(client) - before == 20
    arrivals = sorted(map(int, (tmp_path / "arrivals").read_text().split()))
    assert arrivals == sorted(client.run(os.getpid).values())


def test_a_failing_task_raises_its_own_error(client):
    def too_few(values, k):
        return [0, 1] * (18 if values.shape[1] == 400 else 1)

    with pytest.raises(gpuclust.InputError, match="one label for each"):
        gpuclust.cluster_stability(matrix(), 2, method=too_few, verdict=False, client=client)
    assert not jobs_held(client)


def test_a_matrix_too_large_to_send_is_refused(client, monkeypatch):
    monkeypatch.setattr(spreading, "LARGEST_JOB", matrix().nbytes - 1)
    with pytest.raises(gpuclust.InputError, match="can be sent to a Dask worker"):
        ANALYSES["stability"](matrix(), client=client)


def test_a_client_that_vanishes_leaves_nothing_behind(cluster, client):
    with Client(cluster, set_as_default=False) as other, running(client=other):
        other.unregister_worker_plugin = lambda name: None  # As when it is killed.
        assert list(spreading.spread(iter, [1, 2])) == [1, 2]
        assert len(jobs_held(client)) == 2
    for _ in range(3000):
        if not jobs_held(client):
            break
        time.sleep(0.01)
    assert not jobs_held(client)


@contextmanager
def on_workers(client, target, value, **which):
    """Patch `target` in the workers' processes."""

    def start(dask_worker):
        dask_worker.patch = mock.patch(target, value)
        dask_worker.patch.start()

    client.run(start, **which)
    try:
        yield
    finally:
        client.run(lambda dask_worker: dask_worker.patch.stop(), **which)


@pytest.mark.parametrize(
    ("here", "there", "sizes"),
    [(2**16, 32, [63] * 15 + [55]), (32, 2**16, [500, 500]), (2**16, 2**16, [500, 500])],
)
def test_tasks_are_sized_by_the_workers_backends(client, monkeypatch, here, there, sizes):
    monkeypatch.setattr(active(), "batch", here)
    batch = "gpuclust.backends.numpy_backend.NumpyBackend.batch"
    with on_workers(client, batch, there), running(client=client):
        assert [*spreading.spread(lambda some: [len(some)], range(1000), batched=True)] == sizes


def test_gpu_workers_on_one_host_share_its_cores(client):
    assert set(Crew(client).sharing.values()) == {2}
    with (
        on_workers(client, "gpuclust.backends.dask.worker.backend_name", lambda: "cupy"),
        on_workers(client, "gpuclust.runtime.machine.usable_cores", lambda: 16),
        running(client=client),
    ):
        assert [*spreading.spread(lambda _: [current().threads], range(4))] == [8] * 4


def test_a_worker_of_another_version_is_refused(client):
    last = list(client.nthreads())[-1]
    with (
        on_workers(client, "gpuclust.__version__", "0.0.1", workers=[last]),
        pytest.raises(gpuclust.GpuclustError, match=f"{last} has gpuclust 0.0.1"),
    ):
        ANALYSES["stability"](matrix(), client=client)
    assert not jobs_held(client)


def test_a_worker_whose_gpu_is_broken_is_named(client):
    def broken():
        raise gpuclust.BackendError("no NVIDIA driver was found")

    last = list(client.nthreads())[-1]
    with (
        on_workers(client, "gpuclust.backends.dask.crew.active", broken, workers=[last]),
        pytest.raises(gpuclust.GpuclustError, match=f"{last}: no NVIDIA driver"),
    ):
        ANALYSES["stability"](matrix(), client=client)


def test_a_run_says_that_it_waits_for_workers_and_starts_when_one_joins(monkeypatch):
    monkeypatch.setattr(spreading, "SECONDS_BETWEEN_LOOKS", 0.05)
    with local_cluster(0) as empty, Client(empty, set_as_default=False) as client:
        said = []

        def grow(message, category, *_):
            if category is spreading.NoWorkersWarning:
                said.append(str(message))
                empty.scale(1)

        with warnings.catch_warnings(action="always"):
            warnings.showwarning = grow
            found = ANALYSES["paper biclusters"](matrix(), client=client)
        assert len(said) == 1 and f"{empty.scheduler_address} has no workers" in said[0]
    assert_same(found, undisturbed("paper biclusters"))


@pytest.mark.parametrize(
    ("name", "options"), [("stability", {"replicates": 640}), ("paper biclusters", {})]
)
def test_a_worker_killed_mid_run_changes_nothing(client, name, options):
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_one(step, done, total):
        if victims and 0 < done < total and jobs_held(client):
            os.kill(victims.pop(), signal.SIGKILL)

    found = ANALYSES[name](matrix(), client=client, progress=kill_one, **options)
    assert not victims
    assert_same(found, ANALYSES[name](matrix(), **options))
