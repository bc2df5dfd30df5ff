"""Parquet tables, laid out as a delimited file would be."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from gpuclust.data.matrix import frame_numbers
from gpuclust.data.names import as_text
from gpuclust.io.readers.layout.columns import Wanted
from gpuclust.io.readers.layout.rows import find_layout
from gpuclust.io.readers.table import HEAD_CELLS, HEAD_ROWS, Table, assemble
from gpuclust.io.readers.text import Row, parsed_by_library


def parquet_frame(path: Path) -> pd.DataFrame:
    """A Parquet file's columns, with the row names that pandas saved as the first."""
    with parsed_by_library("Parquet"):
        frame = pd.read_parquet(path)
        if not isinstance(frame.index, pd.RangeIndex):
            unnamed = frame.index.names == [None]
            frame = frame.reset_index(names="" if unnamed else None, allow_duplicates=True)
        return frame.set_axis(as_text(frame.columns), axis=1)


def frame_rows(frame: pd.DataFrame) -> list[Row]:
    """The header and the rows of `frame` as text."""
    cells = frame.to_numpy(object, na_value="")
    return [Row.of(at, map(str, row)) for at, row in enumerate([frame.columns, *cells], 1)]


def read_parquet(path: Path, wanted: Wanted) -> Table:
    """The table in a Parquet file."""
    frame = parquet_frame(path)
    head = frame.head(min(HEAD_ROWS, 12 + HEAD_CELLS // max(1, frame.shape[1])))
    layout = find_layout(frame_rows(head), wanted, header_first=True)
    body = frame.iloc[layout.body - 1 :]
    words = {
        column: [str(cell) for cell in body.iloc[:, column].to_numpy(object, na_value="")]
        for column in (layout.id_column, *layout.other_columns)
        if column is not None
    }
    numbers = body.iloc[:, layout.value_columns]
    if layout.id_column is not None:
        numbers = numbers.set_axis(words[layout.id_column])
    values = frame_numbers(numbers, bool(wanted.samples_in_rows)).astype(np.float64, copy=False)
    return assemble(layout, values, words, [])
