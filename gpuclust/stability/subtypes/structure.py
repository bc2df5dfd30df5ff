"""Does the cohort have clusters at all? Judged in one geometry, whatever the method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from gpuclust.stability.subtypes.neighbours import (
    isolated_samples,
    level_noise,
    originals,
    own_noise,
)
from gpuclust.stability.subtypes.reference import evidence_for_k
from gpuclust.stability.subtypes.sparse import shuffled_p_value
from gpuclust.stability.trees.partitions import SMALLEST_CLUSTER
from gpuclust.stability.trees.resampling import subsample

REFERENCE_SAMPLES = 500
STRUCTURE_ALPHA = 0.01


@dataclass(frozen=True)
class Structure:
    """The `core` of the cohort, which has no outliers and one of each set of replicates.

    `distances` are Euclidean and square, among the core. `place` is each sample's row there, or
    its original's, and -1 for an outlier. If `noise` is known for the core, it has been levelled in
    the distances. `evidence` has one row for each k.
    """

    core: np.ndarray
    place: np.ndarray
    distances: np.ndarray
    noise: np.ndarray | None
    evidence: pd.DataFrame

    @property
    def noisy(self) -> bool:
        """Whether each sample's own noise makes up most of the distances."""
        return self.noise is not None

    @property
    def p_value(self) -> float:
        """Against no clusters at any k."""
        return float(np.min(self.evidence["p_value"].to_numpy(), initial=1))

    @property
    def is_clustered(self) -> bool:
        return self.p_value <= STRUCTURE_ALPHA


def find_structure(
    values: np.ndarray, condensed: np.ndarray, max_k: int, rng: np.random.Generator
) -> Structure:
    """Find the core of the cohort, and compare it with the reference."""
    distances = squareform(condensed, checks=False)
    first = originals(distances)
    core = np.unique(first)
    distances = _among(distances, core)
    noise = own_noise(distances)
    kept = np.flatnonzero(~isolated_samples(distances, noise))
    core, distances = core[kept], _among(distances, kept)
    if len(kept) < len(first):
        noise = own_noise(distances)
    if noise is not None:
        level_noise(distances, noise)
    place = np.full(len(first), -1)
    place[core] = np.arange(len(core))
    tested = subsample(rng, np.arange(len(core)), REFERENCE_SAMPLES)
    max_k = min(max_k, max(2, len(tested) // SMALLEST_CLUSTER))
    evidence = evidence_for_k(_among(distances, tested), max_k, rng)
    if noise is not None and evidence["p_value"].min() <= STRUCTURE_ALPHA:
        shuffled = shuffled_p_value(values[core[tested]], range(2, max_k + 1), rng)
        evidence["p_value"] = np.maximum(evidence["p_value"], shuffled)
    return Structure(core, place[first], distances, noise, evidence)


def _among(distances: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return distances if len(chosen) == len(distances) else distances[np.ix_(chosen, chosen)]
