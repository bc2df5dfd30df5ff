"""A p-value that holds however a bicluster was found, from the cells that no other explains.

Under the null, genes are independent and each gene's values are in random order. For a fixed set
of signed conditions, a likelihood ratio for "some genes respond there" then has a mean of at most
1, so its inverse is a p-value (Markov). Bonferroni's rule over every such set pays for the search.
"""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import numpy as np

from gpuclust.biclustering.modules.candidate import Candidate
from gpuclust.biclustering.modules.responses import STEPS_PER_SD, Responses, score_ladder
from gpuclust.biclustering.samba.null import log_choose
from gpuclust.data.scaling import MAD_TO_SD
from gpuclust.runtime.compiled import compiled
from gpuclust.runtime.execution import current

LOG_SIGNIFICANCE = np.log(0.01)
"""The chance of reporting anything in a matrix that has no biclusters is at most 0.01."""
SHIFTS = np.array([1.5, 2.0, 3.0, 4.0, 6.0, 9.0])
"""The alternatives: a responding gene's mean score, in standard errors..."""
SHARES = 2.0 ** -np.arange(1, 15, 1.5)
"""...and the share of genes that respond."""
WIDEST = 1.2
"""Imperfect scaling leaves slight correlations, which many genes would prove real. So the null is
widened to the spread of the other genes' scores, up to this factor."""

_FEW_CONDITIONS = 32
_ALLOWANCE = 1.04  # the exact null is widened, as scaled conditions are not quite exchangeable
_BINS_PER_SD = 32
_GENES_PER_TASK = 512


class Unexplained:
    """The normal scores, conditions x genes, and which cells are still free to give evidence."""

    def __init__(self, responses: Responses) -> None:
        shape = responses.scores.shape[::-1]
        self.scores = np.empty(shape, np.int8)
        self.claims = np.empty(shape, np.int16)
        """The number of biclusters that hold each cell, plus 1 where it is missing."""

        def transpose(genes: slice) -> np.ndarray:
            missing = np.isnan(responses.values[genes])
            self.scores[:, genes], self.claims[:, genes] = responses.scores[genes].T, missing.T
            return shape[0] - missing.sum(axis=1, dtype=np.float32)

        self.measured = np.concatenate(current().for_slices(transpose, shape[1], _GENES_PER_TASK))

    def claim(self, bicluster: Candidate, change: int = 1) -> None:
        """Count the cells of `bicluster` as explained, or with a `change` of -1 release them."""
        self.claims[np.ix_(bicluster.conditions, bicluster.genes)] += change

    def gene_scores(self, bicluster: Candidate) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each gene's signed sum over the conditions' free cells, in standard errors, and the
        numbers of those cells that count up and down."""
        tally = np.zeros((3, len(self.measured)), np.int32)
        _tally(self.scores, self.claims, bicluster.conditions, bicluster.profile > 0, tally)
        sums, up, down = tally
        return sums / (STEPS_PER_SD * _standard_error(self.measured, up, down)), up, down

    def log_p(self, bicluster: Candidate) -> float:
        """The natural logarithm of the p-value, allowing for the search. It may exceed 0."""
        scores, up, down = self.gene_scores(bicluster)
        conditions = len(self.scores)
        groups: list[tuple[tuple[int, ...], slice | np.ndarray]] = [((), slice(None))]
        if conditions <= _FEW_CONDITIONS:
            shape = (conditions + 1,) * 3
            draw = np.ravel_multi_index((self.measured.astype(int), up, down), shape)
            groups = [(np.unravel_index(code, shape), draw == code) for code in np.unique(draw)]

        def evidence(scores: np.ndarray) -> float:
            bins, total = _binned(scores), np.zeros(1)
            for draw, genes in groups:
                counts = np.bincount(bins[genes])
                ratios = _log_ratios(1 << len(counts).bit_length(), *draw)
                total = total + ratios[:, : len(counts)] @ counts
            return float(total.max())

        # A shift that all other genes share is no evidence of a group, so it must hold without.
        counted = up + down > 0
        others = counted.copy()
        others[bicluster.genes] = False
        centred = scores.copy()
        if others.any():
            centred -= scores[others].mean() * counted
            below = np.bincount(_binned(centred[others])).cumsum()
            bulk = MAD_TO_SD * np.searchsorted(below, below[-1] / 2) / _BINS_PER_SD
            centred /= min(max(bulk, 1), WIDEST)
        least = min(evidence(scores), evidence(centred))
        return search_cost(conditions, len(bicluster.conditions)) - least


@compiled
def _tally(
    scores: np.ndarray, claims: np.ndarray, conditions: np.ndarray, up: np.ndarray, out: np.ndarray
) -> None:
    for place in range(len(conditions)):
        row, claimed = scores[conditions[place]], claims[conditions[place]]
        sign, sums, counts = 1 if up[place] else -1, out[0], out[1 if up[place] else 2]
        for gene in range(len(row)):
            free = claimed[gene] == 0
            sums[gene] += sign * row[gene] * free
            counts[gene] += free


@cache
def search_cost(conditions: int, size: int) -> float:
    """The log of the number of tests: sizes, sets of this size, their signs, and alternatives."""
    tests = np.log(conditions * len(SHIFTS) * len(SHARES)) + (size - 1) * np.log(2)
    return float(tests + log_choose(conditions, size))


def _binned(scores: np.ndarray) -> np.ndarray:
    return np.rint(_BINS_PER_SD * np.abs(scores)).astype(int)


def _standard_error(values: Any, up: Any, down: Any) -> Any:
    """Of a signed sum drawn without replacement from `values` scores of variance 1."""
    up, down = np.float32(up), np.float32(down)
    variance = ((up + down) * values - (up - down) ** 2) / np.maximum(values - 1, 1)
    return np.sqrt(np.maximum(variance, 0.5))


@lru_cache(maxsize=256)
def _log_ratios(bins: int, *draw: int) -> np.ndarray:
    """Alternatives x bins: one gene's log likelihood ratio, given the size of its score.

    The null is the normal, whose tails are heavier than those of any `draw` of ranks. With few
    conditions that would cost most of the power, so the draw's own distribution is used.
    """
    tilt = SHIFTS[:, None, None] * np.arange(bins) / _BINS_PER_SD
    mean = _log_mean_tilt(*draw) if draw else SHIFTS**2 / 2
    responds = np.logaddexp(tilt, -tilt) - np.log(2) - mean[:, None, None]
    share = SHARES[:, None]
    return np.logaddexp(np.log1p(-share), np.log(share) + responds).reshape(-1, bins)


def _log_mean_tilt(values: int, up: int, down: int) -> np.ndarray:
    """log E exp(shift x score), over all ways to draw `up` and `down` of a gene's ranks."""
    slopes = _ALLOWANCE * SHIFTS / _standard_error(values, up, down)
    # ways[u, d]: the sum over draws of u and d of the ranks so far, for each slope and for none.
    ways = np.zeros((up + 1, down + 1, len(slopes) + 1))
    ways[0, 0] = 1
    for score in score_ladder(values):
        gain, before = np.exp(np.append(slopes, 0) * score), ways.copy()
        ways[1:] += before[:-1] * gain
        ways[:, 1:] += before[:, :-1] / gain
    return np.log(ways[-1, -1, :-1] / ways[-1, -1, -1])
