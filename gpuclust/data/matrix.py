"""One form for every kind of samples x genes data: array, DataFrame, CuPy, sparse or AnnData."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gpuclust.data.names import as_text, find_symbols, tell_apart
from gpuclust.data.orientation import looks_transposed
from gpuclust.errors import InputError
from gpuclust.phrases import listed
from gpuclust.runtime.execution import current, slices
from gpuclust.runtime.machine import format_size

Out = TypeVar("Out")
BLOCK_CELLS = 1 << 17  # 1 MB of float64, which stays in a core's cache
SYMBOLS = "gpuclust.symbols"
"""The key in a DataFrame's ``attrs``. Its value is one JSON string, because pandas copies
``attrs`` deeply in every operation, compares them in ``concat``, and writes them to Parquet."""


@dataclass(frozen=True)
class Matrix:
    """A named, read-only view of the user's data. Sparse data is made dense a block at a time.

    `symbols` holds the symbol of each gene that has one, indexed by its name in `genes`. Where
    that name is the symbol, the gene's ids follow it, as in ``TP53|7157``.
    """

    values: Any
    samples: pd.Index
    genes: pd.Index
    annotations: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    symbols: pd.Series | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.samples), len(self.genes)

    def to_frame(self) -> pd.DataFrame:
        """The values as a dense float64 DataFrame."""
        values = self.values
        if not isinstance(values, np.ndarray):
            check_fits(
                self.shape,
                np.float64,
                "give read_source(path).data to the analysis, which keeps it sparse",
            )
            values = self.block(slice(None))
        frame = pd.DataFrame(
            values.astype(np.float64, copy=False), self.samples, self.genes, copy=False
        )
        if self.symbols is not None:
            pairs = zip(self.symbols.index.tolist(), self.symbols.tolist(), strict=True)
            frame.attrs[SYMBOLS] = json.dumps(dict(pairs))
        return frame

    def block(self, genes: slice | np.ndarray) -> np.ndarray:
        """A fresh C-contiguous float64 copy of some genes, samples x genes."""
        part = self.values[:, genes]
        if not isinstance(part, np.ndarray):
            return part.astype(np.float64).toarray(order="C")
        return np.array(part, dtype=np.float64, order="C")

    def map_blocks(self, function: Callable[[slice], Out], genes: int) -> Iterator[Out]:
        """`function` of each cache-sized slice of ``range(genes)``, on the host threads.

        The slices depend on the shape alone, so sums over them do not change with the threads.
        """
        width = max(32, BLOCK_CELLS // len(self.samples))
        return current().map(function, slices(genes, width))

    def place(self, sample: int, gene: int) -> str:
        """A cell, in words."""
        return f"gene {self.genes[gene]!r} in sample {self.samples[sample]!r}"


def shape_of(data: Any) -> tuple[int, int]:
    """The numbers of samples and genes in `data`, without copying it."""
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError(f"expected a matrix, not a path: use gpuclust.read_matrix({str(data)!r})")
    try:
        shape = data.shape if hasattr(data, "shape") else np.shape(data)
    except ValueError:
        raise InputError("the samples do not all have the same number of genes") from None
    if len(shape) != 2:
        raise InputError(f"expected a 2-dimensional matrix of samples x genes, not shape {shape}")
    return int(shape[0]), int(shape[1])


def as_matrix(
    data: Any, *, layer: str | None = None, samples_in_rows: bool | None = None
) -> Matrix:
    """View `data` as a `Matrix`. See `gpuclust.data.prepare.prepare` for the parameters."""
    if isinstance(data, Matrix):
        return data
    rows, columns = (pd.RangeIndex(size) for size in shape_of(data))
    annotations, about, carried = None, {}, None
    if hasattr(data, "obs_names"):
        rows, columns, annotations = data.obs_names, data.var_names, data.obs
        about = {title: cells.to_numpy(object, na_value="") for title, cells in data.var.items()}
        data = layer_of(data, layer)
    elif layer is not None:
        raise InputError(f"layer={layer!r} needs an AnnData, not {type(data).__name__}")
    elif isinstance(data, pd.DataFrame):
        rows, columns, carried = data.index, data.columns, data.attrs.get(SYMBOLS)
        if samples_in_rows is None and (reason := looks_transposed(rows, columns)):
            raise InputError(
                f"the DataFrame seems to have genes in rows ({reason}), but samples belong there: "
                "pass its transpose (data.T), or samples_in_rows=True if it is right as it is"
            )
    values = _numbers(data)
    if samples_in_rows is False:
        values, rows, columns, annotations, about = values.T, columns, rows, None, {}
    columns = as_text(columns)
    symbols = pd.Series(json.loads(carried or "{}"), dtype=object, name="symbol")
    symbols = symbols.set_axis(symbols.index.astype(object).rename("gene"))
    symbols = symbols[symbols.index.isin(columns)]
    found = find_symbols(columns, about) if symbols.empty else symbols
    return named_matrix(values, rows, columns, annotations, symbols=found)


def named_matrix(
    values: Any,
    rows: pd.Index,
    columns: pd.Index,
    annotations: pd.DataFrame | None,
    notes: Sequence[str] = (),
    symbols: pd.Series | None = None,
) -> Matrix:
    """A `Matrix` of samples in `rows`, which must be distinct, and genes in `columns`."""
    if not isinstance(values, np.ndarray):
        values = values.tocsc()
    samples = as_text(rows).rename("sample")
    if not samples.is_unique:
        repeated = samples[samples.duplicated()].unique()
        raise InputError(f"sample names are repeated: {listed(repeated)}; give each its own name")
    genes, renamed = tell_apart(as_text(columns))
    if annotations is not None:
        annotations = annotations.set_axis(samples)
    return Matrix(values, samples, genes.rename("gene"), annotations, (*notes, *renamed), symbols)


def check_fits(shape: tuple[int, int], dtype: Any, remedy: str) -> None:
    """Refuse to make a dense array of samples x genes that the run's memory cannot hold."""
    needed = shape[0] * shape[1] * np.dtype(dtype).itemsize
    if needed > (allowed := current().memory):
        raise InputError(
            f"{shape[0]:,} samples x {shape[1]:,} genes need {format_size(needed)}, more than the "
            f"{format_size(allowed)} of memory allowed; {remedy}"
        )


