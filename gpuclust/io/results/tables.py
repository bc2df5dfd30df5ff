"""Tables as plain TSV files that pandas, R and spreadsheets read, and that come back exactly."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet runs a cell that starts with one of = + - @, unless it is just a number. Such text
# gets a leading apostrophe. So does blank text, because an empty cell is a missing value, and so
# does text that already looks guarded, which makes the rule reversible.
_GUARDED = re.compile(r"'*(?:\s*[=@]|\s*[+-](?!\d+\.?\d*\Z)|[\t\r]|\s*\Z)")
_QUOTED = re.compile(r'[\t\r\n"]')
_FLOATS = ("float32", "float64")
_ROWS_AT_ONCE = 100_000


def write_columns(path: Path, header: Sequence[str], columns: Sequence[pd.Series]) -> list[Any]:
    """Write `columns` as a TSV file, and return the type of each, which `read_columns` needs."""
    types = [_type_of(column) for column in columns]
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(_text_cell, header)) + "\n")
        for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
            parts = (column.iloc[start : start + _ROWS_AT_ONCE] for column in columns)
            rows = pc.binary_join_element_wise(*map(_to_cells, parts, types), "\t")
            file.write("\n".join(rows.to_pylist()) + "\n")
    return types


def read_columns(path: Path, types: Sequence[Any]) -> list[pd.Series]:
    """The columns that `write_columns` wrote."""
    table = pd.read_csv(
        path,
        sep="\t",
        header=0,
        names=range(len(types)),
        dtype=object,
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
    )
    return [_from_cells(table[n], kind) for n, kind in enumerate(types)]


def guarded(text: str) -> str:
    """`text` in a form that a spreadsheet will not run as a formula."""
    return "'" + text if _GUARDED.match(text) else text


def unguarded(cell: str) -> str:
    """The text that `guarded` was given."""
    return cell[1:] if cell.startswith("'") and _GUARDED.match(cell) else cell


def _type_of(column: pd.Series) -> Any:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = pd.Series(dtype.categories)
        kind = _type_of(categories)
        texts = [_to_text(value, kind) for value in categories]
        return {"categories": texts, "of": kind, "ordered": dtype.ordered}
    if isinstance(dtype, pd.IntervalDtype):
        return "text"  # classes made by pandas.cut are kept by their printed names
    if not pd.api.types.is_object_dtype(dtype):
        return str(dtype)
    if pd.api.types.infer_dtype(column) not in ("string", "empty"):
        return "mixed"
    return "text or None" if any(value is None for value in column[column.isna()]) else "text"


def _to_cells(column: pd.Series, kind: Any) -> pa.Array:
    if kind in _FLOATS:
        # Arrow writes the fewest digits that give a float back, but would write 1.0 as 1.
        text = pa.array(column.to_numpy(), from_pandas=True).cast(pa.string())
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text).fill_null("")
    if isinstance(kind, dict):
        codes, texts = column.cat.codes.to_numpy(), kind["categories"]
    elif kind == "mixed":
        codes = np.where(column.isna(), -1, np.arange(len(column)))
        texts = [_to_text(value, kind) for value in column]
    else:
        codes, distinct = pd.factorize(column)
        texts = [_to_text(value, kind) for value in distinct]
    cells = pa.array([*map(_text_cell, texts), ""], pa.string())
    return cells.take(np.where(codes < 0, len(texts), codes.astype(np.intp)))


def _to_text(value: Any, kind: str) -> str:
    if kind.startswith("bool"):
        return "TRUE" if value else "FALSE"  # the spelling that R, pandas and Excel all know
    if kind != "mixed":
        return str(value)
    return json.dumps(value.item() if isinstance(value, np.generic) else value, default=str)


def _text_cell(text: str) -> str:
    text = guarded(text)
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text


def _from_cells(cells: pd.Series, kind: Any) -> pd.Series:
    if kind in _FLOATS:
        return cells.astype(kind)  # exact, unlike the parser of pandas 2
    codes, distinct = pd.factorize(cells)
    texts: list[str | None] = list(map(unguarded, distinct))
    if (codes < 0).any():
        texts.append(None)
    return _from_texts(texts, kind).take(codes).reset_index(drop=True)


def _from_texts(texts: list[Any], kind: Any) -> pd.Series:
    if isinstance(kind, dict):
        code = {text: n for n, text in enumerate(kind["categories"])}
        categories = _from_texts(kind["categories"], kind["of"])
        dtype = pd.CategoricalDtype(pd.Index(categories, dtype=categories.dtype), kind["ordered"])
        return pd.Series(pd.Categorical.from_codes([code.get(t, -1) for t in texts], dtype=dtype))
    missing = None if kind == "text or None" else np.nan
    values = [missing if text is None else _from_text(text, kind) for text in texts]
    return pd.Series(values, dtype=object if kind in ("mixed", "text", "text or None") else kind)


def _from_text(text: str, kind: str) -> Any:
    if kind == "mixed":
        return json.loads(text)
    if kind.startswith("bool"):
        return text == "TRUE"
    if kind.lower().startswith(("int", "uint")):
        return int(text)
    return float(text) if kind.lower().startswith("float") else text
