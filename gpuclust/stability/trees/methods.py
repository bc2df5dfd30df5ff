"""Clustering methods behind one face: linkages, k-means, PAM, estimators and callables."""

from __future__ import annotations

import importlib.util
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from threadpoolctl import ThreadpoolController

from gpuclust.data.robust import known_mean
from gpuclust.errors import InputError
from gpuclust.stability.trees.linkage import build_tree, cut_trees
from gpuclust.stability.trees.partitions import renumbered

KMEANS_STARTS = 10
K_PARAMETERS = ("n_clusters", "n_components")


@dataclass(frozen=True)
class Method:
    """A way to cluster. It reads condensed distances in `metric`, or with None the values.

    It has a `linkage`, or else a function `partition(input, ks)` that gives labels for each k.
    An estimator may come with its `own_k`.
    Before a linkage, each pair's squared distance gains its `levelling` times the sum of them all.
    """

    metric: str | None
    linkage: str | None = None
    partition: Callable[[np.ndarray, Sequence[int]], list[Any]] | None = None
    takes_k: bool = True
    own_k: int | None = None
    levelling: np.ndarray | None = None

    @property
    def is_tree(self) -> bool:
        return self.partition is None

    def fit(self, data: np.ndarray, ks: Sequence[int], whole: bool = False) -> np.ndarray:
        """A tree, `whole` or as far as `ks` need it, or else labels. `data` is overwritten."""
        if self.partition is None:
            return build_tree(str(self.linkage), self.levelled(data), None if whole else max(ks))
        return np.stack([renumbered(labels) for labels in self.partition(data, ks)])

    def levelled(self, condensed: np.ndarray) -> np.ndarray:
        """The distances that the linkage sees. In place."""
        if self.levelling is not None:
            np.square(condensed, out=condensed)
            condensed += condensed.sum() * self.levelling
            np.sqrt(np.maximum(condensed, 0, out=condensed), out=condensed)
        return condensed

    def labels(self, fits: np.ndarray, ks: Sequence[int]) -> np.ndarray:
        """From stacked results of `fit`, labels of shape (fits, ks, samples)."""
        return cut_trees(fits, ks) if self.is_tree else fits

    def cluster(self, data: np.ndarray, ks: Sequence[int]) -> np.ndarray:
        """Labels of shape (ks, samples). `data` is overwritten."""
        return self.labels(self.fit(data, ks)[None], ks)[0]


def choose_method(method: Any, linkage: str | None, metric: str, seed: int) -> Method:
    """The `Method` that the options name."""
    if method is None:
        return Method(metric, linkage)
    if isinstance(method, str):
        return _named_method(method, metric, seed)
    if isinstance(method, type) or not (hasattr(method, "fit_predict") or callable(method)):
        raise InputError(
            f"method must be kmeans, pam, an estimator object or a function, not {method!r}"
        )
    if hasattr(method, "fit_predict"):
        parameters = method.get_params() if hasattr(method, "get_params") else {}
        names = [name for name in parameters if name.rpartition("__")[2] in K_PARAMETERS]
        # In a pipeline, an earlier step's n_components is not the number of clusters.
        name = max(reversed(names), key=lambda name: name.endswith("n_clusters"), default=None)
        fit, own_k = partial(_estimator, method, name, seed), getattr(method, "n_clusters", None)
        return Method(None, None, fit, name is not None, own_k)
    try:
        inspect.signature(method).bind(None, None)
    except TypeError:
        return Method(None, None, partial(_function, method, False), takes_k=False)
    return Method(None, None, partial(_function, method, True))


def _named_method(name: str, metric: str, seed: int) -> Method:
    known = {"kmeans": (_kmeans, "sklearn"), "pam": (_pam, "kmedoids")}
    if name not in known:
        raise InputError(f"method must be kmeans or pam, not {name!r}; a tree is chosen by linkage")
    function, package = known[name]
    if importlib.util.find_spec(package) is None:
        raise InputError(f"the method {name} needs an extra: pip install 'gpuclust[sklearn]'")
    if name == "kmeans" and metric != "euclidean":
        raise InputError(f"k-means is Euclidean; for {metric} distance use the method pam")
    return Method(metric, None, partial(function, seed % 2**32))


def _kmeans(seed: int, condensed: np.ndarray, ks: Sequence[int]) -> list[Any]:
    """On coordinates that have these distances: far fewer than the genes, and none is missing."""
    from sklearn.cluster import KMeans

    spread, axes = np.linalg.eigh(gram_matrix(squareform(condensed)))
    used = spread >= spread[-1] * 1e-10
    points = axes[:, used] * np.sqrt(spread[used])
    with _openmp().limit(limits=1):
        return [KMeans(k, n_init=KMEANS_STARTS, random_state=seed).fit_predict(points) for k in ks]


def _pam(seed: int, condensed: np.ndarray, ks: Sequence[int]) -> list[Any]:
    """FastPAM1 makes the same swaps as the original PAM."""
    import kmedoids

    square = squareform(condensed)
    return [kmedoids.fastpam1(square, k, init="build", random_state=seed).labels for k in ks]


def _estimator(
    estimator: Any, k_name: str | None, seed: int, values: np.ndarray, ks: Sequence[int]
) -> list[Any]:
    from sklearn.base import clone

    def fit(k: int) -> np.ndarray:
        fresh = clone(estimator, safe=False)
        if hasattr(fresh, "get_params"):
            unset = (name for name, value in fresh.get_params().items() if value is None)
            changes = {name: seed % 2**32 for name in unset if name.endswith("random_state")}
            fresh.set_params(**changes, **({k_name: k} if k_name else {}))
        with _openmp().limit(limits=1):
            return _checked(fresh.fit_predict(_filled(values)), len(values))

    return [fit(k) for k in ks]


def _function(function: Any, takes_k: bool, values: np.ndarray, ks: Sequence[int]) -> list[Any]:
    return [_checked(function(_filled(values), *[k] * takes_k), len(values)) for k in ks]


def _filled(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), known_mean(values, 0), values)


def _checked(labels: Any, samples: int) -> np.ndarray:
    """Labels as numbers. Each sample marked as noise (-1) is a cluster of its own."""
    if np.shape(labels) != (samples,) or pd.isna(labels).any():
        raise InputError(
            f"the clustering method must return one label for each of the {samples} samples, "
            f"but returned shape {np.shape(labels)} or a missing label"
        )
    labels = np.asarray(labels)
    return np.where(labels == -1, samples + np.arange(samples), renumbered(labels))


@cache
def _openmp() -> ThreadpoolController:
    """scikit-learn's threads, which would multiply with ours. Their limit is per calling thread."""
    import sklearn.cluster  # noqa: F401

    return ThreadpoolController().select(user_api="openmp")


def gram_matrix(distances: np.ndarray) -> np.ndarray:
    """The inner products of centred samples that lie these Euclidean distances apart."""
    squared = np.square(distances, dtype=float)
    means = squared.mean(axis=0)
    return (means + means[:, None] - means.mean() - squared) / 2
