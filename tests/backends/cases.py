"""Hypothesis strategies for awkward inputs. Arrays come from a drawn seed, to stay quick."""

import numpy as np
from hypothesis import strategies as st

from gpuclust.backends.seam import MISSING
from gpuclust.biclustering.samba.graph import Graph

generators = st.integers(0, 2**32).map(np.random.default_rng)


def lengths(least, most):
    """Any length, and often one next to the size of a warp, a tile or a block."""
    edges = [n + step for n in (8, 16, 32, 64, 128, 256, 512, 1024) for step in (1, 0, -1)]
    return st.sampled_from([most, *(n for n in edges if least <= n < most)]) | st.integers(
        least, most
    )


@st.composite
def expression(draw, samples, genes):
    """Samples x genes, with any of: ties, missing values, duplicates and constant lines."""
    rng = draw(generators)
    values = rng.normal(size=(draw(lengths(2, samples)), draw(lengths(1, genes))))
    if draw(st.booleans()):
        values = np.rint(values)
    values += draw(st.sampled_from([0, 10]))
    if draw(st.booleans()):
        values[:, rng.random(values.shape[1]) < 0.3] = draw(st.sampled_from([0, 0.1]))
    if draw(st.booleans()):
        values[rng.integers(len(values), size=2)] = draw(st.sampled_from([0, 0.1]))
    values[rng.random(values.shape) < draw(st.sampled_from([0, 0.1, 0, 0.7]))] = np.nan
    if draw(st.booleans()):
        values[-1] = values[0]
    return values


@st.composite
def graphs(draw, genes, conditions, max_degree=None):
    """Response graphs from empty to full, with missing cells and with repeated genes."""
    rng = draw(generators)
    shape = draw(lengths(1, genes)), draw(lengths(1, conditions))
    edges = rng.choice(np.int8([1, -1]), shape)
    edges *= rng.random(shape) < draw(st.sampled_from([0.3, 0.1, 0.45, 0.7, 1, 0]))
    if draw(st.booleans()):
        module = rng.random(shape[0]) < 0.4
        edges[module] = np.outer(rng.choice([1, -1], module.sum()), edges[0])
    edges[rng.random(shape) < draw(st.sampled_from([0, 0.1]))] = MISSING
    if max_degree is not None:
        order = rng.permuted(np.tile(np.arange(shape[1]), (shape[0], 1)), axis=1)
        for row, columns in zip(edges, order, strict=True):
            row[columns[np.abs(row[columns]) == 1][max_degree:]] = 0
    signed = draw(st.sampled_from([True, False]))
    return Graph(edges if signed else np.abs(edges), signed)


@st.composite
def weighted_graphs(draw, genes, conditions, max_degree=None):
    """A graph and real weights for its cells: varied, all tied, or as large as they can be."""
    graph, rng = draw(graphs(genes, conditions, max_degree)), draw(generators)
    levels = draw(st.sampled_from([np.linspace(0.01, 3, 300), [1.0], [1.0, 2.0], [0.001, 99]]))
    cost = draw(st.sampled_from([1, 0.3]))
    return graph, rng.choice(levels, graph.edges.shape) * np.where(graph.edges == 0, -cost, 1)
