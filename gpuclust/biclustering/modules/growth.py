"""From seeds to candidates: genes and profiles are fitted to each other, many seeds at a time.

The device sees only whole numbers, whose sums do not depend on their order. So the candidates are
the same on every backend and in batches of any size.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpuclust.backends import active
from gpuclust.backends.dask.jobs import spread
from gpuclust.backends.resident import Resident
from gpuclust.backends.seam import Array
from gpuclust.biclustering.modules.background import FILTER_LENGTH, Background, Damper
from gpuclust.biclustering.modules.candidate import FEWEST_GENES, Candidate
from gpuclust.biclustering.modules.responses import STEPS_PER_SD
from gpuclust.data.scaling import MAD_TO_SD
from gpuclust.runtime.execution import current

ROUNDS = 3
"""More rounds make real data's candidates merge; distinct biclusters are polished later."""
DAMPING = 0.5
TAIL = 2.0
"""The members' mean score is first taken from the genes beyond this many standard deviations."""
APART = 2.1
"""Members are distinct if they begin this many standard deviations from the bulk's centre."""
CLEAR = 3.0
"""A condition enters a profile when its mean response is this many standard errors."""
PEAK_SHARE = 0.5
"""A candidate's conditions reach this share of its peak response."""

_BINS_PER_SD = 16
_BIN = FILTER_LENGTH * STEPS_PER_SD // _BINS_PER_SD
_BYTES_PER_SCORE = 24
_MOST_GENES_IN_FLOAT32 = 2**24 // 127


@dataclass(frozen=True)
class Grown(Candidate):
    """A candidate, with its response in every condition.

    Attributes
    ----------
    energy
        The squared length of the `whole` profile, less what noise adds to it.
    distinct
        Whether the genes are a group apart from the rest, and not the ends of a continuum.
    """

    whole: np.ndarray
    energy: float
    distinct: bool


def on_device(scores: np.ndarray) -> Array:
    """The normal scores, in the narrowest type in which their products are exact."""
    exact = np.float32 if len(scores) <= _MOST_GENES_IN_FLOAT32 else np.float64
    backend = active()
    out = backend.xp.empty(scores.shape, exact)

    def convert(genes: slice) -> None:
        out[genes] = backend.to_device(scores[genes])

    list(backend.map_slices(convert, len(scores), 64 * backend.batch))
    return out


