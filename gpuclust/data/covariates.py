"""Known differences between samples that are to be removed: batches and other covariates."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.data.labels import is_measurement, match_labels
from gpuclust.data.matrix import Matrix
from gpuclust.data.scaling import centre, remove_batch_effects
from gpuclust.errors import InputError
from gpuclust.phrases import counted, listed

SAMPLES_PER_CODE = 3  # numbers that repeat this often stand for classes, such as plates
SPARE_SAMPLES = 2  # the degrees of freedom that an adjustment must leave
_NEGLIGIBLE = 1e-8


@dataclass(frozen=True)
class Covariates:
    """Each sample's batch, and the orthonormal `design` of the columns named in `adjusted`.

    `groups` are the positions of each batch's samples, and `spread` is whether the batches also
    get one standard deviation. The design is orthogonal to the batches and to the mean.
    """

    batches: pd.Series | None
    groups: list[np.ndarray]
    spread: bool
    adjusted: tuple[str, ...]
    design: np.ndarray
    steps: tuple[str, ...]
    findings: tuple[str, ...]

    def remove(self, block: np.ndarray) -> np.ndarray:
        """Take the batches and covariates out of samples x genes, in place."""
        if self.adjusted:
            block -= self.design @ self._slopes(block)
        return remove_batch_effects(block, self.groups, self.spread) if self.groups else block

    def _slopes(self, block: np.ndarray) -> np.ndarray:
        """Covariates x genes: least squares beside each batch's mean, over the measured samples."""
        groups = self.groups or [np.arange(len(block))]
        within, known = np.empty_like(block), ~np.isnan(block)
        for samples in groups:
            part = block[samples]
            centre(part)
            within[samples] = np.nan_to_num(part)
        slopes = self.design.T @ within
        for gene in np.flatnonzero(~known.all(axis=0)):
            design = self.design * known[:, gene, None]
            for samples in groups:
                measured = samples[known[samples, gene]]
                design[measured] -= design[measured].sum(axis=0) / max(len(measured), 1)
            inverse = np.linalg.pinv(design.T @ design, _NEGLIGIBLE, hermitian=True)
            slopes[:, gene] = inverse @ (design.T @ within[:, gene])
        return slopes


def find_covariates(
    matrix: Matrix, samples: pd.Index, labels: Any, batch: Any, adjust: Any, spread: bool
) -> Covariates:
    """What `batch` and `adjust` name or hold, for the `samples` of `matrix` that are analysed."""
    columns = _Columns(matrix, labels)
    batches, groups, steps, findings = None, [], [], []
    if batch is not None:
        batches = _batches(columns("batch", batch).iloc[:, 0][samples])
        groups = list(batches.groupby(batches.to_numpy()).indices.values())
        steps.append(
            f"Gave each gene the same mean{' and spread' if spread else ''} in each of the "
            f"{len(groups)} batches of {batches.name!r}."
        )
    names = [adjust] if isinstance(adjust, str) else adjust
    if names is None or not len(names):
        return Covariates(batches, groups, spread, (), np.empty((len(samples), 0)), (*steps,), ())
    if isinstance(names, list | tuple | pd.Index):
        parts = [columns("adjust", str(name)) for name in dict.fromkeys(names)]
        table = pd.concat(parts, axis=1).loc[samples]
    else:
        table = columns("adjust", names).loc[samples]
    terms, described = zip(*(_term(column) for _, column in table.items()), strict=True)
    steps.append(f"Regressed {', '.join(described)} out of each gene.")
    findings += [
        f"No {name!r} is given for {counted(int(column.isna().sum()), 'sample')}, taken to be "
        f"average in it: {listed(samples[column.isna()])}."
        for name, column in table.items()
        if column.hasnans
    ]
    design = _design(np.hstack(terms), groups or [np.arange(len(samples))], table.columns)
    return Covariates(batches, groups, spread, (*table.columns,), design, (*steps,), (*findings,))


class _Columns:
    """Finds covariates. Each table is matched to the samples once, however many are named."""

    def __init__(self, matrix: Matrix, labels: Any) -> None:
        self._matrix = matrix
        tables = labels, matrix.annotations
        self._sources = [x for x in tables if x is not None and not isinstance(x, str)]
        self._source = cache(lambda number: self._matched(self._sources[number]))

    def __call__(self, option: str, given: Any) -> pd.DataFrame:
        """The column that is named, in the labels or else the matrix's own, or the values given."""
        if not isinstance(given, str):
            return self._matched(given).rename(columns={"label": option})
        if not self._sources:
            raise InputError(
                f"{option} names the column {given!r}, but there are no labels; give some"
            )
        present: list[str] = []
        for table in map(self._source, range(len(self._sources))):
            if given in table:
                return table[[given]]
            present += list(table.columns)
        raise InputError(
            f"{option} names the column {given!r}, but the labels have {listed(present, 20)}"
        )

    def _matched(self, labels: Any) -> pd.DataFrame:
        return match_labels(labels, self._matrix.samples, self._matrix.annotations)[0]


def _batches(batches: pd.Series) -> pd.Series:
    if is_measurement(batches):
        raise InputError(
            f"{batches.name!r} is a measurement with {batches.nunique():,} different values, not a "
            f"batch; regress it out with --adjust {batches.name} (in Python, adjust=)"
        )
    if batches.hasnans:
        absent = listed(batches.index[batches.isna()])
        raise InputError(f"no batch is given for {absent}; each needs one")
    if batches.is_unique:
        raise InputError(
            f"every sample has a batch of its own in {batches.name!r}, so removing batch effects "
            "would remove everything; choose another column, or --adjust if it is a measurement"
        )
    return batches


def _term(column: pd.Series) -> tuple[np.ndarray, str]:
    """A covariate's columns of the design, with their means where it is unknown, and its name."""
    if (different := column.nunique()) < 2:
        raise InputError(f"{column.name!r} does not differ between the samples; leave it out")
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
    numeric = np.isfinite(numbers).sum() == column.count()
    if numeric and (is_measurement(column) or SAMPLES_PER_CODE * different > column.count()):
        term, kind = numbers[:, None], "a number"
    else:
        term, kind = np.array(pd.get_dummies(column), float), f"{different} classes"
        term[column.isna().to_numpy()] = np.nan
    term = np.nan_to_num(term - np.nanmean(term, axis=0))
    return term / np.linalg.norm(term, axis=0), f"{column.name!r} ({kind})"


def _design(terms: np.ndarray, groups: list[np.ndarray], names: pd.Index) -> np.ndarray:
    for samples in groups:
        terms[samples] -= terms[samples].mean(axis=0)
    axes, lengths, _ = np.linalg.svd(terms, full_matrices=False)
    design = axes[:, lengths > _NEGLIGIBLE]
    if len(design) - len(groups) - design.shape[1] < SPARE_SAMPLES:
        raise InputError(
            f"adjusting for {listed(names)} takes {len(groups) + design.shape[1]} numbers a gene, "
            f"which leaves nothing of {len(design)} samples; adjust for fewer columns or classes"
        )
    return design
