"""The heaviest bicliques among the subsets of one gene's conditions, by branch and bound.

The gene's conditions are its *columns*. Every gene that shares enough of them, all in the same
direction or all in the opposite one, is a *supporter*, with a mask of the columns that it shares.
Subsets are visited prefix by prefix, and a prefix keeps only the supporters that hold all of it.
kernels/seeds.cu does the same search, in the same order.
"""

import numpy as np

from gpuclust.backends.cpu.lanes import (
    MASK_WIDTH,
    larger,
    largest,
    load,
    only,
    spread,
    store,
    where_above,
)
from gpuclust.backends.seam import MAX_DEGREE, MAX_SEED_SIZE, WARM_UP_COLUMNS, SeedIndex
from gpuclust.runtime.bits import count_bits, lowest_bit
from gpuclust.runtime.compiled import compiled, inlined, whole

# A supporter is a mask and one packed word: its number, its weight so far, and its heaviest edge.
_NUMBER, _SO_FAR, _HEAVIEST = 32, 12, 0xFFF
# Sums for each column: the weight with it added, its own edges, and a bound on all that hold it.
_WEIGHT, _OWN, _BOUND = 0, 1, 2
# The state of each level of the search.
_COUNT, _VIABLE, _WAITING, _COLUMN = 0, 1, 2, 3
_GROUP = (1 << MASK_WIDTH) - 1


def workspace(index: SeedIndex, max_size: int) -> tuple[np.ndarray, ...]:
    """The arrays that `heaviest_subsets` works in."""
    slots = 2 * len(index.neighbours) + 1
    return (
        np.zeros(slots, np.int64),
        np.empty((max_size, slots, 2), np.int64),
        np.empty((slots, MAX_DEGREE), np.int16),
        np.zeros((MAX_SEED_SIZE, 3, MAX_DEGREE), np.int32),
        np.zeros((MAX_SEED_SIZE, 4), np.int64),
    )


@compiled
def _find_supporters(
    columns: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    by_gene: np.ndarray,
    first_gene: int,
    min_size: int,
    shared: np.ndarray,
    supporters: np.ndarray,
    edge_weight: np.ndarray,
) -> int:
    for column in range(len(columns)):
        code = columns[column]
        responders = members[starts[code >> 1] : starts[(code >> 1) + 1]]
        for at in range(len(responders)):
            shared[np.uint32(responders[at] ^ (code & 1))] |= 1 << column
    count = 0
    for code in columns:
        responders = members[starts[code >> 1] : starts[(code >> 1) + 1]]
        for at in range(len(responders)):
            slot = np.uint32(responders[at] ^ (code & 1))
            mask, shared[slot] = shared[slot], 0  # so that a second visit finds nothing
            supporters[np.uint64(count), 0], supporters[np.uint64(count), 1] = mask, slot >> 1
            count += (count_bits(mask) >= min_size) & (slot >= 2 * first_gene)
    for number in range(count):
        mask, other, heaviest = supporters[number, 0], supporters[number, 1], 0
        while mask:
            column = lowest_bit(mask)
            mask &= mask - 1
            weight = abs(by_gene[other, columns[column] >> 1] >> 1)
            edge_weight[number, column] = weight
            heaviest = max(heaviest, weight)
        supporters[number, 1] = number << _NUMBER | heaviest
    return count


@inlined
def _tally(
    supporters: np.ndarray,
    depth: int,
    count: int,
    edge_weight: np.ndarray,
    candidates: int,
    room: int,
    sums: np.ndarray,
) -> None:
    """Sum every one-column extension of the prefix at `depth`."""
    for first in range(0, MAX_DEGREE, MASK_WIDTH):
        if not (candidates >> first) & _GROUP:
            continue
        own = so_far = hope = spread(0)
        for at in range(count):
            mask, word = supporters[depth, at, 0] & candidates, supporters[depth, at, 1]
            weight = (word & 0xFFFFFFFF) >> _SO_FAR
            further = (min(room, count_bits(mask)) - 1) * (word & _HEAVIEST)
            mask >>= first
            own = own + only(mask, load(edge_weight, (word >> _NUMBER) * MAX_DEGREE + first))
            so_far = so_far + only(mask, spread(weight))
            hope = hope + only(mask, spread(weight + further))
        store(sums, (3 * depth + _WEIGHT) * MAX_DEGREE + first, own + so_far)
        store(sums, (3 * depth + _OWN) * MAX_DEGREE + first, own)
        store(sums, (3 * depth + _BOUND) * MAX_DEGREE + first, own + hope)


@inlined
def _viable(sums: np.ndarray, depth: int, candidates: int, cutoff: int) -> int:
    """The candidates that a subset above `cutoff` may hold."""
    above = 0
    for first in range(0, MAX_DEGREE, MASK_WIDTH):
        bounds = load(sums, (3 * depth + _BOUND) * MAX_DEGREE + first)
        above |= where_above(bounds, spread(cutoff)) << first
    return above & candidates


@inlined
def _most_own(sums: np.ndarray, depth: int, columns: int) -> int:
    most = spread(0)
    for first in range(0, MAX_DEGREE, MASK_WIDTH):
        own = load(sums, (3 * depth + _OWN) * MAX_DEGREE + first)
        most = larger(only(columns >> first, own), most)
    return largest(most)


