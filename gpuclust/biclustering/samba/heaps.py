"""Host bookkeeping for seeds: spelling subsets out, each condition's heap, and dropping repeats.

A biclique is a row of codes, ``2 * rank + (1 if opposed to the first)``, in ascending rank and
padded with END. Of two with equal weight, the better is the one with the smaller row.
"""

import numpy as np

from gpuclust.runtime.bits import lowest_bit
from gpuclust.runtime.compiled import compiled

END = np.iinfo(np.int32).max


@compiled
def spell(
    ranked_neighbours: np.ndarray, genes: np.ndarray, subsets: np.ndarray, rows: np.ndarray
) -> None:
    """Write the row of each of `subsets` (tasks, keep), as int64 masks, into `rows`."""
    for task in range(len(genes)):
        columns = ranked_neighbours[genes[task]]
        for place in range(subsets.shape[1]):
            mask = subsets[task, place]
            flip = columns[lowest_bit(mask)] & 1 if mask else 0
            for at in range(rows.shape[2]):
                rows[task, place, at] = columns[lowest_bit(mask)] ^ flip if mask else END
                mask &= mask - 1


@compiled
def _compare(a: np.ndarray, b: np.ndarray) -> int:
    for at in range(len(a)):
        if a[at] != b[at]:
            return -1 if a[at] < b[at] else 1
    return 0


@compiled
def offer(
    weights: np.ndarray, rows: np.ndarray, heap_weights: np.ndarray, heap_rows: np.ndarray
) -> None:
    """Offer each biclique to the heaps of its conditions. A repeat keeps its larger weight."""
    keep, size = heap_rows.shape[1:]
    for number in range(len(weights)):
        weight = weights[number]
        for member in range(size):
            code = rows[number, member]
            if code == END or weight < heap_weights[code >> 1, keep - 1]:
                continue
            row, best, best_rows = rows[number], heap_weights[code >> 1], heap_rows[code >> 1]
            at = 0
            while at < keep - 1 and _compare(row, best_rows[at]) != 0:
                at += 1
            # `at` is the place of this biclique or of the worst one: either may be overwritten.
            place = at + 1
            while place > 0 and (
                weight > best[place - 1]
                or (weight == best[place - 1] and _compare(row, best_rows[place - 1]) < 0)
            ):
                place -= 1
            for target in range(at, place - 1, -1):
                best[target] = best[target - 1] if target > place else weight
                source = best_rows[target - 1] if target > place else row
                for column in range(size):
                    best_rows[target, column] = source[column]


@compiled
def _mark_first(rows: np.ndarray, table: np.ndarray, first: np.ndarray) -> None:
    for number in range(len(rows)):
        mixed = 0
        for at in range(rows.shape[1]):
            mixed = (mixed + rows[number, at]) * 0x2545F4914F6CDD1D
            mixed ^= mixed >> 29
        slot = mixed & (len(table) - 1)
        while table[slot] >= 0 and _compare(rows[number], rows[table[slot]]) != 0:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], first[number] = number, True


def distinct_by_weight(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each distinct int32 row of positive weight first stands, heaviest first."""
    first = np.zeros(len(rows), bool)
    _mark_first(rows, np.full(2 << len(rows).bit_length(), -1, np.int32), first)
    places = np.flatnonzero(first & (weights > 0))
    return places[np.argsort(-weights[places], kind="stable")]
