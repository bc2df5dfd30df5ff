"""Reading the rows of a table into numbers, a block at a time on the host threads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.errors import InputError
from gpuclust.io.readers.cells import (
    NUMBER,
    NotANumber,
    NumberStyle,
    cell_kinds,
    number_style,
    to_numbers,
)
from gpuclust.io.readers.layout.columns import Wanted
from gpuclust.io.readers.layout.names import CHOOSE
from gpuclust.io.readers.layout.rows import Layout, is_widespread
from gpuclust.io.readers.text import Row
from gpuclust.phrases import counted
from gpuclust.runtime import machine
from gpuclust.runtime.execution import current

BLOCK_CHARACTERS = 1 << 20
HEAD_ROWS, HEAD_CELLS = 300, 15_000


@dataclass(frozen=True)
class Table:
    """Values as a file lays them out, before anyone asks which way the samples run."""

    values: Any
    rows: list[str]
    columns: list[str]
    about_rows: dict[str, list[str]] = field(default_factory=dict)
    about_columns: dict[str, list[str]] = field(default_factory=dict)
    corner: str = ""
    notes: list[str] = field(default_factory=list)
    lines: list[int] | None = None
    doubts: dict[str, bool] = field(default_factory=dict)


class _Word(NamedTuple):
    """A word that was read as missing, its cells, and the refusal if it proves to be a slip."""

    text: str
    lines: list[int]
    columns: list[int]
    refusal: InputError


def take_head(rows: Iterator[Row], at_least: int = 12) -> list[Row]:
    """Enough of the first rows to tell the layout from."""
    head: list[Row] = []
    count = cells = 0
    for row in rows:
        head.append(row)
        count += not row.is_comment
        cells += row.text.count("\t")
        if count >= at_least and (count >= HEAD_ROWS or cells >= HEAD_CELLS):
            break
    return head


def read_table(
    head: list[Row], rest: Iterable[Row], layout: Layout, wanted: Wanted, separator: str = "\t"
) -> Table:
    """Convert every row below the header, refusing the first cell that is not a number."""
    reader = _Reader(layout, bool(wanted.samples_in_rows))
    body = head[layout.body :]
    style = reader.style([row for row in body if not row.is_comment], separator, wanted.decimal)
    numbers = bytearray()  # grows in place, so the matrix is never held twice
    words: dict[int, list[str]] = {column: [] for column in reader.text_columns}
    lines, skipped, gaps = [], [], []
    blocks = current().map(partial(reader.block, style=style), _blocks(chain(body, rest)))
    allowed = current().memory
    for values, texts, kept, left_out, found in blocks:
        gaps += found
        if found and found[0].text != gaps[0].text:
            raise min(gaps[0], found[0], key=lambda word: len(word.lines)).refusal
        numbers += values.data.cast("B")
        lines += kept
        skipped += left_out
        for so_far, cells in zip(words.values(), texts, strict=True):
            so_far += cells
        if len(numbers) > allowed:
            raise InputError(
                f"the table needs more than the {machine.format_size(allowed)} of memory allowed; "
                "allow more, or give fewer genes or samples"
            )
    values = np.frombuffer(numbers).reshape(len(lines), len(layout.value_columns))
    notes = ["Read commas as decimal marks."] if style.decimal == "," else []
    if gaps:
        places = [line for word in gaps for line in word.lines]
        if not is_widespread(places, (column for word in gaps for column in word.columns)):
            raise gaps[0].refusal
        notes.append(
            f"Read {gaps[0].text!r} as a missing value, in {counted(len(places), 'cell')}."
        )
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'line')} of notes, from line {skipped[0]}.")
    return assemble(layout, values, words, notes, lines)


def assemble(
    layout: Layout,
    values: np.ndarray,
    words: dict[int, list[str]],
    notes: list[str],
    lines: list[int] | None = None,
) -> Table:
    """Name `values` by `layout`, given the cells of its columns of text."""
    names = layout.names
    others = [column for column in layout.other_columns if names[column] or any(words[column])]
    about_rows = {names[column] or f"column {column + 1}": words[column] for column in others}
    return Table(
        values,
        rows=[""] * len(values) if layout.id_column is None else words[layout.id_column],
        columns=[names[column] for column in layout.value_columns],
        about_rows=about_rows,
        about_columns={
            name: [cells[column] for column in layout.value_columns]
            for name, cells in layout.annotation_rows.items()
        },
        corner="" if layout.id_column is None else names[layout.id_column],
        notes=layout.notes + notes,
        lines=lines,
        doubts=layout.doubts,
    )


def annotation_frame(about: dict[str, list[str]], samples: pd.Index) -> pd.DataFrame | None:
    """Columns of text by sample, with NaN for missing values."""
    if not about:
        return None
    frame = pd.DataFrame(about, index=samples, dtype=object)
    return frame.mask(frame.isin(["", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "null", "-666"]))


def _blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    block, size = [], 0
    for row in rows:
        block.append(row)
        size += len(row.text)
        if size > BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


class _Reader:
    """Splits rows into one flat Arrow array of cells, which is as fast for any shape of table."""

    def __init__(self, layout: Layout, samples_in_rows: bool) -> None:
        self.layout, self.width = layout, len(layout.names)
        self.nouns = ("sample", "gene") if samples_in_rows else ("gene", "sample")
        self.ids = [] if layout.id_column is None else [layout.id_column]
        self.text_columns = self.ids + layout.other_columns
        self.is_value = np.isin(np.arange(self.width), layout.value_columns)
        self.named = max(at for at, name in enumerate(layout.names, 1) if name or at == 1)

    def style(self, rows: list[Row], separator: str, decimal: str | None) -> NumberStyle:
        rows = [row for row in rows if row.text.count("\t") + 1 >= self.named]
        cells = np.array([row.cells[: self.named] for row in rows], object).reshape(-1, self.named)
        try:
            values = cells[:, self.is_value[: self.named]]
            return number_style(values.ravel().tolist(), separator, decimal)
        except NotANumber as error:
            place, cell = self._cell(rows, error.position)
            raise InputError(
                f"{place} is {cell!r}, which may be a fraction or have a thousands separator; "
                "name the decimal mark with --decimal . or --decimal ,"
            ) from None

    def block(
        self, rows: list[Row], style: NumberStyle
    ) -> tuple[np.ndarray, list[list[str]], list[int], list[int], list[_Word]]:
        """The values, each column of text, the lines read and skipped, and any word for a gap."""
        split = _split(rows)
        doubtful = pc.list_value_length(split).to_numpy() != self.width
        doubtful |= [row.text[0] in "#\t" or row.text[-1] == "\t" for row in rows]
        skipped = []
        if doubtful.any():
            fitted = [self._fitted(r) if d else r for r, d in zip(rows, doubtful, strict=True)]
            skipped = [row.number for row, fit in zip(rows, fitted, strict=True) if fit is None]
            kept = [row for row in fitted if row is not None]
            if kept != rows:
                rows, split = kept, _split(kept)
        cells, starts = split.flatten(), np.arange(len(rows)) * self.width
        values, gaps = self._numbers(
            cells.filter(pa.array(np.tile(self.is_value, len(rows)))), rows, style
        )
        texts = [
            pc.utf8_trim(cells.take(starts + column), " \0\xa0").to_pylist()
            for column in self.text_columns
        ]
        return values, texts, [row.number for row in rows], skipped, gaps

    def _numbers(
        self, cells: pa.Array, rows: list[Row], style: NumberStyle
    ) -> tuple[np.ndarray, list[_Word]]:
        """`cells` as numbers. One word, such as "Filtered", may stand for the missing ones."""
        gaps: list[_Word] = []
        while True:
            try:
                return to_numbers(cells, style), gaps
            except NotANumber as error:
                position = error.position
            place, cell = self._cell(rows, position)
            marks = "," in cell or (style.decimal == "," and "." in cell)
            refusal = InputError(
                f"{place} is {cell[:40]!r}, not a number"
                + (f" with the decimal mark {style.decimal!r} (see --decimal)" if marks else "")
                + f"; correct it, leave it empty if it is missing, or {CHOOSE}"
            )
            if gaps:
                raise refusal if len(gaps[0].lines) > 1 else gaps[0].refusal
            if not re.fullmatch(r"\W*[^\W\d]\D*", cell):
                raise refusal
            same = pc.equal(pc.utf8_trim_whitespace(cells), cells[position].as_py().strip())
            at, columns = np.divmod(np.flatnonzero(same), len(self.layout.value_columns))
            gaps = [_Word(cell, [rows[row].number for row in at], columns.tolist(), refusal)]
            cells = pc.if_else(same, "", cells)

    def _fitted(self, row: Row) -> Row | None:
        """`row` with as many cells as the header, or None if it is a comment or a footnote."""
        first, _, rest = row.text.partition("\t")
        prose = first.count(" ") > 1 or ": " in first or first.startswith("*")
        stray = not first and "\t" not in rest.strip() and self.named > 3
        if row.is_comment or stray or (prose and not rest.strip()):
            return None
        count = row.text.count("\t") + 1
        if count == self.width:
            return row
        cells = row.text.split("\t")
        if count > self.width and not "".join(cells[self.named :]).strip():
            return Row(row.number, "\t".join(cells[: self.width]))
        if count < self.width and not self.is_value[count:].any():
            return Row(row.number, row.text + "\t" * (self.width - count))
        if " " in first and count < self.width and NUMBER not in cell_kinds(row.cells):
            return None
        remedy = "the file may be cut short" if count < self.width else "look for a stray separator"
        raise InputError(
            f"line {row.number} ({first[:40]!r}) has {counted(count, 'field')}, but the header has "
            f"{self.width:,}; {remedy}"
        )

    def _cell(self, rows: list[Row], position: int) -> tuple[str, str]:
        at, value = divmod(position, len(self.layout.value_columns))
        cells, column = rows[at].cells, self.layout.value_columns[value]
        row = f"{self.nouns[0]} {cells[self.ids[0]]!r}, " if self.ids else ""
        name = self.layout.names[column]
        return f"line {rows[at].number}: {row}{self.nouns[1]} {name!r}", cells[column]


def _split(rows: list[Row]) -> pa.Array:
    return pc.split_pattern(pa.array([row.text for row in rows], pa.string()), "\t")
