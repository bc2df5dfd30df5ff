"""The prepared data and the method that every stability analysis starts from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.data.labels import match_labels
from gpuclust.data.matrix import as_matrix
from gpuclust.data.prepare import Prepared, prepare
from gpuclust.data.robust import CLIP_SDS, FEWEST_GENES_TO_CENTRE, make_robust
from gpuclust.errors import InputError
from gpuclust.phrases import counted
from gpuclust.result import Rng, RunInfo, resolve_rng
from gpuclust.runtime import machine
from gpuclust.runtime.execution import current
from gpuclust.stability.options import Options, settings_of
from gpuclust.stability.trees.distances import RANKED_BYTES, distances
from gpuclust.stability.trees.linkage import sample_count
from gpuclust.stability.trees.methods import Method, choose_method
from gpuclust.stability.trees.resampling import among

PREPARATION = ("transform", "top_genes", "labels", "batch", "batch_scale")
# Condensed float64 matrices alive at the peak: the data's, one being clustered, a square one.
PAIR_BYTES = 4 * 8


@dataclass(frozen=True)
class Cohort:
    """The things to cluster (`names`) by the things to resample (`features`), and how."""

    values: np.ndarray
    names: pd.Index
    features: pd.Index
    names_as_given: pd.Index
    method: Method
    prepared: Prepared
    settings: dict[str, Any]
    seed: int

    def record(self, **parameters: Any) -> RunInfo:
        """The record of a run with these parameters besides the shared ones."""
        return RunInfo.of(self.prepared, self.seed, self.settings | parameters)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each step, so that skipping one does not change the others."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    @cached_property
    def distances(self) -> np.ndarray:
        """Condensed, in the chosen metric. Not to be overwritten."""
        return self._defined(distances(self.values, self.settings["metric"]))

    def for_reference(self) -> tuple[np.ndarray, np.ndarray]:
        """The values with heavy tails clipped, and their condensed Euclidean distances.

        Other metrics bend one Gaussian cloud into shapes that a test would take for clusters.
        """
        metric, robust = self.settings["metric"], self.settings["scale"] == "robust"
        values = self.values
        if robust and metric == "euclidean":
            return values, self.distances
        if not robust:
            values = values.copy()
            make_robust(values, centre_samples=metric in ("correlation", "spearman"))
        return values, self._defined(distances(values, "euclidean"))

    def input(self) -> np.ndarray:
        """What the method reads, as a copy that it may overwrite."""
        return (self.distances if self.method.metric else self.values).copy()

    def cluster(self, k: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The method's labels for `k` clusters, and its whole tree if it builds one."""
        fit = self.method.fit(self.input(), [k], whole=True)
        return self.method.labels(fit[None], [k])[0, 0], fit if self.method.is_tree else None

    def membership(self, labels: np.ndarray, kept: np.ndarray | None = None) -> pd.DataFrame:
        """Each sample's cluster from 1, or 0 if it is not among the `kept` that have `labels`."""
        clusters = np.zeros(len(self.names), np.int64)
        clusters[slice(None) if kept is None else kept] = labels + 1
        return pd.DataFrame({"sample": self.names.to_numpy(), "cluster": clusters})

    def matched(self, labels: Any) -> pd.DataFrame:
        """The user's `labels`, given by name or in the input's order, as text for `names`."""
        return match_labels(labels, self.names_as_given)[0].loc[self.names]

    def only(self, kept: np.ndarray) -> Cohort:
        """The cohort without some samples."""
        if kept.all():
            return self
        fewer = replace(self, values=self.values[kept], names=self.names[kept])
        if self.method.metric is not None:
            vars(fewer)["distances"] = among(self.distances, np.flatnonzero(kept))
        return fewer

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
        metric = self.settings["metric"]
        if metric == "euclidean":
            raise InputError(f"the distance of {names} overflows; put the data on a log scale")
        flat = self.names[(first, second)[int(np.ptp(shared, axis=1).argmin())]]
        raise InputError(
            f"{names} have no {metric} distance, because {flat!r} is constant over the "
            f"{counted(shared.shape[1], 'measurement')} they share; remove it or use another metric"
        )


