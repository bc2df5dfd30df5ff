"""The null models: how likely a gene is to respond to a condition by chance, p(u, v)."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import gammaln, logsumexp, xlog1py, xlogy

from gpuclust.biclustering.samba.graph import MISSING, Graph
from gpuclust.biclustering.samba.weights import EdgeProbability
from gpuclust.errors import InputError
from gpuclust.runtime.compiled import compiled
from gpuclust.runtime.execution import current, slices

# Every cell is pulled this far towards 1/2, so that no chance is 0 or 1 and no weight infinite.
SHRINKAGE = 1e-4
BURN_IN_ROUNDS = 20
SAMPLED_GRAPHS = 50
_FIT_TOLERANCE = 1e-6
_MOST_FIT_STEPS = 200


def log_choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
    """The natural logarithm of the binomial coefficient."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def binomial_tail(edges: int, cells: int, density: float) -> float:
    """log10 of the chance of at least `edges` edges in `cells` pairs: the paper's BT(k, p, n)."""
    _check_binomial(edges, cells, density, 1)
    counts = np.arange(edges, cells + 1)
    terms = log_choose(cells, counts) + xlogy(counts, density) + xlog1py(cells - counts, -density)
    return min(0.0, float(logsumexp(terms) / np.log(10)))


def binomial_tail_bound(edges: int, cells: int, density: float) -> float:
    """log10 of the paper's bound p*(H) on `binomial_tail`, for a density below 1/2."""
    _check_binomial(edges, cells, density, 0.5)
    return float(edges * np.log10(2 * density) + (cells - edges) * np.log10(2 - 2 * density))


def _check_binomial(edges: int, cells: int, density: float, limit: float) -> None:
    if not 0 <= edges <= cells:
        raise InputError(f"edges must lie between 0 and the {cells} cells, not {edges}")
    if not 0 < density < limit:
        raise InputError(f"density must lie between 0 and {limit}, not {density}")


class Degrees:
    """The edges and the measured cells of every gene and every condition of a graph.

    `share_up` is the share of each condition's edges that are up.
    """

    def __init__(self, graph: Graph) -> None:
        blocks = (graph.edges[genes] for genes in slices(len(graph.edges), graph.genes_per_task))
        by_gene, by_condition = zip(*current().map(_count_cells, blocks), strict=True)
        self.of_genes, self.measured_of_genes, _ = np.concatenate(by_gene, axis=1)
        self.of_conditions, self.measured_of_conditions, up = np.sum(by_condition, axis=0)
        self.share_up = (up + SHRINKAGE) / (self.of_conditions + 2 * SHRINKAGE)
        self.density = self.of_genes.sum() / max(1, self.measured_of_genes.sum())

    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Genes, and conditions, numbered by their degree had they been measured throughout."""
        genes, conditions = len(self.of_genes), len(self.of_conditions)
        return (
            _degree_class(self.of_genes * conditions, self.measured_of_genes),
            _degree_class(self.of_conditions * genes, self.measured_of_conditions),
        )


def _count_cells(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kinds = np.stack([_responds(edges), edges != MISSING, edges == 1])
    return kinds.sum(axis=2, dtype=np.int32).astype(np.int64), kinds.sum(axis=1, dtype=np.int32)


def _degree_class(scaled_degree: np.ndarray, measured: np.ndarray) -> np.ndarray:
    degree = np.rint(scaled_degree / np.maximum(measured, 1))
    return np.unique(degree, return_inverse=True)[1].astype(np.int32)


def _responds(edges: np.ndarray) -> np.ndarray:
    """Where there is an edge of either sign."""
    return (edges != 0) & (edges != MISSING)


def count_by_group(cells: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The true cells in each column, for each group of rows. Groups are numbered from 0."""
    counts = current().map(
        lambda number: cells[group == number].sum(axis=0, dtype=np.int32), range(group.max() + 1)
    )
    return np.array(list(counts), dtype=np.int64)


def _pool(cells: np.ndarray, gene_class: np.ndarray, condition_class: np.ndarray) -> np.ndarray:
    """The true cells for each class of gene and class of condition."""
    pooled = np.zeros((condition_class.max() + 1, gene_class.max() + 1))
    np.add.at(pooled, condition_class, count_by_group(cells, gene_class).T)
    return pooled.T


