"""The fields of a result as files, and a JSON description that puts them together again.

Tables become TSV files and arrays become ``arrays/*.npy``. Nothing is pickled, and the only classes
that a description can name are gpuclust's own dataclasses.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.io.results.kinds import class_name, find_class
from gpuclust.io.results.tables import read_columns, write_columns


def write_value(value: Any, name: str, place: Callable[[str], tuple[str, Path]]) -> Any:
    """Write `value` to files named after `name`, and return its description.

    `place` turns a wanted file name into the name granted and the path to write.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        items = [write_value(item, f"{name}_{n}", place) for n, item in enumerate(value, 1)]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        return {"dict": write_value([list(pair) for pair in value.items()], name, place)}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": write_value(pd.Index(value, dtype=object), name, place)}
    if isinstance(value, np.ndarray):
        file, path = place(f"arrays/{name}.npy")
        with path.open("wb") as stream:
            # Given a real file, NumPy writes it in C and loses the reason for a failure.
            np.save(SimpleNamespace(write=stream.write), value, allow_pickle=False)
        return {"array": file}
    if isinstance(value, pd.Index):
        return {"names": _write_table(pd.DataFrame(index=value), f"arrays/{name}", place)}
    if isinstance(value, pd.Series):
        table = value.to_frame(name if value.name is None else value.name)
        return {"series": _write_table(table, name, place), "named": value.name is not None}
    if isinstance(value, pd.DataFrame) and _is_matrix(value):
        parts = {"values": value.to_numpy(), "index": value.index, "columns": value.columns}
        return {"matrix": [write_value(v, f"{name}_{part}", place) for part, v in parts.items()]}
    if isinstance(value, pd.DataFrame):
        return _write_table(value, name, place)
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: write_value(getattr(value, field.name), part_name(name, field.name), place)
            for field in dataclasses.fields(value)
        }
        return {"class": class_name(value), "fields": fields}
    raise TypeError(f"{name} cannot be saved: it is a {type(value).__name__}")


def read_value(description: Any, locate: Callable[[str], Path]) -> Any:
    """The value that `write_value` described. `locate` finds a file by its name."""
    match description:
        case list():
            return [read_value(item, locate) for item in description]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(read_value(items, locate))
        case {"dict": pairs}:
            return dict(read_value(pairs, locate))
        case {"objects": names}:
            return read_value(names, locate).to_numpy(dtype=object, copy=True)
        case {"array": file}:
            return np.load(locate(file), allow_pickle=False)
        case {"names": table}:
            return _read_table(table, locate).index
        case {"series": table, "named": named}:
            series = _read_table(table, locate).iloc[:, 0]
            return series if named else series.rename(None)
        case {"matrix": parts}:
            return pd.DataFrame(*read_value(parts, locate))
        case {"table": _}:
            return _read_table(description, locate)
        case {"class": name, "fields": fields}:
            return find_class(name)(**{key: read_value(v, locate) for key, v in fields.items()})
        case dict():
            raise ValueError(f"unknown entry {list(description)}")
    return description


def part_name(whole: str, field: str) -> str:
    """``annotation_classes`` for ``annotation.classes``, but ``enrichment`` for its ``table``."""
    return whole if field == "table" else f"{whole}_{field}".lstrip("_")


def _is_matrix(table: pd.DataFrame) -> bool:
    """Floats of one type with names on both axes: levels to draw rather than a table to read."""
    dtypes = set(table.dtypes)
    floats = dtypes in ({np.dtype("float32")}, {np.dtype("float64")})
    return floats and not _is_counter(table.index)


def _is_counter(index: pd.Index) -> bool:
    return (
        index.name is None and index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))
    )


def _write_table(table: pd.DataFrame, name: str, place: Callable[[str], tuple[str, Path]]) -> Any:
    index = table.index
    levels = [] if _is_counter(index) and len(table.columns) else range(index.nlevels)
    columns = [pd.Series(index.get_level_values(level)) for level in levels]
    columns += [column for _, column in table.items()]
    index_names = [index.names[level] for level in levels]
    header = ["name" if label is None else str(label) for label in [*index_names, *table.columns]]
    file, path = place(f"{name}.tsv")
    return {
        "table": file,
        "index": write_value(index_names, name, place),
        "columns": write_value(table.columns.tolist(), name, place),
        "columns_name": table.columns.name,
        "types": write_columns(path, header, columns),
    }


def _read_table(description: dict[str, Any], locate: Callable[[str], Path]) -> pd.DataFrame:
    columns = read_columns(locate(description["table"]), description["types"])
    names = read_value(description["index"], locate)
    levels, columns = columns[: len(names)], columns[len(names) :]
    table = pd.concat(columns, axis=1) if columns else pd.DataFrame(index=levels[0].index)
    labels = read_value(description["columns"], locate)
    table.columns = pd.Index(labels or range(0), name=description["columns_name"])
    if len(levels) == 1:
        table.index = pd.Index(levels[0], dtype=levels[0].dtype, name=names[0])
    elif levels:
        table.index = pd.MultiIndex.from_arrays(levels, names=names)
    return table
