"""Ben-Hur's estimate of k: how alike are the clusters of two subsamples?"""

from functools import partial

import numpy as np
import pandas as pd

from gpuclust.runtime.execution import current
from gpuclust.stability.cohort import Cohort
from gpuclust.stability.subtypes.structure import REFERENCE_SAMPLES
from gpuclust.stability.trees.methods import Method
from gpuclust.stability.trees.partitions import SMALLEST_CLUSTER, cross_table, pair_counts
from gpuclust.stability.trees.resampling import Subsampler, subsample

BEN_HUR_FRACTION = 0.65
BEN_HUR_PAIRS = 100
STEADY_JACCARD = 0.9


def ben_hur_similarity(
    cohort: Cohort, method: Method, samples: np.ndarray, max_k: int, rng: np.random.Generator
) -> pd.DataFrame:
    """For each k, how alike the clusters of two subsamples are on the samples that they share."""
    samples = subsample(rng, samples, REFERENCE_SAMPLES)
    size = max(SMALLEST_CLUSTER, round(BEN_HUR_FRACTION * len(samples)))
    ks = range(2, min(max_k, size - 1) + 1)
    cluster = partial(Subsampler(method, ks), cohort.input(method))

    def compare(pair: list[np.ndarray]) -> np.ndarray:
        return pair_counts(cross_table(*map(cluster, pair)))

    pairs = ([subsample(rng, samples, size) for _ in range(2)] for _ in range(BEN_HUR_PAIRS))
    counts = []
    for done, counted in enumerate(current().map(compare, pairs), 1):
        counts.append(counted)
        current().report("Clustering pairs of subsamples", done, BEN_HUR_PAIRS)
    both, first, second = np.stack(counts, axis=-1).reshape(3, -1)
    return pd.DataFrame(
        {
            "k": np.repeat(ks, BEN_HUR_PAIRS),
            "jaccard": both / np.maximum(first + second - both, 1),
            "fowlkes_mallows": both / np.maximum(np.sqrt(first * second), 1),
        }
    )


def steadiest_k(similarity: pd.DataFrame) -> int:
    """The largest k at which three pairs in four agree closely, or else they agree best."""
    lower_quartile = similarity.groupby("k")["jaccard"].quantile(0.25)
    return int(
        lower_quartile.index[lower_quartile >= min(STEADY_JACCARD, lower_quartile.max())][-1]
    )
