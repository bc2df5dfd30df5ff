"""How the cupy backend uses a card: which one, how widely, and for how long at a time."""

from functools import partial

import numpy as np
import pytest

import gpuclust
from gpuclust.backends.cupy_backend import CupyBackend
from gpuclust.stability.trees.distances import distances
from tests.backends.devices import REAL_GPU, Limits, on
from tests.emulator import EmulatedCupy

pytestmark = pytest.mark.skipif(REAL_GPU, reason="asks the emulator what it ran")

ANALYSES = {
    "stability": partial(gpuclust.cluster_stability, replicates=2),
    "Spearman": partial(gpuclust.cluster_stability, k=2, metric="spearman", replicates=2),
    "k": gpuclust.estimate_k,
    "noise": partial(gpuclust.noise_indices, k=2, replicates=4),
    "bootstrap": partial(gpuclust.multiscale_bootstrap, replicates=2),
    "consensus": partial(gpuclust.consensus_clustering, resample="both", replicates=4, max_k=3),
    "default biclusters": gpuclust.find_biclusters,
    "paper biclusters": partial(gpuclust.find_biclusters, preset="paper", seeds_kept=1),
}


def matrix(samples=16, genes=60):
    values = np.random.default_rng(0).normal(size=(samples, genes))
    values[: samples // 3, : genes // 3] += 4
    return values


@pytest.mark.parametrize("name", ANALYSES)
def test_every_thread_uses_the_callers_card_and_stream(name):
    cupy = EmulatedCupy()
    with on(CupyBackend(cupy), Limits(threads=3)), cupy.cuda.Device(1), cupy.cuda.Stream() as own:
        ANALYSES[name](matrix())
    assert cupy.device.places
    for card, stream in cupy.device.places:
        assert card == 1
        assert stream is own or stream.is_non_blocking  # The second only reads finished work.


@pytest.mark.parametrize("metric", ["euclidean", "spearman"])
def test_a_single_distance_matrix_is_spread_over_the_genes(metric):
    cupy = EmulatedCupy()
    with on(CupyBackend(cupy)):
        distances(matrix(4, 1100), metric)
    assert {launch.blocks for launch in cupy.device.launched["pair_sums"]} == {64}


def test_a_long_search_is_made_of_short_launches_that_report_progress(cpu):
    values = np.rint(matrix(12, 30))
    search = partial(gpuclust.find_biclusters, values, preset="paper", threshold=0.3, seeds_kept=3)
    with on(cpu):
        expected = search().members
    whole, paused, reports = EmulatedCupy(), EmulatedCupy(), []
    with on(CupyBackend(whole)):
        search()
    with on(CupyBackend(paused), Limits(cycles_per_launch=1)):
        assert search(progress=lambda *report: reports.append(report)).members.equals(expected)
    # At first each thread block has one gene, so only a pause within its search can shorten that.
    for kernel in ("heaviest_subsets", "improve"):
        before, after = (
            max(launch.steps for launch in cupy.device.launched[kernel]) for cupy in (whole, paused)
        )
        assert after < before / 4
    done = [done for step, done, _ in reports if step == "Finding seeds"]
    assert done == sorted(done) and len(set(done)) > 2 and done[-1] == 30
