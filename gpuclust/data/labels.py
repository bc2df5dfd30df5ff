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
from gpuclust.data.pairing import find_match
from gpuclust.errors import InputError
from gpuclust.phrases import counted, listed

MANY_CLASSES = 20
FEW_NUMBERS = 10
_LANES = re.compile(r"(?i)(.*[\W_])?(lane|run|unit|flow.?cell)([\W_].*|id)?")
_UNKNOWN = re.compile(
    r"(?i)\[(not \w+|unknown|discrepancy|pending)\]|not (available|reported|collected|provided)"
    r"|#[\w/¡¿]+[!?]|#N/?[AVD]|Err:\d{3}|<NA>|'?--+|[.?]|"
)
# These can be classes, as "none" is among treatments.
_UNKNOWN_AMONG_NUMBERS = re.compile(
    r"(?i)n[./]?[ad]\.?|nan|null|none|unknown|missing|[-\u2013\u2014]"
)


def sample_annotations(matrix: Matrix, labels: Any) -> tuple[pd.DataFrame | None, list[str]]:
    """The samples' classes, and what did not match."""
    own = matrix.annotations
    if isinstance(labels, str) and own is not None:
        if labels not in own:
            raise InputError(f"obs has no column {labels!r}; it has {listed(own.columns, 20)}")
        labels = own[[labels]]
    if labels is None and own is not None:
        labels = _informative(plain_labels(own))
    table, findings = (None, []) if labels is None else match_labels(labels, matrix.samples, own)
    if table is not None:
        findings += _alike_classes(table) + _doubtful_commas(table)
    if table is not None and table.shape[1] > 1:
        classes = _informative(table)
        if len(unused := table.columns.difference(classes.columns, sort=False)):
            findings.append(
                f"Labels that do not group the samples were left out: {listed(unused)}."
            )
        table = classes
    return (None if table is None or table.empty else table), findings


