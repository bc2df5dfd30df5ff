"""Hypergeometric tails and their correction for multiple tests, in logarithms throughout.

A ribosome bicluster easily has p below 1e-308, where ordinary floats would all tie at zero.
"""

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.biclustering.samba.null import log_choose


def log10_tail(
    hits: ArrayLike, drawn: ArrayLike, marked: ArrayLike, total: ArrayLike
) -> np.ndarray:
    """log10 of the chance of at least `hits` marked items among `drawn` taken from `total`."""
    hits, drawn, marked, total = np.broadcast_arrays(hits, drawn, marked, total)
    log_p = np.zeros(hits.shape)
    uncertain = hits > np.maximum(drawn + marked - total, 0)
    k, n, m, size = (counts[uncertain].astype(float) for counts in (hits, drawn, marked, total))
    # Sum whichever tail leads away from the mean, so that its terms shrink at once.
    low = k * size <= n * m
    tail = _log_falling_tail(np.where(low, n - k + 1, k), n, np.where(low, size - m, m), size)
    tail[low] = np.log1p(-np.exp(tail[low]))
    log_p[uncertain] = tail
    return np.minimum(log_p, 0) / np.log(10)


def _log_falling_tail(k: np.ndarray, n: np.ndarray, m: np.ndarray, size: np.ndarray) -> np.ndarray:
    first = log_choose(m, k) + log_choose(size - m, n - k) - log_choose(size, n)
    sums, term, live = np.ones(len(k)), np.ones(len(k)), np.arange(len(k))
    rest = size - m - n
    while len(live):
        term = term * (m - k) * (n - k) / ((k + 1) * (rest + k + 1))
        sums[live] += term
        keep = term > 1e-17
        live, term, k, n, m, rest = (a[keep] for a in (live, term, k + 1, n, m, rest))
    return first + np.log(sums)


def log10_false_discovery_rate(log10_p: np.ndarray, tests: int) -> np.ndarray:
    """Benjamini and Hochberg's q-values, where the rest of the `tests` have p = 1."""
    order = np.argsort(log10_p, kind="stable")
    scaled = log10_p[order] + np.log10(tests / np.arange(1, len(order) + 1))
    log10_q = np.empty(len(order))
    log10_q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(log10_q, 0)
