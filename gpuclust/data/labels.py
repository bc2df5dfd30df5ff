"""Matching what is known about samples (diagnosis, tissue, batch) to the matrix, by name."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from gpuclust.data.matrix import Matrix
from gpuclust.data.names import as_text
from gpuclust.errors import InputError
from gpuclust.phrases import counted, listed

MANY_CLASSES = 20
FEW_NUMBERS = 10


def sample_annotations(matrix: Matrix, labels: Any) -> tuple[pd.DataFrame | None, list[str]]:
    """The samples' classes, and what did not match."""
    own = matrix.annotations
    if isinstance(labels, str) and own is not None:
        if labels not in own:
            raise InputError(f"obs has no column {labels!r}; it has {listed(own.columns, 20)}")
        labels = own[[labels]]
    if labels is None and own is not None:
        labels = _informative(own)
    table, findings = (None, []) if labels is None else match_labels(labels, matrix.samples)
    if table is not None:
        findings += _alike_classes(table)
    if table is not None and table.shape[1] > 1:
        classes = _informative(table)
        if len(unused := table.columns.difference(classes.columns, sort=False)):
            findings.append(
                f"Labels that do not group the samples were left out: {listed(unused)}."
            )
        table = classes
    return (None if table is None or table.empty else table), findings


def match_labels(labels: Any, samples: pd.Index) -> tuple[pd.DataFrame, list[str]]:
    """`labels` as text by sample (NaN where unknown), and a sentence for each mismatch.

    A DataFrame, Series or mapping is matched by name. A list or array, or a table whose index is
    only a row count, is taken in the order of `samples`.
    """
    if isinstance(labels, Mapping):
        labels = pd.Series(labels)
    if isinstance(labels, str) or hasattr(labels, "__fspath__"):
        raise InputError(f"labels must be a table: use gpuclust.read_labels({str(labels)!r})")
    if not isinstance(labels, pd.DataFrame):
        if np.ndim(labels) != 1:
            raise InputError("labels must be a DataFrame, or hold one value for each sample")
        labels = pd.Series(labels)
        labels = labels.to_frame("label" if labels.name is None else labels.name)
    table = labels.astype(object).map(_class_name).astype(object)
    table = table.set_axis(as_text(labels.columns), axis=1)
    unnamed = table.index.equals(pd.RangeIndex(len(table)))
    named = _indexed_by_sample(table, samples, unnamed)
    if named is None and unnamed:
        if len(table) != len(samples):
            raise InputError(
                f"there are {len(table):,} labels without sample names for {len(samples):,} "
                "samples; give one for each sample, in the matrix's order"
            )
        return table.set_axis(samples), []
    if named is None:
        raise InputError(
            f"no name in the labels ({listed(table.index, 3)}) is a sample of the matrix "
            f"({listed(samples, 3)}); spell them the same way in both"
        )
    table, findings = named
    table = table[~table.reset_index(allow_duplicates=True).duplicated().to_numpy()]
    if not table.index.is_unique:
        repeated = table.index[table.index.duplicated()].unique()
        raise InputError(f"the labels disagree about {listed(repeated)}; keep one row for each")
    if len(absent := samples[~samples.isin(table.index)]):
        findings.append(
            f"No labels were given for {counted(len(absent), 'sample')}: {listed(absent)}."
        )
    if len(extra := table.index[~table.index.isin(samples)]):
        findings.append(
            f"The labels name {counted(len(extra), 'sample')} not in the matrix: {listed(extra)}."
        )
    return table.reindex(samples).astype(object), findings


def class_columns(labels: pd.DataFrame) -> pd.DataFrame:
    """The columns that sort samples into classes, unlike an identifier, an age or a constant."""
    classes, known = labels.nunique().to_numpy(), labels.count().to_numpy()
    triplicates = np.minimum(known, 300) / 3
    most = np.maximum(MANY_CLASSES, np.maximum(triplicates, np.sqrt(known) * 2))
    few = (classes < known) & (classes <= most)
    return labels.loc[:, (classes > 1) & few & ~_measured(labels)]


def _informative(labels: pd.DataFrame) -> pd.DataFrame:
    return labels.loc[:, labels.columns.isin(class_columns(labels).columns) | _measured(labels)]


def _measured(labels: pd.DataFrame) -> np.ndarray:
    return np.array([is_measurement(column) for _, column in labels.items()], bool)


def is_measurement(column: pd.Series) -> bool:
    """Whether it holds many different numbers, and not ids, plates or numbered classes."""
    if re.search(r"(?i)(^|[\W_])\w?id$", str(column.name)):
        return False
    numbers = pd.to_numeric(list(map(str, column.dropna().unique())), errors="coerce")
    repeated = len(numbers) <= MANY_CLASSES and column.count() >= 3 * len(numbers)
    if len(numbers) <= FEW_NUMBERS or repeated or not np.isfinite(numbers).all():
        return False
    return not np.isin(numbers, np.arange(len(numbers) + 1)).all()


def _alike_classes(labels: pd.DataFrame) -> list[str]:
    """Classes that may be one, typed in two ways. They are not merged: AA and Aa are genotypes."""
    findings = []
    for column, values in labels.items():
        classes = pd.Index(values.dropna().unique())
        keys = pd.Index([normalize("NFKC", name).casefold().strip(" .") for name in classes])
        if not keys.is_unique:
            findings.append(
                f"The labels {listed(classes[keys.duplicated(keep=False)])} in {column!r} differ "
                "only in how they are typed, and count as different classes."
            )
    return findings


def _class_name(value: Any) -> Any:
    if pd.isna(value):
        return np.nan
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _respelled(names: pd.Index, samples: pd.Index) -> tuple[pd.Index, list[str]]:
    """Match names that differ only in the ways that R and aligners change them, if unambiguous."""

    def keys(index: pd.Index) -> pd.Series:
        key = [
            re.sub(r"\W", ".", re.sub(r"^.*/|^X(?=\d)|\.(bam|CEL)$", "", name)) for name in index
        ]
        return pd.Series(index, index=key)[lambda named: ~named.index.duplicated(keep=False)]

    ours, theirs = keys(samples[~samples.isin(names)]), keys(names[~names.isin(samples)].unique())
    pairs = {theirs[key]: ours[key] for key in theirs.index if key in ours.index}
    if not pairs:
        return names, []
    first, second = next(iter(pairs.items()))
    note = f"Matched {counted(len(pairs), 'label')} spelled otherwise, as {first!r} to {second!r}."
    return names.map(lambda name: pairs.get(name, name)), [note]


def _indexed_by_sample(
    table: pd.DataFrame, samples: pd.Index, unnamed: bool
) -> tuple[pd.DataFrame, list[str]] | None:
    """`table` indexed by whichever of its index, its columns and its header names the samples."""
    names, notes = _respelled(as_text(table.index), samples)
    if not unnamed and names.isin(samples).any():
        return table.set_axis(names), notes
    if table.shape[1] > 1 or not unnamed:
        for at in range(table.shape[1]):
            names, notes = _respelled(as_text(pd.Index(table.iloc[:, at])), samples)
            if 2 * samples.isin(names).sum() > min(len(samples), len(names)):
                rest = table.iloc[:, np.arange(table.shape[1]) != at]
                rest = rest if unnamed else rest.reset_index(allow_duplicates=True)
                return rest.set_axis(names), notes
    if 2 * samples.isin(table.columns).sum() > len(samples):
        return table.T.set_axis(as_text(table.index), axis=1), []
    return None