def match_labels(
    labels: Any, samples: pd.Index, about: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """`labels` as text by sample (NaN where unknown), and sentences on how they were matched.

    A DataFrame, Series or mapping is matched by name, or else through another id that `about`
    gives the samples. A list or array, or a table whose index is only a row count, is taken in the
    order of `samples`.
    """
    findings = list(labels.attrs.get("notes", ())) if hasattr(labels, "attrs") else []
    table = _as_table(labels)
    match = find_match(table, samples, _other_ids(about, samples))
    if match is None:
        if len(table) != len(samples):
            raise InputError(
                f"there are {len(table):,} labels without sample names for {len(samples):,} "
                "samples; give one for each sample, in the matrix's order"
            )
        return plain_labels(table.set_axis(samples)), findings
    links, names = match.links(), match.key.names
    rows = plain_labels(match.key.labels().iloc[links["row"]])
    table, merged = _one_row_each(rows.set_axis(pd.Index(links["sample"])))
    findings += match.describe() + merged
    if len(absent := samples[~samples.isin(table.index)]):
        doubt = "".join(f" {doubt}." for doubt in match.doubts[:1])
        findings.append(
            f"No labels were given for {counted(len(absent), 'sample')}: {listed(absent)}.{doubt}"
        )
    if len(extra := names[~names.isin(links["name"])].dropna().unique()):
        findings.append(
            f"The labels name {counted(len(extra), 'sample')} not in the matrix: {listed(extra)}."
        )
    return table.reindex(samples).astype(object), findings


def plain_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """`labels` as text, with NaN for what is unknown and with numbers as Python writes them."""
    plain = {at: _plain_column(column) for at, (_, column) in enumerate(labels.items())}
    return pd.DataFrame(plain, labels.index, dtype=object).set_axis(labels.columns, axis=1)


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


def _doubtful_commas(labels: pd.DataFrame) -> list[str]:
    findings = []
    for title, column in labels.items():
        texts = pd.Index(column.dropna().unique())
        commas = _fit(texts, r"[-+]?\d{1,3},\d{3}")
        if commas.any() and (commas | _fit(texts, r"[-+]?\d+")).all():
            findings.append(
                f"The label {texts[commas][0]!r} in {title!r} may be a fraction or have a "
                "thousands separator, so the column counts as text; save it without commas."
            )
    return findings


def _class_name(value: Any) -> Any:
    if pd.isna(value):
        return np.nan
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _as_table(labels: Any) -> pd.DataFrame:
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
    return table.set_axis(as_text(labels.columns), axis=1)


def _other_ids(about: pd.DataFrame | None, samples: pd.Index) -> pd.DataFrame:
    """The columns of a matrix's own metadata that tell most of its samples apart."""
    if about is None:
        return pd.DataFrame(index=samples)
    return _as_table(about.loc[:, 2 * about.nunique().to_numpy() > len(about)]).set_axis(samples)


def _one_row_each(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Merge the rows of each sample, as for its lanes. Refuse rows that contradict each other."""
    if rows.index.is_unique:
        return rows, []
    by_sample = rows.groupby(level=0, sort=False)
    differs = by_sample.nunique() > 1
    merged, varying = by_sample.first().mask(differs), differs.any().to_numpy()
    repeated = int((by_sample.size() > 1).sum())
    note = f"Merged the rows of {counted(repeated, 'sample')} that the labels list more than once."
    if not varying.any():
        return merged.where(merged.notna(), np.nan), [note]
    # A fact about lanes differs wherever there are several, and a slip differs here and there.
    usual = 2 * differs.sum().to_numpy() > differs.any(axis=1).sum()
    names_lanes = (rows.nunique().to_numpy() == len(rows)) | _fit(rows.columns, _LANES)
    lanes = not (varying & usual).all() and (
        2 * repeated > len(merged) or (names_lanes & varying).any()
    )
    wrong = varying & ~(usual | names_lanes) if lanes else varying
    if wrong.any():
        at = int(wrong.argmax())
        which = differs.index[differs.iloc[:, at]]
        raise InputError(
            f"the labels disagree about {listed(which)}: {rows.columns[at]!r} is both "
            f"{listed(rows.iloc[:, at][which[0]].dropna().unique(), 3)}; keep one row for each "
            "sample, or remove that column"
        )
    note += f" Where they differ in {listed(rows.columns[varying])}, it counts as unknown."
    return merged.where(merged.notna(), np.nan).loc[:, merged.notna().any() | ~varying], [note]


def _plain_column(column: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    texts = pd.Series([_class_name(value) for value in distinct], dtype=object)
    texts = texts[~_fit(texts, _UNKNOWN)]
    words = _fit(texts, _UNKNOWN_AMONG_NUMBERS)
    numbers = _with_decimal_points(texts[~words])
    measured = words.any() and is_measurement(numbers.reindex(codes).rename(column.name))
    return (numbers if measured else pd.concat([numbers, texts[words]])).reindex(codes).to_numpy()


def _with_decimal_points(texts: pd.Series) -> pd.Series:
    """Numbers with the one decimal mark that fits them all. 1,234 alone fits both, and stays."""
    readings = set()
    for decimal, other in (".,", ",."):
        group = f"[{other} '\u2019\xa0\u202f]"
        whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+"
        if _fit(texts, rf"[-+]?({whole})([{decimal}]\d+)?([eE][-+]?\d+)?").all():
            readings.add(
                tuple(re.sub(f"{group}|,0+$", "", text).replace(",", ".") for text in texts)
            )
    return pd.Series(readings.pop(), texts.index, dtype=object) if len(readings) == 1 else texts


def _fit(texts: pd.Series | pd.Index, pattern: str | re.Pattern[str]) -> np.ndarray:
    fits = re.compile(pattern).fullmatch
    return np.array([fits(text) is not None for text in texts], bool)
