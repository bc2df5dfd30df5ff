"""Pair sums over blocks of genes, their combinations, and condensed distance matrices."""

import numpy as np

from gpuclust.backends.cpu.lanes import (
    WIDTH,
    larger,
    load,
    magnitude,
    multiply_add,
    prefetch,
    spread,
    store,
)
from gpuclust.backends.seam import KEPT_BITS, Operand, Term
from gpuclust.runtime.compiled import compiled

SIDE = 64
GENES_IN_CACHE = 80
STRIDE = SIDE + 8
"""Packed genes lie this far apart, so that they do not compete for the same few cache sets."""
GROUP = 4
"""Blocks whose every combination is worked out once, for all the subsets to look up."""
TOGETHER = 4
"""Subsets that are combined in one loop, so that none waits for its own last addition."""
DOUBLES_IN_LINE = 8
MODERATE = 1e100
"""Numbers between this and its inverse can be multiplied by each other safely."""
_DROPPED = 52 - KEPT_BITS


@compiled
def _pack(operand: int, source: np.ndarray, target: np.ndarray) -> None:
    if operand == Operand.VALUE:
        for j in range(len(source)):
            target[j] = source[j]
    elif operand == Operand.IS_ZERO:
        for j in range(len(source)):
            target[j] = 1.0 if source[j] == 0 else 0.0
    else:
        for j in range(len(source)):
            x = source[j]
            y = x if operand == Operand.FILLED else x * x if operand == Operand.SQUARE else 1.0
            target[j] = y if x == x else 0.0


@compiled
def _add_genes(
    term: int, left: np.ndarray, right: np.ndarray, genes: int, i: int, j: int, sums: np.ndarray
) -> None:
    """Add `genes` terms to the four rows from `i` and the WIDTH columns from `j`, in registers."""

    def add(term, total, x, y):  # type: ignore[no-untyped-def]
        if term == Term.PRODUCT:
            return multiply_add(x, y, total)
        if term == Term.SQUARED:
            return multiply_add(x - y, x - y, total)
        gap = magnitude(x - y)
        if term == Term.LARGEST:
            return larger(gap, total)
        if term == Term.CANBERRA:
            gap = gap / (magnitude(x) + magnitude(y))
        gap = larger(gap, spread(0.0))
        return multiply_add(gap, gap, total) if term == Term.SQUARED_OBSERVED else total + gap

    def add_all(term):  # type: ignore[no-untyped-def]
        at = i * SIDE + j
        a, b = load(sums, at), load(sums, at + SIDE)
        c, d = load(sums, at + 2 * SIDE), load(sums, at + 3 * SIDE)
        for gene in range(genes):
            y = load(right, gene * STRIDE + j)
            row = np.uint64(gene * STRIDE + i)
            a = add(term, a, spread(left[row]), y)
            b = add(term, b, spread(left[row + np.uint64(1)]), y)
            c = add(term, c, spread(left[row + np.uint64(2)]), y)
            d = add(term, d, spread(left[row + np.uint64(3)]), y)
        store(sums, at, a)
        store(sums, at + SIDE, b)
        store(sums, at + 2 * SIDE, c)
        store(sums, at + 3 * SIDE, d)

    # LLVM lifts only some of the branches out of the loop. This lifts the rest.
    if term == Term.LARGEST:
        add_all(Term.LARGEST)
    else:
        add_all(term)


@compiled
def _is_moderate(packed: np.ndarray) -> bool:
    extreme = False
    for at in range(len(packed)):
        size = abs(packed[at])
        extreme |= (size > MODERATE) | ((size > 0) & (size < 1 / MODERATE))
    return not extreme


@compiled
def _add_canberra(
    left: np.ndarray, right: np.ndarray, genes: int, i: int, j: int, sums: np.ndarray
) -> None:
    """As `_add_genes`, for moderate numbers. Division is slow, so two rows share each one."""
    zero, least, one = spread(0.0), spread(1 / MODERATE), spread(1.0)
    for row in range(i, i + 4, 2):
        a, b = load(sums, row * SIDE + j), load(sums, (row + 1) * SIDE + j)
        for gene in range(genes):
            at, y = np.uint64(gene * STRIDE + row), load(right, gene * STRIDE + j)
            w, x = spread(left[at]), spread(left[at + np.uint64(1)])
            w_size = larger(magnitude(w) + magnitude(y), least)
            x_size = larger(magnitude(x) + magnitude(y), least)
            inverse = one / (w_size * x_size)
            a = multiply_add(larger(magnitude(w - y), zero), x_size * inverse, a)
            b = multiply_add(larger(magnitude(x - y), zero), w_size * inverse, b)
        store(sums, row * SIDE + j, a)
        store(sums, (row + 1) * SIDE + j, b)


