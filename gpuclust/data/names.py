"""The names of genes and samples: as text, and each one distinct."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.phrases import counted, listed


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


def symbols_of(genes: Any, symbols: pd.Series | None) -> pd.Series:
    """The symbol of each of `genes` in order, or NaN where it has none."""
    found = np.nan if symbols is None else symbols.reindex(genes).to_numpy()
    return pd.Series(found, pd.RangeIndex(len(genes)), dtype=object, name="symbol")


def shown_names(genes: Any, symbols: Any) -> list[str]:
    """What a reader calls each of `genes`: the one of `symbols` beside it, or else its id."""
    if symbols is None:
        return list(genes)
    return [s if isinstance(s, str) else gene for gene, s in zip(genes, symbols, strict=True)]
