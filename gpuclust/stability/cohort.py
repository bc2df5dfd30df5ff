"""The prepared things that are to be clustered, and their distances."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.data.labels import match_labels
from gpuclust.data.names import symbols_of
from gpuclust.data.robust import make_robust
from gpuclust.errors import InputError
from gpuclust.phrases import counted
from gpuclust.stability.trees.distances import distances
from gpuclust.stability.trees.linkage import sample_count
from gpuclust.stability.trees.methods import Method
from gpuclust.stability.trees.resampling import among


@dataclass(frozen=True)
class Cohort:
    """The `values` of the things to cluster (`names`) by the things to resample (`features`).

    `axis` says what the former are, and `robust` whether their heavy tails have been clipped.
    `classes` are their known annotations, `about_samples` is the matrix's own metadata, and
    `symbols` are those of its genes.
    """

    values: np.ndarray
    names: pd.Index
    features: pd.Index
    names_as_given: pd.Index
    classes: pd.DataFrame | None
    axis: str
    metric: str
    robust: bool
    about_samples: pd.DataFrame | None = None
    symbols: pd.Series | None = None

    @cached_property
    def distances(self) -> np.ndarray:
        """Condensed, in the `metric`. Not to be overwritten."""
        return self._defined(distances(self.values, self.metric))

    def for_reference(self) -> tuple[np.ndarray, np.ndarray]:
        """The values with heavy tails clipped, and their condensed Euclidean distances.

        Other metrics bend one Gaussian cloud into shapes that a test would take for clusters.
        """
        values = self.values
        if self.robust and self.metric == "euclidean":
            return values, self.distances
        if not self.robust:
            values = values.copy()
            make_robust(values, centre_samples=self.metric in ("correlation", "spearman"))
        return values, self._defined(distances(values, "euclidean"))

    def input(self, method: Method) -> np.ndarray:
        """What `method` reads, as a copy that it may overwrite."""
        return (self.distances if method.metric else self.values).copy()

    def cluster(self, method: Method, k: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The labels of `method` for `k` clusters, and its whole tree if it builds one."""
        fit = method.fit(self.input(method), [k], whole=True)
        return method.labels(fit[None], [k])[0, 0], fit if method.is_tree else None

    def membership(self, labels: np.ndarray, kept: np.ndarray | None = None) -> pd.DataFrame:
        """Each sample's cluster from 1, or 0 if it is not among the `kept` that have `labels`."""
        clusters = np.zeros(len(self.names), np.int64)
        clusters[slice(None) if kept is None else kept] = labels + 1
        table = pd.DataFrame({"sample": self.names.to_numpy(), "cluster": clusters})
        if self.axis == "genes" and self.symbols is not None:
            table["symbol"] = symbols_of(self.names, self.symbols)
        return table

    def matched(self, labels: Any) -> tuple[pd.DataFrame, list[str]]:
        """The user's `labels` as text for `names`, and how they were matched."""
        about = self.about_samples
        if self.axis == "genes":
            about = pd.DataFrame({"symbol": symbols_of(self.names_as_given, self.symbols)})
        table, notes = match_labels(labels, self.names_as_given, about)
        return table.loc[self.names], notes

    def only(self, kept: np.ndarray) -> Cohort:
        """The cohort without some samples."""
        if kept.all():
            return self
        fewer = replace(self, values=self.values[kept], names=self.names[kept])
        if "distances" in vars(self):
            vars(fewer)["distances"] = among(self.distances, np.flatnonzero(kept))
        return fewer

    def check_k(self, k: int) -> None:
        """Refuse more clusters than there are things to cluster."""
        if k > len(self.names):
            raise InputError(
                f"k is {k}, but there are only {len(self.names)} {self.axis} to "
                "cluster; choose a smaller k"
            )

    def subset_size(self, fraction: float) -> int:
        """The number of genes in a subset."""
        metric, genes = self.metric, len(self.features)
        size, least = round(fraction * genes), {"correlation": 3, "spearman": 3, "cosine": 2}
        if size < least.get(metric, 1):
            noun = "gene" if self.axis == "samples" else "sample"
            raise InputError(
                f"the fraction {fraction:g} of {counted(genes, noun)} leaves {size}, and {metric} "
                f"distance needs at least {least.get(metric, 1)}; use larger fractions or more "
                f"{noun}s"
            )
        return size

    def _defined(self, condensed: np.ndarray) -> np.ndarray:
        if np.isfinite(condensed.max()):
            return condensed
        pair = np.argmax(~np.isfinite(condensed))
        first, second = (axis[pair] for axis in np.triu_indices(sample_count(condensed), 1))
        names = f"{self.names[first]!r} and {self.names[second]!r}"
        both = self.values[[first, second]]
        shared = both[:, ~np.isnan(both).any(axis=0)]
        if not shared.size:
            raise InputError(
                f"{names} have no measurement in common, so they have no distance; "
                "remove the one with more missing values"
            )
        metric = self.metric
        if metric == "euclidean":
            raise InputError(f"the distance of {names} overflows; put the data on a log scale")
        flat = self.names[(first, second)[int(np.ptp(shared, axis=1).argmin())]]
        raise InputError(
            f"{names} have no {metric} distance, because {flat!r} is constant over the "
            f"{counted(shared.shape[1], 'measurement')} they share; remove it or use another metric"
        )
