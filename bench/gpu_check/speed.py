"""The parts that time the same work on both backends, and compare the answers."""

import os
from functools import cache, partial
from pathlib import Path
from unittest import mock

import gpuclust
from bench import matrices
from bench.anatomy import linkage_floor, scores
from bench.gpu_check.supervise import EMULATE_VARIABLE, Row
from bench.measure import SCRATCH, analysed, met, once, seconds, sized, spelled, timed
from gpuclust import backends
from gpuclust.backends.numpy_backend import NumpyBackend
from gpuclust.cli.self_test import run_checks
from gpuclust.stability.analysis import FRACTIONS
from gpuclust.stability.trees.distances import METRICS
from tests.backends.agreement import assert_same

EMULATED = bool(os.environ.get(EMULATE_VARIABLE))
MARGIN, OVER_LINKAGE = 0.05, 1.3
PRESETS = ("default", "paper")
ANALYSES = {"stability": gpuclust.cluster_stability, "bicluster": gpuclust.find_biclusters}
COHORT, COMPENDIUM = sized(1000, 20000), sized(15000, 500)
SWEEP = {
    "tile_side": (256, 512, 1024),
    "searches_per_multiprocessor": (12, 24, 32),
    "climbs_per_multiprocessor": (2, 4, 8),
}


def subsets(count):
    """`count` subsets of each fraction, or as few as the emulator has time for."""
    return 2 if EMULATED else count


def warm(work):
    """The median time after a first run, which may compile, and the answer."""
    first = once(work)
    return first if EMULATED else timed(work)


def compare(work, limit=None, floor=None):
    """Answers are on the host when `work` returns, so the device has finished."""
    on_gpu, found = warm(work)
    with backends.using(NumpyBackend()):
        on_cpu, expected = timed(work)
    assert_same(found, expected)
    targets = {f"numpy + {MARGIN} s": on_cpu + MARGIN}
    if limit:
        targets = {f"{limit} s": limit}
    if floor:
        targets[f"{OVER_LINKAGE} x linkage's {seconds(floor)} s"] = OVER_LINKAGE * floor
    verdicts = "; ".join(f"{name}: {met(on_gpu <= most)}" for name, most in targets.items())
    times = seconds(on_gpu), seconds(on_cpu)
    return Row(f"same; {_gist(found)}", "" if EMULATED else verdicts, times)


def _gist(result):
    if hasattr(result, "biclusters"):
        return f"{len(result.biclusters)} biclusters"
    return f"k = {result.k}"


@cache
def _load_numpy_backend():
    """Its loops are compiled or loaded on first use, which no row should pay for."""
    with backends.using(NumpyBackend()):
        run_checks()


def _scores(shape, replicates, metric="euclidean", limit=None):
    _load_numpy_backend()
    values = matrices.cohort(*shape)
    floor = limit and linkage_floor(values, len(FRACTIONS) * replicates, metric)
    return compare(partial(scores, values, metric=metric, replicates=replicates), limit, floor)


def _stability(shape):
    _load_numpy_backend()
    values = matrices.cohort(*shape)
    return compare(partial(gpuclust.cluster_stability, values, replicates=subsets(100)))


def _biclusters(shape, preset, limit=None):
    _load_numpy_backend()
    values = matrices.compendium(*shape)[0]
    return compare(partial(gpuclust.find_biclusters, values, preset=preset), limit)


def _bicluster_rows(shape, limit=None):
    return {
        f"biclusters, {spelled(shape)}, {preset}": partial(_biclusters, shape, preset, limit)
        for preset in PRESETS
    }


def _score_rows(shape, replicates, metrics=("euclidean",), limit=None):
    label = f"scores, {spelled(shape)}, {len(FRACTIONS)} x {replicates:,} subsets"
    return {
        f"{label}, {metric}": partial(_scores, shape, replicates, metric, limit)
        for metric in metrics
    }


def matrix(file):
    """Both analyses and both presets, at their defaults, on a file."""
    read = cache(partial(gpuclust.read_matrix, file))

    def row(name, preset):
        _load_numpy_backend()
        data = read()
        found = compare(partial(ANALYSES[name], data, preset=preset))
        return found._replace(result=f"{found.result} in {spelled(data.shape[::-1])}")

    return {
        f"{name}, {Path(file).name}, {preset}": partial(row, name, preset)
        for name in ANALYSES
        for preset in PRESETS
    }


def commands(file):
    """Whole commands, which also load CuPy and start the card."""

    def row(line):
        if EMULATED:
            return Row("a command cannot use the emulator", state="skipped")
        SCRATCH.mkdir(parents=True, exist_ok=True)
        times, results = [], []
        for backend in ("cupy", "numpy"):
            cost, folder = analysed(f"{line} --no-report", file, GPUCLUST_BACKEND=backend)
            times.append(seconds(cost.seconds))
            results.append(gpuclust.load(folder))
        assert_same(*results)
        return Row("same", times=times)

    lines = ("stability", "bicluster", "bicluster --preset paper")
    return {f"`gpuclust {line}`, {Path(file).name}": partial(row, line) for line in lines}


def stability(*_):
    added = [metric for metric in METRICS if metric != "spearman"]
    rows = _score_rows(COHORT, subsets(1000), added, limit=2)
    return rows | _score_rows(COHORT, subsets(25), ["spearman"])


def biclustering(*_):
    return _bicluster_rows(COMPENDIUM, limit=0.5)


def large(*_):
    return _bicluster_rows(sized(60000, 2000), limit=5)


def small(*_):
    rows = {}
    for shape in (sized(30, 300), sized(88, 2308), sized(500, 10000)):
        rows |= _score_rows(shape, subsets(100))
        rows[f"default stability, {spelled(shape)}"] = partial(_stability, shape)
    return rows | _bicluster_rows(sized(300, 20)) | _bicluster_rows(sized(4000, 96))


def sweep(*_):
    """The cupy backend's launch parameters, each on work that depends on it."""

    def row(parameter):
        if parameter == "tile_side":
            work = partial(scores, matrices.cohort(*COHORT), replicates=subsets(250))
        else:
            values = matrices.compendium(*COMPENDIUM)[0]
            work = partial(gpuclust.find_biclusters, values, preset="paper")
        times, backend = [], backends.active()
        for choice in SWEEP[parameter]:
            with mock.patch.object(backend, parameter, choice):
                times.append(seconds(warm(work)[0]))
        return Row(f"{getattr(backend, parameter)} is in use", times=(" / ".join(times), ""))

    return {
        f"`{parameter}` of {' / '.join(map(str, choices))}": partial(row, parameter)
        for parameter, choices in SWEEP.items()
    }