def layer_of(data: Any, layer: str | None) -> Any:
    """An AnnData's `X`, or its layer of that name, in memory."""
    values = data.X if layer is None else data.layers.get(layer)
    if values is None:
        raise InputError(
            f"the AnnData has no {'X' if layer is None else f'layer {layer!r}'}; "
            f"its layers are: {listed(list(data.layers)) or 'none'}"
        )
    return values.to_memory() if hasattr(values, "to_memory") else values


def _numbers(data: Any) -> Any:
    """A host array or SciPy sparse matrix of real numbers; a view of `data` where possible."""
    if isinstance(data, pd.DataFrame):
        return frame_numbers(data)
    if type(data).__module__.startswith("cupy"):
        data = data.get()
    sparse = sys.modules.get("scipy.sparse")
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    elif sparse is None or not sparse.issparse(data):
        data = np.asarray(data)
    if data.dtype.kind in "OUS":
        return frame_numbers(pd.DataFrame(data, dtype=object))
    if data.dtype.kind not in "biuf":
        raise InputError(f"the matrix holds {data.dtype} values; it must hold real numbers")
    return data


def frame_numbers(frame: pd.DataFrame, samples_in_rows: bool = True) -> np.ndarray:
    """The values of `frame`, refusing the first cell that is not a number."""
    values = frame.to_numpy()
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind != "O":
        raise InputError(f"the matrix holds {values.dtype} values; it must hold real numbers")
    cells = pd.Series(values.ravel())
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    text = np.flatnonzero(np.isnan(numbers) & cells.notna().to_numpy())
    if text.size:
        row, column = divmod(int(text[0]), values.shape[1])
        names = str(frame.index[row]), str(frame.columns[column])
        sample, gene = names if samples_in_rows else names[::-1]
        raise InputError(
            f"gene {gene!r} in sample {sample!r} is "
            f"{values[row, column]!r}, not a number; drop annotation columns, and use NaN for "
            "a missing value"
        )
    return numbers.reshape(values.shape)
