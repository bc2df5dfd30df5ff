"""The overlap filter: keep the best of each family of similar biclusters."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpuclust.runtime.bits import count_bits
from gpuclust.runtime.compiled import compiled
from gpuclust.runtime.execution import current, slices

Fetch = Callable[[int, int], tuple[np.ndarray, np.ndarray]]

FEWEST_MEMBERS = 2  # on each side: one gene, or one condition, shows no joint response
_CANDIDATES_PER_FETCH = 1024


def filter_overlaps(
    fetch: Fetch, count: int, overlap: float, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take candidates in order, but for those with over `overlap` (L) of their cells in one taken.

    Parameters
    ----------
    fetch
        Gives the gene signs and the condition signs of candidates ``start`` to ``stop``.
    count
        The number of candidates.
    most
        Stop when this many have been taken.

    Returns
    -------
    The positions of those taken, their gene signs and their condition signs.
    """
    gene_signs, condition_signs = fetch(0, 0)
    taken = [(np.empty(0, np.int64), gene_signs, condition_signs)]
    better_genes, better_conditions = _bitsets(gene_signs), _bitsets(condition_signs)
    vertices = gene_signs.shape[1] + condition_signs.shape[1]
    batch = min(_CANDIDATES_PER_FETCH, current().memory // (16 * vertices))
    for some in slices(count, batch):
        if len(better_genes) == most:
            break
        current().report("Removing near-copies", some.start, count)
        gene_signs, condition_signs = fetch(some.start, some.stop)
        genes = np.concatenate([better_genes, _bitsets(gene_signs)])
        conditions = np.concatenate([better_conditions, _bitsets(condition_signs)])
        rows = np.arange(len(genes))
        kept = _take_distinct(genes, conditions, rows, len(better_genes), float(overlap), most)
        new = rows[len(better_genes) : kept] - len(better_genes)
        taken.append((some.start + new, gene_signs[new], condition_signs[new]))
        better_genes, better_conditions = genes[rows[:kept]], conditions[rows[:kept]]
    current().report("Removing near-copies", count, count)
    positions, gene_signs, condition_signs = map(np.concatenate, zip(*taken, strict=True))
    return positions, gene_signs, condition_signs


def _bitsets(signs: np.ndarray) -> np.ndarray:
    words = np.zeros((len(signs), -(-signs.shape[1] // 64)), np.int64)
    bits = np.packbits(signs, axis=1)
    words.view(np.uint8)[:, : bits.shape[1]] = bits
    return words


@compiled
def _take_distinct(
    genes: np.ndarray,
    conditions: np.ndarray,
    rows: np.ndarray,
    kept: int,
    overlap: float,
    most: int,
) -> int:
    """Extend ``rows[:kept]``, the rows already taken, from the rest. Returns its new length."""
    culprit = 0
    for row in range(kept, len(genes)):
        height, width = _shared(genes, row, row), _shared(conditions, row, row)
        if min(height, width) < FEWEST_MEMBERS:
            continue
        cells = height * width
        distinct = True
        for turn in range(kept):
            # Near-copies come in runs, so start with the bicluster that covered the last one.
            place = culprit + turn - (kept if culprit + turn >= kept else 0)
            shared = _shared(conditions, row, rows[place])
            if shared * height / cells > overlap and (
                shared * _shared(genes, row, rows[place]) / cells > overlap
            ):
                distinct, culprit = False, place
                break
        if distinct:
            rows[kept] = row
            kept += 1
            if kept == most:
                break
    return kept


@compiled
def _shared(bitsets: np.ndarray, first: int, second: int) -> int:
    shared = 0
    for word in range(bitsets.shape[1]):
        shared += count_bits(bitsets[first, word] & bitsets[second, word])
    return shared
