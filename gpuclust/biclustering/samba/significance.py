"""How surprising a bicluster's weight is, allowing for the search over sets of conditions.

With the conditions fixed, the best weight is a sum over genes of f(v) = max(0, w(v, U')), and
under the null the terms are independent. Their distributions give the paper's normal
approximation, and a Chernoff bound that also holds far out in the tail of so skewed a sum.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import log_ndtr, logsumexp

from gpuclust.biclustering.samba.graph import MISSING, Graph
from gpuclust.biclustering.samba.null import Degrees, count_by_group, log_choose
from gpuclust.biclustering.samba.weights import EdgeProbability
from gpuclust.runtime.compiled import compiled
from gpuclust.runtime.execution import current

STRATA = 12
STRATA_OF_SPARSE_GENES = 5
SPARSE_GENE_MISSING = 0.1
GRID = 512
# Added to every chance on the grid. It can only raise a p-value, and nothing underflows.
_FLOOR = 1e-250
_TILTS = np.geomspace(0.02, 550, 160)
_BICLUSTERS_PER_TASK = 16


@dataclass(frozen=True)
class NullCells:
    """The weight of a cell under the null, for strata of genes that respond equally often.

    Attributes
    ----------
    genes
        The number of genes in each stratum.
    chances, weights
        Strata x conditions x outcomes. The outcomes are an up edge, a missing value, a non-edge
        and a down edge, and the weights are those where the bicluster's signs ask for up.
    signed
        Whether genes and conditions take signs.
    most_conditions
        The most that a heaviest subgraph can have: the paper's (r + 1) d.
    """

    genes: np.ndarray
    chances: np.ndarray
    weights: np.ndarray
    signed: bool
    most_conditions: int


def null_cells(
    graph: Graph,
    degrees: Degrees,
    probability: EdgeProbability,
    edge: np.ndarray,
    non_edge: np.ndarray,
) -> NullCells:
    """Pool the genes of `graph` into strata. `edge` and `non_edge` are weights by class."""
    conditions = graph.edges.shape[1]
    lacking = 1 - degrees.measured_of_genes / conditions
    stratum = _stratify(probability.table.mean(axis=1)[probability.gene_class], lacking)
    genes = np.bincount(stratum)
    share = np.zeros((len(genes), len(probability.table)))
    np.add.at(share, (stratum, probability.gene_class), 1 / genes[stratum])
    chance, gain, loss = (
        (share @ table)[:, probability.condition_class]
        for table in (probability.table, edge, non_edge)
    )
    missing = np.zeros_like(chance)
    if lacking.any():
        missing = count_by_group(graph.edges == MISSING, stratum) / genes[:, None]
    responds = (1 - missing) * chance
    # Skewed data responds mostly one way, so its signs agree by chance more than half the time.
    down = responds * (1 - degrees.share_up) * graph.signed
    ratio = max(edge.max(), -non_edge.min()) / min(edge.min(), -non_edge.max())
    return NullCells(
        genes=genes,
        chances=np.dstack([responds - down, missing, 1 - missing - responds, down]),
        weights=np.dstack([gain, np.zeros_like(gain), loss, -gain]),
        signed=graph.signed,
        most_conditions=int(np.clip(np.ceil((ratio + 1) * degrees.of_genes.max()), 1, conditions)),
    )


def _stratify(rate: np.ndarray, lacking: np.ndarray) -> np.ndarray:
    by_rate = np.searchsorted(np.quantile(rate, np.arange(1, STRATA) / STRATA), rate)
    by_lack = STRATA + (lacking * STRATA_OF_SPARSE_GENES).astype(int)
    stratum = np.where(lacking > SPARSE_GENE_MISSING, by_lack, by_rate)
    return np.unique(stratum, return_inverse=True)[1]


def significance(
    null: NullCells, condition_signs: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The paper's significance value log p*(H), and a bound that is safe; both to base 10.

    The paper multiplies by the number of all sets of conditions. The bound gives each size of set
    an equal share of the error, which is as valid and far less wasteful for small sets.
    """
    normal, chernoff = log10_tails(null, condition_signs, weight)
    conditions = condition_signs.shape[1]

    def log_sets(size: np.ndarray) -> np.ndarray:
        return log_choose(conditions, size) + null.signed * (size - 1) * np.log(2)

    all_sets = logsumexp(log_sets(np.arange(1, null.most_conditions + 1)))
    own_size = log_sets(np.count_nonzero(condition_signs, axis=1)) + np.log(conditions)
    return normal + all_sets / np.log(10), np.minimum(chernoff + own_size / np.log(10), 0)


