"""Which clusters are real? The two stages of the paper, and the verdict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from gpuclust.errors import InputError
from gpuclust.options import Count, Share, check, checked
from gpuclust.randomness import Rng
from gpuclust.runtime.execution import resources_in, running
from gpuclust.stability.loading import PAIR_BYTES, load_cohort
from gpuclust.stability.options import MostClusters, Options
from gpuclust.stability.results import KEstimate, StabilityResult
from gpuclust.stability.scores.recovery import Details, score_clusters
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.subtypes.choose_k import KRule, choose_k
from gpuclust.stability.subtypes.division import against_reference, given_division
from gpuclust.stability.subtypes.reference import REFERENCES
from gpuclust.stability.tables import tabulate, with_details, with_markers, with_verdicts

FRACTIONS = (0.85, 0.75, 0.5, 0.25)
REPLICATES = 100
MAX_K = 10


@checked
def cluster_stability(
    data: Any,
    k: Count | None = None,
    *,
    fractions: Sequence[float] | None = FRACTIONS,
    replicates: Count | None = REPLICATES,
    verdict: bool = True,
    clusters: Any = None,
    tree: Any = None,
    max_k: MostClusters = MAX_K,
    k_rule: KRule | None = None,
    rng: Rng = 0,
    **options: Unpack[Options],
) -> StabilityResult:
    """Cluster the samples, score each cluster on random subsets of the genes, and judge it.

    An option left as None takes its default, or the value that is given for the preset "paper".

    Parameters
    ----------
    data : array, DataFrame, CuPy array, sparse matrix or AnnData of shape (samples, genes)
        NaN is a missing value.
    k : int, optional
        Cut the tree into exactly this many clusters. By default k is estimated, outliers are set
        aside, and clusters that noise or continuous factors have blurred are mended.
    fractions : sequence of float, default (0.85, 0.75, 0.5, 0.25)
        The shares of the genes in a subset (the paper's d / p).
    replicates : int, default 100
        Subsets of each fraction (the paper's B).
    verdict : bool, default True
        False computes the scores alone.
    clusters : sequence, Series or mapping, optional
        Your own cluster for each sample, to be scored. Subsets are clustered into as many.
    tree : array of shape (samples - 1, 4), optional
        Your own SciPy linkage matrix, to be cut at `k` and scored. Give the `metric` and `linkage`
        that made it, since subsets are clustered with them.
    max_k, k_rule
        As in `estimate_k`.
    rng : int, Generator or None, default 0
        The seed. None draws a fresh one.
    preset : {"default", "paper"}
        "paper" is Smolkin and Ghosh's recipe.
    metric : str, default "euclidean"
        Or "manhattan", "canberra", "maximum", "correlation", "spearman" or "cosine".
    linkage : str, default "ward", paper "average"
        Or "complete", "single", "weighted", "centroid", "median" or "diana".
    method : "kmeans", "pam", estimator or callable, optional
        Instead of a linkage. An estimator needs ``fit_predict``. A callable is given samples x
        genes and, if it takes a second argument, k, and returns one label for each sample.
    axis : {"samples", "genes"}, default "samples"
        What is clustered. The other axis is resampled. Genes are z-scored unless `scale` is given.
    transform : {"auto", "none", "log2", "logcpm"}, default "auto", paper "none"
        "auto" tells the kind of data from its values. It takes the logarithm of counts and of
        unlogged intensities, and treats values that were too low to detect as low.
    top_genes : int or "all", default 2000, paper "all"
        Keep this many of the most variable genes.
    scale : {"robust", "genes", "center", "none"}, default "robust", paper "genes"
        "robust" normalises the samples, unless there are 100 genes or fewer, then centres each gene
        and clips it at 4 robust standard deviations. "genes" z-scores each gene and "center"
        centres it; like "none", they do not normalise the samples.
    labels : DataFrame, Series, mapping or sequence, optional
        What is known about the samples. For an AnnData, the name of a column of `obs` will do.
    batch : str, Series, mapping or sequence, optional
        A column of `labels`, or each sample's batch. Each gene gets the same mean in every batch.
    adjust : str, list of str, Series or DataFrame, optional
        Columns of `labels`, or the covariates themselves, numeric or not. They are regressed out of
        each gene together with the batches.
    batch_scale : bool, default False
        Give each gene the same standard deviation in every batch too.
    layer : str, optional
        The layer of an AnnData to use instead of `X`.
    samples_in_rows : bool, optional
        A DataFrame that plainly has genes in rows is refused, unless this is True. False
        transposes it.
    threads : int, optional
        By default, every core that the process may use.
    memory : int or str, optional
        Working memory on the host and on the GPU, in bytes or as text such as ``"2GB"``. By
        default, most of what is free.
    client : distributed.Client, optional
        A Dask cluster to spread the work over.
    progress : callable, optional
        Called with the name of a step, the units done and the units in all.
    checkpoint : path, optional
        A scratch folder, from which a later call with the same data and settings carries on. The
        caller removes it.

    Examples
    --------
    >>> data = np.random.default_rng(0).normal(size=(30, 300))
    >>> data[:10, :60] += 2
    >>> cluster_stability(data).clusters[["size", "verdict"]]
       size    verdict
    0    10  supported
    1    20  supported
    """
    shares, replicates, rule = _shares(fractions), replicates or REPLICATES, _rule(k_rule, options)
    if clusters is not None and tree is not None:
        raise InputError("give either your own clusters or your own tree, not both")
    scores_alone = not verdict and (k is not None or clusters is not None)
    with running(**resources_in(options)):
        cohort, method, run = load_cohort(data, options, rng, PAIR_BYTES * (2 - scores_alone))
        if shares == list(FRACTIONS):  # The default leaves out those that would keep no gene.
            shares = [share for share in shares if round(share * len(cohort.features))]
        run = run.noting(k=k, fractions=shares, replicates=replicates, verdict=verdict)
        run = run.noting(max_k=max_k, k_rule=rule, references=REFERENCES)
        run = run.noting(own_clusters=clusters is not None, own_tree=tree is not None)
        sizes = tuple(map(cohort.subset_size, shares))
        plan = Plan(len(cohort.features), sizes, replicates, run.seed)

        division = given_division(cohort, method, k, clusters, tree)
        if division is None:
            division = choose_k(cohort, method, max_k, rule, run.seed, verdict and method.is_tree)
        elif verdict:
            division = against_reference(division, max_k, run.seed)

        details = Details(division.labels, division.tree, method.is_tree) if verdict else None
        scores = score_clusters(
            division.core, division.method, division.labels, plan, shares, details
        )
        result = tabulate(division, scores, run)
        if details is None:
            return result
        result = with_details(result, division.core, details)
        result = with_markers(result, division.cohort, options.get("labels"))
        return with_verdicts(result, division)


@checked
def estimate_k(
    data: Any,
    *,
    max_k: MostClusters = MAX_K,
    k_rule: KRule | None = None,
    rng: Rng = 0,
    **options: Unpack[Options],
) -> KEstimate:
    """Estimate the number of clusters. It is 1 if data with no clusters divides as well.

    Parameters
    ----------
    data, rng, **options
        As in `cluster_stability`, which finds the same k.
    max_k : int, default 10
        The most clusters to consider.
    k_rule : {"reference", "ben-hur"}, optional
        "reference", the default, takes the k whose silhouette most exceeds that of data with no
        clusters. "ben-hur", the default of the preset "paper", takes the largest k at which the
        clusters of subsamples agree.
    """
    rule = _rule(k_rule, options)
    with running(**resources_in(options)):
        cohort, method, run = load_cohort(data, options, rng, 2 * PAIR_BYTES)
        if not method.takes_k:
            raise InputError("this method chooses k itself; give it to cluster_stability instead")
        division = choose_k(cohort, method, max_k, rule, run.seed, with_similarity=True)
        assert division.structure is not None
        run = run.noting(max_k=max_k, k_rule=rule, references=REFERENCES)
        return KEstimate(
            run=run.noting(steps=division.steps, findings=division.findings),
            k=int(division.labels.max()) + 1,
            membership=division.membership(),
            k_evidence=division.structure.evidence,
            k_similarity=division.similarity,
        )


def _shares(fractions: Sequence[float] | None) -> list[float]:
    shares = np.ravel(FRACTIONS if fractions is None else fractions).tolist()
    if not shares or len(set(shares)) < len(shares):
        raise InputError(f"fractions must be one or more different numbers, not {fractions!r}")
    return [check("a fraction", share, Share) for share in shares]


def _rule(rule: KRule | None, options: Options) -> KRule:
    return rule or ("ben-hur" if options.get("preset") == "paper" else "reference")
