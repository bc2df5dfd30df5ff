"""The response graph, and its truncation to each gene's strongest responses."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.biclustering.samba.graph import MISSING, response_graph, strongest_responses


@pytest.mark.parametrize("max_degree", [1, 5, 29, 30])
def test_the_strongest_edges_are_kept_and_no_others_change(max_degree):
    rng = np.random.default_rng(0)
    levels = rng.normal(0, 2, (200, 30)).round().astype(np.float32)
    levels[rng.random(levels.shape) < 0.1] = np.nan
    graph = response_graph(levels, 0.5, signed=True)
    assert_array_equal(graph.edges, np.where(np.isnan(levels), MISSING, np.sign(levels)))

    kept = strongest_responses(graph, levels, max_degree).edges
    assert np.all((kept == graph.edges) | ((kept == 0) & (np.abs(graph.edges) == 1)))
    for gene, before, after in zip(np.abs(levels), graph.edges, kept, strict=True):
        strongest = sorted(gene[np.abs(before) == 1])[-max_degree:]
        assert sorted(gene[np.abs(after) == 1]) == strongest


def test_ties_favour_no_condition():
    levels = np.random.default_rng(1).choice(np.float32([-2, 2]), (4000, 40))
    kept = strongest_responses(response_graph(levels, 1, signed=False), levels, 10).edges
    assert np.abs(kept.mean(axis=0) - 10 / 40).max() < 0.03
