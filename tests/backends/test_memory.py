"""The cupy backend on an emulated GPU that is small, or that another program is filling."""

import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.backends import pinned
from gpuclust.backends.cupy_backend import CupyBackend
from gpuclust.biclustering.samba.graph import response_graph
from gpuclust.biclustering.samba.improve import improve
from gpuclust.biclustering.samba.seeds import heaviest_bicliques
from gpuclust.biclustering.samba.weights import binomial_weights
from gpuclust.cli import run
from gpuclust.runtime.execution import current
from gpuclust.stability.scores.engine import map_subsets
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.trees.distances import RANKED_BYTES, distances
from tests.backends.devices import REAL_GPU, Limits, on
from tests.emulator import EmulatedCupy

pytestmark = pytest.mark.skipif(REAL_GPU, reason="sets the size of the emulator's memory")


def subset_distances():
    values = np.random.default_rng(0).integers(9, size=(40, 6)).astype(float)
    return np.stack([*map_subsets(values, "manhattan", Plan(6, (4,), 32, seed=0), np.copy)])


def local_optima():
    graph = response_graph(np.random.default_rng(0).normal(size=(80, 12)), 1.0, signed=True)
    weights = binomial_weights(graph)
    seeds = heaviest_bicliques(graph, weights, min_size=3, max_size=4, keep=1)
    return improve(weights, seeds).weight


def whole_distances():
    return distances(np.random.default_rng(0).integers(9, size=(70, 96)), "euclidean")


def ranked_distances():
    return distances(np.random.default_rng(0).integers(9, size=(16, 200)), "spearman")


@pytest.mark.parametrize(
    "work", [subset_distances, whole_distances, ranked_distances, local_optima]
)
@pytest.mark.parametrize("limit", ["the budget", "the card", "another program"])
def test_half_the_memory_gives_the_same_answer(work, limit):
    roomy = EmulatedCupy()
    with on(CupyBackend(roomy)):
        expected = work()
    half = roomy.device.peak // 2

    tight = EmulatedCupy() if limit == "the budget" else EmulatedCupy(capacity=half)
    backend = CupyBackend(tight)
    if limit == "another program":
        backend.room = lambda: 2**30
    with on(backend, Limits(memory=half) if limit == "the budget" else Limits()):
        assert_array_equal(work(), expected)
    assert tight.device.peak <= half


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("share", [0.5, 0.15])
def test_biclustering_carries_on_when_another_program_fills_the_card(cpu, preset, share):
    values = np.random.default_rng(0).normal(size=(24, 120))
    values[:5, :25] += 4

    def members():
        return gpuclust.find_biclusters(values, preset=preset, seeds_kept=1).members

    with on(cpu):
        expected = members()
    roomy = EmulatedCupy()
    with on(CupyBackend(roomy)):
        members()
    backend = CupyBackend(EmulatedCupy(capacity=int(share * roomy.device.peak)))
    backend.room = lambda: 2**30
    with on(backend):
        assert len(expected) and members().equals(expected)


def test_data_that_the_card_cannot_hold_is_explained(tmp_path, capsys):
    pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("s").add_prefix(
        "g", axis=0
    ).to_csv(matrix := tmp_path / "matrix.csv")
    with on(CupyBackend(EmulatedCupy(capacity=5000))):
        assert run(["stability", str(matrix), "--out", str(tmp_path / "out")]) == 1
    assert "the GPU has no room for the data" in capsys.readouterr().err


def test_noisy_copies_are_made_only_as_many_at_a_time_as_the_card_holds():
    values = np.random.default_rng(0).normal(size=(10, 600))
    with on(CupyBackend(EmulatedCupy(capacity=3 * values.nbytes)), Limits(threads=8)):
        assert gpuclust.noise_indices(values, 2, replicates=16).k == 2


def test_spearmans_set_up_keeps_to_the_budget():
    values, cupy = np.random.default_rng(0).normal(size=(24, 500)), EmulatedCupy()
    budget = (16 + RANKED_BYTES) * values.size
    with on(CupyBackend(cupy), Limits(memory=budget)):
        distances(values, "spearman")
    assert cupy.device.peak <= budget


@pytest.mark.parametrize("lockable", [10**9, 0])
def test_only_what_is_being_clustered_is_pinned_and_pinning_may_fail(cpu, monkeypatch, lockable):
    monkeypatch.setattr(pinned, "WORTH_PINNING", 1)
    monkeypatch.setattr("gpuclust.stability.scores.engine.PAIRS_PER_TASK", 1)
    with on(cpu):
        expected = subset_distances()
    cupy, matrix = EmulatedCupy(lockable=lockable), 8 * expected.shape[-1]
    with on(CupyBackend(cupy), Limits(threads=3)):
        assert_array_equal(subset_distances(), expected)
    assert cupy.device.pinned_peak in ([matrix, 2 * matrix, 3 * matrix] if lockable else [0])
    assert cupy.device.pinned == 0


def test_many_threads_pin_no_more_than_the_buffers_hold(monkeypatch):
    monkeypatch.setattr(pinned, "WORTH_PINNING", 1)
    cupy, matrix = EmulatedCupy(), 8 * 40 * 39 // 2
    monkeypatch.setattr("gpuclust.stability.scores.engine.MOST_BUFFER_BYTES", 2 * matrix)
    with on(CupyBackend(cupy), Limits(threads=8)):
        everyone = threading.Barrier(8)  # Starts all the threads, which then take turns.
        current().for_slices(lambda _: everyone.wait(), 8, 1)
        subset_distances()
    assert 0 < cupy.device.pinned_peak <= 2 * matrix
