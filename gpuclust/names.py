"""What the names of genes and samples say about a table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

_GENE = re.compile(
    r"(?i:(gene|probe|feature)[ _.-]?\d+)|g\d+"
    r"|ENS[A-Z]*[GTP]\d{6,}.*|FBgn\d+|WBGene\d+|AT[1-5CM]G\d{5}.*|Y[A-P][LR]\d{3}[WC](-?[A-Z])?"
    r"|.+_[as]t|ILMN_\d+|A_\d\d_P\d+|cg\d{8}|[NX][MR]_\d+.*|\w{3}-(miR|mir|let)-.+"
)
# Symbols have no common form, but a list of them soon meets one of the large families.
_SYMBOL = re.compile(
    r"(?i:(ZNF|ZFP|RP[LS]|MRP[LS]|TMEM|CCDC|LINC|LOC|KRT|CXCL|CCL|TRIM|MMP|FGF|WNT|CDK|MED|USP)"
    r"\d+[A-Z]?|(SLC|COL|CYP)\d+[A-Z]\d+|C\d+orf\d+|(ABC|HOX|NDUF|PSM|FOX|KCN)[A-Z]\d+|HLA-\w+"
    r"|A1BG|A2M|ACTB|GAPDH|TP53|BRCA[12]|EGFR|ESR1|ERBB2|PTEN|KRAS|MYC|TSPAN\d+|XIST)"
)
_SAMPLE = re.compile(
    r"(?i:(s|sample|patient|subject|donor|cell|condition|cond|array|tumou?r)[ _.-]?\d+)"
    r"|(GSM|[SED]R[RXS])\d{4,}.*|(TCGA|GTEX|TARGET)[-.].+|.+\.(?i:bam|cel)"
    r"|(.*_)?[ACGT]{14,16}([-_.].*)?"
)
_GENE_AXIS = re.compile(r"(?i)(gene|probe(set)?|feature|orf)s?[ _.]?(id|name|symbol)?|id_ref")
_SAMPLE_AXIS = re.compile(r"(?i)(sample|patient|cell|barcode|condition)s?[ _.]?(id|name)?")


def looks_transposed(samples: pd.Index, genes: pd.Index) -> str | None:
    """Why the supposed `samples` are plainly genes, or None if they may well be samples."""
    if (samples.name, genes.name) == ("sample", "gene"):  # as `read_matrix` gives them
        return None
    for kind_of in (_kind_by_names, _kind_by_title):
        for_samples, for_genes = kind_of(samples), kind_of(genes)
        if for_samples == "sample" or for_genes == "gene":
            return None
        if for_samples == "gene":
            return f"{listed(samples[:2])} look like genes"
        if for_genes == "sample":
            return f"{listed(genes[:2])} look like samples"
    named = not isinstance(samples, pd.RangeIndex) and not isinstance(genes, pd.RangeIndex)
    if named and len(samples) >= max(2000, 20 * len(genes)):
        return f"it would have {len(samples):,} samples and only {len(genes):,} genes"
    return None


def _kind_by_names(names: pd.Index) -> str | None:
    some = [str(name) for name in names[:: max(1, len(names) // 100)]]

    def matching(pattern: re.Pattern[str]) -> int:
        return sum(pattern.fullmatch(name) is not None for name in some)

    if 2 * matching(_SAMPLE) > len(some):
        return "sample"
    # A screen may name its samples after a few genes, so a list of symbols has to be a long one.
    if 2 * matching(_GENE) > len(some) >= 5 or (len(some) >= 20 and matching(_SYMBOL) >= 3):
        return "gene"
    return None


def _kind_by_title(names: pd.Index) -> str | None:
    title = str(names.name)
    return (
        "gene"
        if _GENE_AXIS.fullmatch(title)
        else "sample"
        if _SAMPLE_AXIS.fullmatch(title)
        else None
    )


def as_text(names: pd.Index) -> pd.Index:
    """`names` as a flat index of strings."""
    if isinstance(names, pd.RangeIndex):
        numbers = range(names.start, names.stop, names.step)
        return pd.Index(list(map(str, numbers)), dtype=object, name=names.name)
    if names.inferred_type == "string" and not names.hasnans:
        return names.astype(object, copy=False)
    texts = ["_".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in names]
    return pd.Index(texts, dtype=object, name=names.name)


def with_object_text(value: Any) -> Any:
    """An index, series or table with Python strings in place of pandas 3's ``str`` dtype.

    Column titles take the type that pandas infers for them, as in any table of the user's.
    """
    if isinstance(value, pd.Index | pd.Series) and value.dtype.name == "str":
        value = value.astype(object)
    if isinstance(value, pd.DataFrame):
        text = [title for title, dtype in value.dtypes.items() if dtype.name == "str"]
        value = value.astype(dict.fromkeys(text, object)) if text else value.copy(deep=False)
        value.columns = value.columns.infer_objects()
    if isinstance(value, pd.DataFrame | pd.Series) and value.index.dtype.name == "str":
        value = value.set_axis(value.index.astype(object))
    return value


def tell_apart(names: pd.Index) -> tuple[pd.Index, list[str]]:
    """Number each repeat of a gene's id (``TP53``, ``TP53#2``), and say so."""
    if names.is_unique:
        return names, []
    repeats = np.flatnonzero(names.duplicated())
    unique, taken = list(names), set(names)
    copies: dict[str, int] = {}
    for position in repeats:
        name = unique[position]
        while unique[position] in taken:
            copies[name] = copies.get(name, 1) + 1
            unique[position] = f"{name}#{copies[name]}"
        taken.add(unique[position])
    note = (
        f"Kept {counted(len(repeats), 'gene')} with the id of an earlier one, "
        f"as {listed([unique[position] for position in repeats])}."
    )
    return pd.Index(unique, dtype=object, name=names.name), [note]


def base_id(gene: str) -> str:
    """The id that a gene had before `tell_apart` numbered it."""
    return re.sub(r"#\d+$", "", gene)


def listed(names: Sequence[Any] | pd.Index | np.ndarray, limit: int = 5) -> str:
    """The first few of `names`, quoted, for a one-line message."""
    shown = ", ".join(repr(str(name)[:60]) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(number: int, noun: str) -> str:
    """``1 gene``, ``2,000 genes``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
