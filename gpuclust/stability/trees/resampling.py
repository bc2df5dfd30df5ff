"""Clustering subsets of the samples, which needs no new distances."""

from dataclasses import dataclass

import numpy as np

from gpuclust.runtime.compiled import compiled
from gpuclust.stability.trees.linkage import sample_count
from gpuclust.stability.trees.methods import Method


@dataclass(frozen=True)
class Subsampler:
    """Clusters some of the samples for every k in `ks`. One tree serves them all."""

    method: Method
    ks: range

    def __call__(self, data: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Labels (ks, samples) from the method's input; -1 where not `chosen` (ascending)."""
        part = among(data, chosen) if self.method.metric else data[chosen]
        labels = np.full((len(self.ks), self.samples_in(data)), -1, np.int32)
        labels[:, chosen] = self.method.cluster(part, self.ks)
        return labels

    def samples_in(self, data: np.ndarray) -> int:
        return sample_count(data) if self.method.metric else len(data)


def subsample(rng: np.random.Generator, samples: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of `samples` at random, in ascending order."""
    return np.sort(rng.permutation(samples)[:size])


def among(condensed: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The condensed distances among the `chosen` samples (ascending)."""
    part = np.empty(len(chosen) * (len(chosen) - 1) // 2)
    _gather(condensed, sample_count(condensed), chosen, part)
    return part


@compiled
def _gather(condensed: np.ndarray, samples: int, chosen: np.ndarray, part: np.ndarray) -> None:
    pair = 0
    for place in range(len(chosen)):
        row = chosen[place] * (2 * samples - chosen[place] - 3) // 2 - 1
        for other in range(place + 1, len(chosen)):
            part[pair] = condensed[row + chosen[other]]
            pair += 1
