"""From the user's data to the numbers that an analysis sees: transform, batch, filter, scale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from gpuclust.data.covariates import find_covariates
from gpuclust.data.distortions import confounded_batches, find_distortions
from gpuclust.data.labels import sample_annotations
from gpuclust.data.matrix import Matrix, as_matrix, check_fits
from gpuclust.data.normalisation import comparable_values
from gpuclust.data.robust import scale_robustly
from gpuclust.data.scaling import centre, gene_spread, standardise
from gpuclust.data.survey import Survey, survey
from gpuclust.data.transforms import TransformName, choose_transform
from gpuclust.errors import InputError
from gpuclust.options import Count, checked
from gpuclust.phrases import counted, listed
from gpuclust.runtime.execution import Resources

Scale = Literal["robust", "genes", "center", "none"]
TopGenes = Count | Literal["all"]


class DataOptions(Resources, total=False):
    """Keywords about the data that every analysis takes, as `prepare` documents them."""

    transform: TransformName | None
    top_genes: TopGenes | None
    labels: Any
    batch: Any
    adjust: Any
    layer: str | None
    samples_in_rows: bool | None


@dataclass(frozen=True)
class Prepared:
    """Data that is ready for an analysis, and a record of how it got that way.

    Attributes
    ----------
    values : ndarray of shape (samples, genes)
        C-contiguous, and NaN where missing.
    samples, genes : Index
        Unique names.
    measured_genes : Index
        Every gene that has a value, kept or not.
    symbols : Series or None
        The symbol of each gene that has one, by its name.
    labels : DataFrame or None
        The classes of each sample, as text; NaN where unknown.
    batches : Series or None
    adjusted : tuple of str
        The covariates that were regressed out.
    transform : str
        The transform that was applied; never "auto".
    steps, findings : tuple of str
        What was done, and what could distort the analysis, as sentences.
    checksum : str
        Of the input's names and values.
    shape : tuple of int
        The input's numbers of samples and genes.
    """

    values: np.ndarray
    samples: pd.Index
    genes: pd.Index
    measured_genes: pd.Index
    symbols: pd.Series | None
    labels: pd.DataFrame | None
    batches: pd.Series | None
    adjusted: tuple[str, ...]
    transform: str
    steps: tuple[str, ...]
    findings: tuple[str, ...]
    checksum: str
    shape: tuple[int, int]

    @property
    def removed(self) -> dict[str, Any]:
        """The names of the batches and covariates, as the options that a run records."""
        batch = None if self.batches is None else self.batches.name
        return {"batch": batch} | ({"adjust": list(self.adjusted)} if self.adjusted else {})


@checked
def prepare(
    data: Any,
    *,
    transform: TransformName = "auto",
    top_genes: TopGenes = "all",
    scale: Scale = "none",
    normalise_from: Count | None = None,
    labels: Any = None,
    batch: Any = None,
    adjust: Any = None,
    batch_scale: bool = False,
    layer: str | None = None,
    samples_in_rows: bool | None = None,
    dtype: Any = np.float64,
) -> Prepared:
    """Transform and normalise `data`, remove covariates, keep variable genes and scale them.

    The work runs on blocks of genes, so the result is the only full-size array that is made.
    Genes and samples without any value are set aside.

    Parameters
    ----------
    data : array, DataFrame, CuPy array, sparse matrix or AnnData of shape (samples, genes)
        NaN is a missing value. Never modified.
    transform : {"auto", "none", "log2", "logcpm"}
        "auto" suits the kind of data: see `gpuclust.data.transforms`.
    top_genes : int or "all"
        Keep this many of the most variable genes, in their original order.
    scale : {"robust", "genes", "center", "none"}
        Centre and clip each gene, z-score each gene, centre it, or leave it.
        A constant gene becomes 0 when z-scored.
    normalise_from : int, optional
        Remove each sample's own effect after the transform, if this many genes vary. By default
        samples are left as they are.
    labels : DataFrame, Series, mapping or sequence, optional
        What is known about the samples. For an AnnData, `obs` or the name of one of its columns.
    batch : str, Series, mapping or sequence, optional
        A column of `labels`, or each sample's batch. Each gene gets the same mean in every batch.
    adjust : str, list of str, Series or DataFrame, optional
        Columns of `labels`, or the covariates themselves, to be regressed out of each gene.
    batch_scale : bool
        Give each gene the same standard deviation in every batch too.
    layer : str, optional
        The layer of an AnnData to use instead of `X`.
    samples_in_rows : bool, optional
        By default a DataFrame that plainly has genes in rows is refused. True takes it as it is,
        and False transposes it.
    dtype : {float64, float32}
        Of the result. The arithmetic is always float64.
    """
    limit = None if top_genes == "all" else top_genes
    matrix = as_matrix(data, layer=layer, samples_in_rows=samples_in_rows)
    shape = matrix.shape
    _check_size(shape, min(shape[1], limit or shape[1]), dtype)
    classes, findings = sample_annotations(matrix, labels)
    as_given, whole = survey(matrix), matrix
    matrix, seen, empty = usable_samples(matrix, as_given)
    covariates = find_covariates(whole, matrix.samples, labels, batch, adjust, batch_scale)
    if empty and classes is not None:
        classes = classes.loc[matrix.samples]
    transformer = choose_transform(transform, matrix, seen)
    findings += [*empty, *find_distortions(matrix, seen, transformer), *covariates.findings]
    if covariates.batches is not None:
        findings += confounded_batches(covariates.batches, classes)
    samples = len(matrix.samples)
    read, account = comparable_values(matrix, seen, transformer, normalise_from)
    steps = [*matrix.notes, account, *covariates.steps]

    def corrected(genes: np.ndarray) -> np.ndarray:
        return covariates.remove(read(genes))

    measured = seen.gene_missing < samples
    filtering = limit is not None and limit < int(measured.sum())
    kept = np.flatnonzero(seen.varies if filtering else measured)
    steps += uninformative_genes(matrix, seen, dropped=filtering)
    if limit is not None and limit < len(kept):
        spreads = matrix.map_blocks(lambda at: gene_spread(corrected(kept[at])), len(kept))
        spread = np.concatenate(list(spreads), axis=1)
        # The spread of a gene with few values is mostly chance, so such genes come last.
        order = np.lexsort((*-spread, 2 * seen.gene_missing[kept] > samples))
        steps.append(f"Kept the {limit:,} of {len(kept):,} genes that vary most.")
        kept = np.sort(kept[order[:limit]])

    values = np.empty((samples, len(kept)), dtype)

    def fill(at: slice) -> None:
        block = corrected(kept[at])
        if scale in ("center", "robust"):
            centre(block)
        values[:, at] = standardise(block) if scale == "genes" else block

    list(matrix.map_blocks(fill, len(kept)))
    if scale != "none":
        steps.append(
            "Z-scored each gene." if scale == "genes" else "Centred each gene on its mean."
        )
    if scale == "robust":
        steps.append(scale_robustly(values))
    return Prepared(
        values=values,
        samples=matrix.samples,
        genes=matrix.genes[kept],
        measured_genes=matrix.genes[measured],
        symbols=matrix.symbols,
        labels=classes,
        batches=covariates.batches,
        adjusted=covariates.adjusted,
        transform=transformer.name,
        steps=tuple(steps),
        findings=tuple(findings),
        checksum=as_given.checksum,
        shape=shape,
    )


def usable_samples(matrix: Matrix, seen: Survey) -> tuple[Matrix, Survey, list[str]]:
    """The matrix without samples that have no values, its survey, and a sentence about them."""
    if not seen.varies.any():
        raise InputError("no gene differs between samples, so there is nothing to analyse")
    empty = seen.sample_missing == len(matrix.genes)
    if not empty.any():
        return matrix, seen, []
    names = matrix.samples[empty]
    matrix = replace(matrix, values=matrix.values[~empty], samples=matrix.samples[~empty])
    note = f"Left out {counted(len(names), 'sample')} with no values at all: {listed(names)}."
    return matrix, survey(matrix), [note]


def uninformative_genes(matrix: Matrix, seen: Survey, dropped: bool) -> list[str]:
    """What becomes of the genes that are empty or constant, as sentences."""
    empty = seen.gene_missing == len(matrix.samples)
    kinds = (
        (empty, "Set aside", "with no values"),
        (~empty & ~seen.varies, "Set aside" if dropped else "Kept", "with one value throughout"),
    )
    return [
        f"{verb} {counted(int(which.sum()), 'gene')} {kind}: {listed(matrix.genes[which], 3)}."
        for which, verb, kind in kinds
        if which.any()
    ]


def _check_size(shape: tuple[int, int], kept: int, dtype: Any) -> None:
    if shape[0] < 2 or shape[1] < 1:
        raise InputError(
            f"the matrix has {counted(shape[0], 'sample')} and {counted(shape[1], 'gene')}; "
            "an analysis needs several samples and at least one gene"
        )
    remedy = "keep fewer genes (top_genes), use fewer samples or allow more memory"
    check_fits((shape[0], kept), dtype, remedy)
