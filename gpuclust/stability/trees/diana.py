"""Divisive analysis (Kaufman and Rousseeuw's DIANA), as R's ``cluster::diana`` does it."""

import heapq

import numpy as np
from scipy.spatial.distance import squareform

from gpuclust.runtime.compiled import compiled


def diana(condensed: np.ndarray, samples: int, k: int) -> np.ndarray:
    """Split the widest cluster again and again. A node's height is its diameter.

    Only the splits down to `k` clusters are worked out; below them the tree is an arbitrary chain.
    """
    distances = squareform(condensed, checks=False)
    order = np.arange(samples)
    tree = np.zeros((samples - 1, 4))
    scratch = np.empty((2, samples))
    # Each cluster is a run of `order`, and knows the cell of its parent's merge that will name it.
    waiting = [(-float(condensed.max()), 0, samples, -1, 0)]
    for merge in range(samples - 2, -1, -1):
        width, start, stop, parent, side = heapq.heappop(waiting)
        if parent >= 0:
            tree[parent, side] = samples + merge
        tree[merge, 2:] = -width, stop - start
        needed = merge >= samples - k
        middle = start + (_splinter(distances, order[start:stop], scratch) if needed else 1)
        for side, (low, high) in enumerate(((start, middle), (middle, stop))):
            if high - low == 1:
                tree[merge, side] = order[low]
            else:
                width = _diameter(distances, order[low:high]) if needed else 0.0
                heapq.heappush(waiting, (-width, low, high, merge, side))
    return tree


@compiled
def _splinter(distances: np.ndarray, members: np.ndarray, scratch: np.ndarray) -> int:
    """Move the splinter group to the front of `members`, and give its size."""
    to_rest, to_splinter = scratch[0], scratch[1]
    for sample in members:
        total = 0.0
        for other in members:
            total += distances[sample, other]
        to_rest[sample], to_splinter[sample] = total, 0.0
    size = 0
    while size < len(members) - 1:
        best, largest = size, -np.inf
        for place in range(size, len(members)):
            pull = to_rest[members[place]] / (len(members) - size - 1)
            if size > 0:
                pull -= to_splinter[members[place]] / size
            if pull > largest:
                best, largest = place, pull
        if size > 0 and largest <= 0:
            break
        mover = members[best]
        for place in range(best, size, -1):  # Keeps the rest in order, so ties go to the first.
            members[place] = members[place - 1]
        members[size] = mover
        size += 1
        for place in range(size, len(members)):
            to_rest[members[place]] -= distances[mover, members[place]]
            to_splinter[members[place]] += distances[mover, members[place]]
    return size


@compiled
def _diameter(distances: np.ndarray, members: np.ndarray) -> float:
    widest = 0.0
    for place in range(len(members)):
        for other in range(place):
            if distances[members[place], members[other]] > widest:
                widest = distances[members[place], members[other]]
    return widest