def load_cohort(data: Any, options: Options, rng: Rng, pair_bytes: int = PAIR_BYTES) -> Cohort:
    """Check the options and the size of the job, then prepare `data`."""
    settings, seed = settings_of(options), resolve_rng(rng)
    matrix = as_matrix(
        data, layer=settings["layer"], samples_in_rows=options.get("samples_in_rows")
    )
    _check_fits(matrix.shape, settings, pair_bytes)
    method = choose_method(settings["method"], settings["linkage"], settings["metric"], seed)
    robust = settings["scale"] == "robust"
    prepared = prepare(
        matrix,
        scale="center" if robust else settings["scale"],
        **{name: settings[name] for name in PREPARATION},
    )
    values, names, features = prepared.values, prepared.samples, prepared.genes
    if robust:
        centre = values.shape[1] >= FEWEST_GENES_TO_CENTRE
        make_robust(values, centre_samples=centre)
        prepared.steps.append(
            f"{'Centred each sample, and clipped' if centre else 'Clipped'} each gene at "
            f"{CLIP_SDS} robust standard deviations."
        )
    if settings["axis"] == "genes":
        values, names, features = np.ascontiguousarray(values.T), features, names
        if len(names) < 2:
            raise InputError("one gene cannot be clustered; keep more genes")
    if method.metric is None and np.isnan(values).any():
        prepared.steps.append("Filled in missing values with means for the clustering method.")
    del settings["labels"]
    settings["batch"] = None if prepared.batches is None else prepared.batches.name
    as_given = matrix.genes if settings["axis"] == "genes" else matrix.samples
    cohort = Cohort(values, names, features, as_given, method, prepared, settings, seed)
    if method.metric is not None:
        _ = cohort.distances  # Refuses a pair that has no distance, before any long work.
    return cohort


def check_k(k: int, cohort: Cohort) -> None:
    """Refuse more clusters than there are things to cluster."""
    if k > len(cohort.names):
        raise InputError(
            f"k is {k}, but there are only {len(cohort.names)} {cohort.settings['axis']} to "
            "cluster; choose a smaller k"
        )


def subset_size(fraction: float, cohort: Cohort) -> int:
    """The number of genes in a subset."""
    metric, genes = cohort.settings["metric"], len(cohort.features)
    size, least = round(fraction * genes), {"correlation": 3, "spearman": 3, "cosine": 2}
    if size < least.get(metric, 1):
        noun = "gene" if cohort.settings["axis"] == "samples" else "sample"
        raise InputError(
            f"the fraction {fraction:g} of {counted(genes, noun)} leaves {size}, and {metric} "
            f"distance needs at least {least.get(metric, 1)}; use larger fractions or more {noun}s"
        )
    return size


def _check_fits(shape: tuple[int, int], settings: Mapping[str, Any], pair_bytes: int) -> None:
    samples, genes = shape
    if str(settings["top_genes"]).isdecimal():
        genes = min(genes, int(settings["top_genes"]))
    count = genes if settings["axis"] == "genes" else samples
    value_bytes = 2 * 8 + RANKED_BYTES * (settings["metric"] == "spearman")
    needed = pair_bytes * count * (count - 1) // 2 + value_bytes * samples * genes
    if needed > current().memory:
        fewer = "keep fewer genes (top_genes)"
        if settings["axis"] == "samples" and pair_bytes * samples > 32 * genes:
            fewer = "cluster a random subset of the samples, or averages of similar cells"
        raise InputError(
            f"clustering {count:,} {settings['axis']} needs {machine.format_size(needed)} of "
            f"memory, and {machine.format_size(current().memory)} is allowed; {fewer}, or allow "
            "more memory"
        )