def max_entropy_probability(graph: Graph, degrees: Degrees | None = None) -> EdgeProbability:
    """p(u, v) in the maximum-entropy model whose expected degrees are those of `graph`.

    The odds of an edge are a gene's factor times a condition's, and equal degrees share a factor.
    """
    degrees = degrees or Degrees(graph)
    gene_class, condition_class = degrees.classes()
    if degrees.measured_of_genes.sum() < graph.edges.size:
        cells = _pool(graph.edges != MISSING, gene_class, condition_class)
    else:
        cells = np.outer(np.bincount(gene_class), np.bincount(condition_class)).astype(float)
    gene_edges = _shrink(np.bincount(gene_class, degrees.of_genes), cells.sum(axis=1))
    condition_edges = _shrink(
        np.bincount(condition_class, degrees.of_conditions), cells.sum(axis=0)
    )

    odds = np.full(cells.shape, max(degrees.density, SHRINKAGE))
    for _ in range(_MOST_FIT_STEPS):
        moves = _match_rows(odds, cells, gene_edges), _match_rows(odds.T, cells.T, condition_edges)
        if max(moves) < _FIT_TOLERANCE:
            break
    return EdgeProbability(gene_class, condition_class, odds / (1 + odds))


def _shrink(edges: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return edges + SHRINKAGE * (cells - 2 * edges)


def _match_rows(odds: np.ndarray, cells: np.ndarray, edges: np.ndarray) -> float:
    """Move each row's log odds by a Newton step towards expecting `edges`. Returns the longest."""
    absent = 1 / (1 + odds)
    expected = cells * odds * absent
    slope = np.einsum("ij,ij->i", expected, absent)
    step = np.clip((edges - expected.sum(axis=1)) / np.where(slope > 0, slope, 1), -1, 1)
    odds *= np.exp(step)[:, None]
    return float(np.abs(step).max())


def monte_carlo_probability(
    graph: Graph, rng: np.random.Generator, graphs: int = SAMPLED_GRAPHS
) -> EdgeProbability:
    """p(u, v) as the share of sampled graphs with the same degrees that hold the edge.

    It depends only on the two degrees, so pairs with equal degrees are pooled.
    """
    gene_class, condition_class = Degrees(graph).classes()
    cells = _pool(graph.edges != MISSING, gene_class, condition_class) * graphs
    edges = np.zeros_like(cells)
    for done, sample in enumerate(islice(random_graphs(graph, rng), graphs), 1):
        edges += _pool(sample == 1, gene_class, condition_class)
        current().report("Sampling random graphs", done, graphs)
    # Half an edge in one more cell: a pair that was never joined is rare, not impossible.
    return EdgeProbability(gene_class, condition_class, (edges + 0.5) / (cells + 1))


def random_graphs(graph: Graph, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Unsigned graphs with the degrees and the missing cells of `graph`, by Curveball trades.

    In each round every gene trades with one other. The array yielded is reused for the next graph.
    """
    edges = np.where(_responds(graph.edges), np.int8(1), graph.edges)
    genes, conditions = edges.shape

    def trade(task: tuple[np.ndarray, np.random.Generator]) -> None:
        pairs, own_rng = task
        _trade(edges, pairs, own_rng.random((len(pairs), conditions), dtype=np.float32))

    def one_round() -> None:
        pairs = rng.permutation(genes)[: genes // 2 * 2].reshape(-1, 2)
        blocks = [pairs[some] for some in slices(len(pairs), graph.genes_per_task)]
        list(current().map(trade, zip(blocks, rng.spawn(len(blocks)), strict=True)))

    for _ in range(BURN_IN_ROUNDS):
        one_round()
    while True:
        yield edges
        one_round()


@compiled
def _trade(edges: np.ndarray, pairs: np.ndarray, uniforms: np.ndarray) -> None:
    """Deal out afresh the conditions to which just one gene of a pair responds."""
    for pair in range(len(pairs)):
        first, second = edges[pairs[pair, 0]], edges[pairs[pair, 1]]
        offered = owed = 0
        for condition in range(len(first)):
            if first[condition] | second[condition] == 1 and first[condition] != second[condition]:
                offered += 1
                owed += first[condition]
        for condition in range(len(first)):
            if first[condition] | second[condition] == 1 and first[condition] != second[condition]:
                taken = int(uniforms[pair, condition] * offered < owed)
                first[condition], second[condition] = taken, 1 - taken
                owed -= taken
                offered -= 1
