"""Both analyses as scikit-learn estimators. Needs ``pip install "gpuclust[sklearn]"``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, BiclusterMixin, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from gpuclust.biclustering.analysis import find_biclusters
from gpuclust.data.matrix import as_matrix
from gpuclust.io.results.write_back import sign_matrix
from gpuclust.stability.analysis import FRACTIONS, cluster_stability

__all__ = ["SambaBiclustering", "StabilityClustering"]


class _Analysis(BaseEstimator):
    """What the two estimators share: their input, and how their parameters become keywords."""

    def _checked(self, X: Any) -> Any:
        values = validate_data(
            self,
            X,
            accept_sparse=["csc", "csr"],
            ensure_all_finite="allow-nan",
            ensure_min_samples=3,
            ensure_min_features=2,
        )
        return X if isinstance(X, pd.DataFrame) else values  # a DataFrame keeps its names

    def _keywords(self) -> dict[str, Any]:
        given = self.get_params(deep=False)
        options, seed = given.pop("options") or {}, given.pop("random_state")
        if isinstance(seed, np.random.RandomState):
            seed = int(seed.randint(2**31))
        given["k"] = given.pop("n_clusters", None)
        chosen = {name: value for name, value in given.items() if value is not None}
        return {**chosen, "rng": seed, **options}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class StabilityClustering(ClusterMixin, _Analysis):
    """Cluster samples and score each cluster's stability, with `gpuclust.cluster_stability`.

    Parameters
    ----------
    n_clusters
        By default it is estimated, and outliers are set aside.
    preset, metric, linkage, scale, top_genes, fractions, replicates, verdict
        As in `cluster_stability`. None is that function's default.
    options
        Any other keywords of `cluster_stability`, such as ``{"transform": "none", "threads": 2}``.
    random_state
        The seed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each sample's cluster, from 0 as is usual in scikit-learn. An outlier is -1,
        and so is a sample with no values.
    n_clusters_ : int
    stability_ : ndarray of shape (n_clusters_,)
        How often each cluster reappears exactly, averaged over the fractions.
    result_ : StabilityResult
        The whole result. Its clusters are numbered ``labels_ + 1``.

    Notes
    -----
    It passes scikit-learn's estimator checks except ``check_estimators_pickle``, whose data has two
    samples with no measured feature in common. They have no distance, so `fit` refuses the data.
    The estimator itself can be pickled.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        preset: str | None = None,
        metric: str | None = None,
        linkage: str | None = None,
        scale: str | None = None,
        top_genes: int | str | None = None,
        fractions: Sequence[float] | None = None,
        replicates: int | None = None,
        verdict: bool | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.metric = metric
        self.linkage = linkage
        self.scale = scale
        self.top_genes = top_genes
        self.fractions = fractions
        self.replicates = replicates
        self.verdict = verdict
        self.options = options
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster `X`, of shape (samples, genes). NaN is a missing value, and `y` is ignored."""
        data = self._checked(X)
        # A pipeline may pass on two components, and a quarter of those is none.
        usable = [fraction for fraction in FRACTIONS if round(fraction * self.n_features_in_)]
        keywords = {"fractions": usable, **self._keywords()}
        self.result_ = cluster_stability(data, axis="samples", **keywords)
        clusters = self.result_.membership.set_index("sample")["cluster"]
        samples = as_matrix(data, samples_in_rows=True).samples
        self.labels_ = clusters.reindex(samples, fill_value=0).to_numpy(np.int64) - 1
        self.n_clusters_ = self.result_.k
        self.stability_ = self.result_.clusters["stability"].to_numpy()
        return self


class SambaBiclustering(BiclusterMixin, _Analysis):
    """Find biclusters with `gpuclust.find_biclusters`. Rows are conditions and columns genes.

    Parameters
    ----------
    preset, scale, top_genes, overlap, max_biclusters
        As in `find_biclusters`. None is that function's default.
    options
        Any other keywords of `find_biclusters`, such as ``{"transform": "none", "threads": 2}``.
    random_state
        The seed.

    Attributes
    ----------
    rows_, columns_ : bool ndarray of shape (n_biclusters, n_samples), (n_biclusters, n_features)
        The members of each bicluster, best first. Biclusters may overlap, and there may be none.
    row_signs_, column_signs_ : int8 ndarray of the same shapes
        1 or -1 for a member, and otherwise 0.
    result_ : BiclusterResult
        The whole result. Its biclusters are numbered from 1.
    """

    def __init__(
        self,
        *,
        preset: str | None = None,
        scale: str | None = None,
        top_genes: int | str | None = None,
        overlap: float | None = None,
        max_biclusters: int | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.preset = preset
        self.scale = scale
        self.top_genes = top_genes
        self.overlap = overlap
        self.max_biclusters = max_biclusters
        self.options = options
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Search `X`, of shape (conditions, genes). NaN is a missing value, and `y` is ignored."""
        data = self._checked(X)
        self.result_ = find_biclusters(data, **self._keywords())
        names = as_matrix(data, samples_in_rows=True)
        self.row_signs_ = sign_matrix(self.result_, "condition", names.samples).to_numpy().T
        self.column_signs_ = sign_matrix(self.result_, "gene", names.genes).to_numpy().T
        self.rows_, self.columns_ = self.row_signs_ != 0, self.column_signs_ != 0
        return self