@inlined
def _narrow(
    supporters: np.ndarray,
    depth: int,
    count: int,
    edge_weight: np.ndarray,
    column: int,
    later: int,
    needed: int,
    room: int,
) -> tuple[int, int]:
    """Pass down the supporters of `column` that can go further. Returns their count and bound."""
    parent, child, kept = np.uint64(depth), np.uint64(depth + 1), np.uint64(0)
    for at in range(count):
        mask = supporters[parent, at, 0]
        supporters[child, kept, 0] = mask & later
        supporters[child, kept, 1] = supporters[parent, at, 1]
        kept += np.uint64((mask >> column) & (count_bits(mask & later) >= needed))
    bound = 0
    for at in range(np.int64(kept)):
        word = supporters[child, at, 1]
        word += np.int64(edge_weight[np.uint64(word >> _NUMBER), np.uint64(column)]) << _SO_FAR
        supporters[child, at, 1] = word
        further = min(room, count_bits(supporters[child, at, 0])) * (word & _HEAVIEST)
        bound += ((word & 0xFFFFFFFF) >> _SO_FAR) + further
    return whole(kept), bound


@compiled
def heaviest_subsets(
    neighbours: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    by_gene: np.ndarray,
    tasks: np.ndarray,
    min_size: int,
    max_size: int,
    shared: np.ndarray,
    supporters: np.ndarray,
    edge_weight: np.ndarray,
    sums: np.ndarray,
    levels: np.ndarray,
    weights: np.ndarray,
    subsets: np.ndarray,
) -> None:
    """Fill `weights` and `subsets`, which start as zeros."""
    keep, count = weights.shape[1], 0
    for number in range(len(tasks)):
        gene, best, best_subsets = whole(tasks[number, 0]), weights[number], subsets[number]
        forced, floor = whole(tasks[number, 1]), whole(tasks[number, 2])
        degree = 0
        while degree < neighbours.shape[1] and neighbours[gene, degree] >= 0:
            degree += 1
        columns = -1 if degree == MAX_DEGREE else (1 << degree) - 1
        # Consecutive tasks that force columns of one gene have the same supporters.
        if number == 0 or gene != tasks[number - 1, 0] or min(forced, tasks[number - 1, 1]) < 0:
            count = _find_supporters(
                neighbours[gene, :degree], starts, members, by_gene, 0 if forced < 0 else gene,
                min_size, shared, supporters[0], edge_weight,
            )  # fmt: skip
            _tally(supporters, 0, count, edge_weight, columns, max_size, sums)
        cutoff = floor
        promising = everything = _viable(sums, 0, columns, floor)
        while forced < 0 and count_bits(promising) > WARM_UP_COLUMNS:
            weakest = lowest_bit(promising)
            for column in range(degree):
                if (promising >> column) & 1 and sums[0, _OWN, column] < sums[0, _OWN, weakest]:
                    weakest = column
            promising ^= 1 << weakest

        for warm_up in range(np.int64(promising != everything), -1, -1):
            viable = promising if warm_up else everything
            levels[0, _COUNT], levels[0, _VIABLE] = count, viable
            levels[0, _WAITING] = viable if forced < 0 else viable & (1 << forced)
            depth, prefix = 0, 0
            while depth > 0 or levels[0, _WAITING]:
                waiting = levels[depth, _WAITING]
                if waiting:
                    column = lowest_bit(waiting)
                    levels[depth, _WAITING], levels[depth, _COLUMN] = (
                        waiting & (waiting - 1),
                        column,
                    )
                    if sums[depth, _BOUND, column] <= cutoff:
                        continue
                    later = levels[depth, _VIABLE] = levels[depth, _VIABLE] ^ (1 << column)
                    prefix ^= 1 << column
                    room = min(max_size - depth - 1, count_bits(later))
                    needed = max(1, min_size - depth - 1)
                    if room >= needed:
                        most = _most_own(sums, depth, later)
                        if sums[depth, _WEIGHT, column] + room * most > cutoff:
                            kept, bound = _narrow(
                                supporters, depth, levels[depth, _COUNT], edge_weight, column,
                                later, needed, room,
                            )  # fmt: skip
                            if bound > cutoff:
                                depth += 1
                                _tally(supporters, depth, kept, edge_weight, later, room, sums)
                                viable = _viable(sums, depth, later, cutoff)
                                levels[depth, _VIABLE] = levels[depth, _WAITING] = viable
                                levels[depth, _COUNT] = kept
                                continue
                else:
                    depth -= 1
                    column = levels[depth, _COLUMN]
                # A subset is offered after its extensions, which is the order that breaks ties.
                weight = sums[depth, _WEIGHT, column]
                if depth + 1 >= min_size and weight > cutoff:
                    at = keep - 1
                    while at > 0 and best[at - 1] < weight:
                        best[at], best_subsets[at] = best[at - 1], best_subsets[at - 1]
                        at -= 1
                    best[at], best_subsets[at] = weight, prefix
                    cutoff = max(cutoff, best[keep - 1])
                prefix ^= 1 << column
            if warm_up:
                cutoff = max(floor, best[keep - 1] - 1)
                for at in range(keep):
                    best[at] = best_subsets[at] = 0