@compiled
def pair_sums(
    channel: tuple[int, int, int],
    values: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    first_row: int,
    first_column: int,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (blocks, rows, columns). `scratch` is (3, GENES_IN_CACHE * STRIDE) zeros."""
    term, left_operand, right_operand = channel
    blocks, rows, columns = out.shape
    left, right, sums = scratch[0], scratch[1], scratch[2]
    for block in range(blocks):
        for pair in range(SIDE * rows):
            sums[pair] = -1.0 if term == Term.LARGEST else 0.0
        for start in range(bounds[block], bounds[block + 1], GENES_IN_CACHE):
            genes = min(GENES_IN_CACHE, bounds[block + 1] - start)
            for gene in range(genes):
                row, at = values[order[start + gene]], gene * STRIDE
                _pack(left_operand, row[first_row : first_row + rows], left[at:])
                _pack(right_operand, row[first_column : first_column + columns], right[at:])
            ahead, used = start + genes, genes * STRIDE
            paired = term == Term.CANBERRA and _is_moderate(left[:used]) & _is_moderate(
                right[:used]
            )
            for j in range(0, columns, WIDTH):
                for i in range(0, min(rows, first_column + j + WIDTH - first_row), 4):
                    # Genes lie in random order, so the next ones are fetched during the sums.
                    if ahead < min(start + genes + GENES_IN_CACHE, len(order)):
                        at = np.int64(order[ahead]) * values.shape[1]
                        for line in range(0, SIDE + 1, DOUBLES_IN_LINE):
                            prefetch(values, at + first_row + line)
                            prefetch(values, at + first_column + line)
                        ahead += 1
                    if paired:
                        _add_canberra(left, right, genes, i, j, sums)
                    else:
                        _add_genes(term, left, right, genes, i, j, sums)
        for i in range(rows):
            _pack(0, sums[i * SIDE : i * SIDE + columns], out[block, i])


def table_places(weights: np.ndarray) -> np.ndarray:
    """Where each subset's choice from each group of blocks lies in the table of `combine`."""
    subsets, blocks = weights.shape
    groups = -(-blocks // GROUP)
    chosen = np.zeros((-(-subsets // TOGETHER) * TOGETHER, groups * GROUP), np.uint32)
    chosen[:subsets, :blocks] = weights != 0
    choices = chosen.reshape(-1, groups, GROUP) @ (1 << np.arange(GROUP))
    return (WIDTH * (choices + (np.arange(groups) << GROUP))).astype(np.uint32)


@compiled
def combine(
    largest: bool, places: np.ndarray, sums: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` (subsets, pairs) with the sum or the largest of each subset's blocks.

    This is the method of the four Russians. There must be at least WIDTH pairs.
    """

    def join(x, y):  # type: ignore[no-untyped-def]
        return larger(x, y) if largest else x + y

    blocks, pairs = sums.shape
    nothing = spread(-1.0 if largest else 0.0)
    for start in range(0, pairs, WIDTH):
        pair = min(start, pairs - WIDTH)
        for block in range(blocks):
            first, known = (block // GROUP << GROUP) * WIDTH, WIDTH << block % GROUP
            value = load(sums, block * pairs + pair)
            prefetch(sums, block * pairs + pair + WIDTH)
            store(table, first, nothing)
            for at in range(first, first + known, WIDTH):
                store(table, at + known, join(load(table, at), value))
        for subset in range(0, len(places), TOGETHER):
            a = b = c = d = nothing
            row = np.uint64(subset)
            for group in range(places.shape[1]):
                a = join(a, load(table, places[row, group]))
                b = join(b, load(table, places[row + np.uint64(1), group]))
                c = join(c, load(table, places[row + np.uint64(2), group]))
                d = join(d, load(table, places[row + np.uint64(3), group]))
            store(out, subset * pairs + pair, a)
            store(out, (subset + 1) * pairs + pair, b)
            store(out, (subset + 2) * pairs + pair, c)
            store(out, (subset + 3) * pairs + pair, d)


@compiled
def condense(
    values: np.ndarray,
    first_row: int,
    first_column: int,
    samples: int,
    offset: float,
    out: np.ndarray,
) -> None:
    """Round the pairs above the diagonal into their places in `out` (subsets, pairs)."""
    for subset in range(len(values)):
        for row in range(values.shape[1]):
            i = first_row + row
            j = max(first_column, i + 1)
            source = values[subset, row, j - first_column :]
            target = out[subset, i * (2 * samples - i - 1) // 2 + j - i - 1 :]
            for pair in range(len(source)):
                bits = np.float64(source[pair] + offset).view(np.int64)
                bits = (bits + (1 << (_DROPPED - 1))) >> _DROPPED << _DROPPED
                rounded = np.int64(bits).view(np.float64) - offset
                target[pair] = rounded if source[pair] == source[pair] else np.nan