def log10_tails(
    null: NullCells, condition_signs: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance of `weight` or more on fixed conditions: normal approximation, Chernoff bound."""
    normal, chernoff = np.empty((2, len(weight)))

    def fill(some: slice) -> None:
        chances, heaviest = gene_weight_distributions(null, condition_signs[some])
        sums = chances @ _integrands()
        observed = weight[some] / heaviest
        mean, variance = sums[..., 0] @ null.genes, (sums[..., 1] - sums[..., 0] ** 2) @ null.genes
        normal[some] = log_ndtr((mean - observed) / np.sqrt(variance))
        cumulants = null.genes @ np.log1p(sums[..., 2:])
        chernoff[some] = (cumulants - observed[:, None] * _TILTS).min(axis=1, initial=0)

    current().for_slices(fill, len(weight), _BICLUSTERS_PER_TASK)
    return normal / np.log(10), chernoff / np.log(10)


def gene_weight_distributions(
    null: NullCells, condition_signs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance that a gene weighs 1, 2, ... GRID steps, and the weight of GRID steps.

    The chances are biclusters x strata x GRID. What they leave over is the chance of weighing 0.
    """
    members = [np.flatnonzero(signs) for signs in condition_signs]
    chances = np.zeros((len(members), len(null.genes), GRID))
    heaviest, grids = np.empty(len(members)), np.zeros((2, 2 * GRID))
    for row, conditions in enumerate(members):
        weights = null.weights.take(conditions, axis=1).cumsum(axis=1)
        heaviest[row] = weights[:, -1, 0].max()
        # Running totals are rounded, not their terms, so that rounding errors do not pile up.
        lost = np.rint((weights[..., :1] - weights) * (GRID / heaviest[row])).astype(np.int64)
        start = lost[:, -1, 1].copy()
        lost[:, 1:] -= lost[:, :-1]
        as_up = null.chances.take(conditions, axis=1)
        as_down = as_up.take([3, 1, 2, 0], axis=2)
        # At most one of a gene's signs gives it a positive weight, so their chances add.
        for gene_sign in (1, -1) if null.signed else (1,):
            asks_up = condition_signs[row, conditions, None] == gene_sign
            _convolve(np.where(asks_up, as_up, as_down), lost, start, grids, chances[row])
    return chances, heaviest


@cache
def _integrands() -> np.ndarray:
    """x, its square, and exp(tilt * x) - 1 for each tilt, over the grid of weights x in (0, 1]."""
    grid = np.arange(1, GRID + 1) / GRID
    return np.column_stack([grid, grid**2, np.expm1(np.outer(grid, _TILTS))])


@compiled
def _convolve(
    chances: np.ndarray, losses: np.ndarray, start: np.ndarray, grids: np.ndarray, out: np.ndarray
) -> None:
    """Start a gene with an agreeing edge everywhere, and let each condition take its toll.

    Weight is only ever lost, so what falls to 0 or below can be forgotten. Adds to `out`.
    """
    for stratum in range(len(chances)):
        old, new = grids[0], grids[1]
        for step in range(GRID):
            old[step] = step + 1 == start[stratum]
        for condition in range(chances.shape[1]):
            for step in range(GRID):
                new[step] = _FLOOR
            for outcome in range(4):
                chance = chances[stratum, condition, outcome]
                heavier = old[min(losses[stratum, condition, outcome], GRID) :]
                for step in range(GRID):
                    new[step] += chance * heavier[step]
            old, new = new, old
        for step in range(GRID):
            out[stratum, step] += old[step]