class Grower:
    """Holds the normal scores on the device."""

    def __init__(self, scores: Array, background: Background) -> None:
        self.scores, self.noise = Resident(scores), background.noise
        self.damper = Damper(background, DAMPING)

    def grow(self, starts: np.ndarray) -> list[Grown]:
        """The candidates that grow from `starts`, which are profiles over the conditions."""
        candidates, done = [], 0
        for count, grown in spread(self, starts, batched=True):
            candidates += grown
            done += count
            current().report("Growing seeds", done, len(starts))
        return sorted(candidates, key=lambda candidate: -candidate.energy)

    def erase(self, bicluster: Candidate) -> None:
        """Hide the cells of `bicluster`, so that later seeds do not drift back into it."""
        genes, conditions = map(active().to_device, (bicluster.genes, bicluster.conditions))
        self.scores.array[genes[:, None], conditions] = 0

    def __call__(self, starts: np.ndarray) -> Iterator[tuple[int, list[Grown]]]:
        """How many more of the `starts` are done, and their candidates."""
        backend = active()
        fit = backend.free_memory() // 2 // (_BYTES_PER_SCORE * sum(self.scores.array.shape))
        return backend.map_slices(
            lambda some: (some.stop - some.start, self._grow(starts[some])),
            len(starts),
            min(fit, max(backend.batch // 2, 100)),
        )

    def _grow(self, starts: np.ndarray) -> list[Grown]:
        backend, clear = active(), starts.astype(np.float64)
        for _ in range(ROUNDS):
            members, sizes, distinct = self._choose_genes(clear)
            sums = backend.to_host(members.astype(self.scores.array.dtype) @ self.scores.array)
            sizes = np.maximum(sizes, 1)[:, None]
            profiles = sums / (STEPS_PER_SD * sizes)
            profiles -= np.median(profiles, axis=1, keepdims=True)
            clear = profiles * (profiles**2 * sizes > CLEAR**2 * self.noise)
        return _candidates(backend.to_host(members), profiles, clear, distinct)

    def _choose_genes(self, profiles: np.ndarray) -> tuple[Array, np.ndarray, np.ndarray]:
        """Each profile's members (int8 signs), their number, and whether they are distinct."""
        backend, scores = active(), self.scores.array
        xp = backend.xp
        # No score exceeds the length of a gene's own scores.
        reach = int(_BINS_PER_SD * (np.sqrt(scores.shape[1]) + 1))
        width = 2 * reach + 1
        peak = np.maximum(np.abs(profiles).max(axis=1, keepdims=True), 1e-30)
        filters = self.damper.filters(backend.to_device(np.rint(profiles * (FILTER_LENGTH / peak))))
        bins = filters.astype(scores.dtype) @ scores.T
        bins *= 1 / _BIN
        bins = xp.clip(xp.rint(bins, out=bins), -reach, reach, out=bins)
        places = bins.astype(np.int64)
        places += xp.arange(reach, len(bins) * width, width)[:, None]
        counts = backend.count(places, len(bins) * width)
        first, sizes, distinct = _cut(counts.reshape(-1, width), self.noise)
        limit = backend.to_device(first[:, None].astype(scores.dtype))
        members = (bins >= limit).view(np.int8) - (bins <= -limit).view(np.int8)
        return members, sizes, distinct


def _cut(counts: np.ndarray, noise: float) -> tuple[np.ndarray, ...]:
    """Where members begin in histograms of scores: the Bayes boundary between them and noise.

    Returns the first bin on either side, the number of members, and whether they are distinct.
    """
    rows, never, genes = np.arange(len(counts)), counts.shape[1] // 2 + 1, counts[0].sum()
    # Both signs count alike, and the bins beyond the largest score need no work.
    folded = counts[:, never - 1 :] + counts[:, never - 1 :: -1]
    never = int(np.flatnonzero(folded.any(axis=0))[-1]) + 1
    folded = folded[:, :never]

    def beyond(histogram: np.ndarray) -> np.ndarray:
        totals = np.zeros((len(rows), never + 1), histogram.dtype)
        np.cumsum(histogram[:, ::-1], axis=1, out=totals[:, -2::-1])
        return totals

    def first_bin(threshold: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(threshold * _BINS_PER_SD + 0.5), 1, never).astype(int)

    count, mass = beyond(folded), beyond(folded * np.arange(never) / _BINS_PER_SD)
    bulk = MAD_TO_SD * np.maximum((2 * count[:, 1:] > genes).sum(axis=1), 1) / _BINS_PER_SD
    # With few conditions scores are bounded, and the tail may be empty.
    start = np.minimum(first_bin(TAIL * bulk), np.maximum((50 * count[:, 1:] > genes).sum(1), 1))
    size = np.maximum(count[rows, start], 1)
    mean = np.maximum(mass[rows, start] / size, 1 / _BINS_PER_SD)
    boundary = mean / 2 + np.minimum(noise, bulk**2) * np.log(2 * genes / size) / mean
    distinct = (boundary > APART * bulk) & (25 * count[rows, first_bin(boundary)] > size)
    first = np.where(distinct, first_bin(boundary), start)
    return first, count[rows, first], distinct


def _candidates(
    members: np.ndarray, profiles: np.ndarray, clear: np.ndarray, distinct: np.ndarray
) -> list[Grown]:
    heights = np.abs(clear)
    peak = np.partition(heights, -2, axis=1)[:, -2:].mean(axis=1, keepdims=True)
    responding = heights > PEAK_SHARE * peak
    candidates = []
    for signs, whole, inside, apart in zip(members, profiles, responding, distinct, strict=True):
        genes, conditions = np.flatnonzero(signs != 0), np.flatnonzero(inside)
        if len(genes) >= FEWEST_GENES and len(conditions) > 1:
            energy = float(whole @ whole - len(whole) / len(genes))
            candidates.append(
                Grown(genes, signs[genes], conditions, whole[conditions], whole, energy, apart)
            )
    return candidates
