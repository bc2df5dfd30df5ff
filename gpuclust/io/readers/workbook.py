"""The rows of a sheet in an Excel workbook."""

from __future__ import annotations

import datetime
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

from gpuclust.errors import InputError
from gpuclust.io.readers.text import Row, parsed_by_library
from gpuclust.phrases import listed

DOMINANT = 4  # a sheet with this many times the cells of any other is the one meant


def sheet_rows(path: Path, sheet: str | None) -> tuple[list[Row], list[str]]:
    """The rows of `sheet`, or of the one large sheet, and a note if there was a choice."""
    with parsed_by_library("Excel (.xlsx)"):
        sheets = _load(path, sheet, computed=False)
        sizes = {
            name: sum(c is not None for row in rows for c in row) for name, rows in sheets.items()
        }
        name, *others = sorted(sheets, key=lambda name: -sizes[name])
        others = [other for other in others if sizes[other]]
        if others and sizes[name] < DOMINANT * sizes[others[0]]:
            raise InputError(
                f"it has the sheets {listed([name, *others], 12)}; choose one with --sheet"
            )
        cells = sheets[name]
        if any(isinstance(cell, str) and cell.startswith("=") for row in cells for cell in row):
            # A formula that was never calculated stays as text, so that it is not taken for a gap.
            results = _load(path, name, computed=True)[name]
            cells = [
                [
                    written if result is None else result
                    for written, result in zip(*pair, strict=True)
                ]
                for pair in zip(cells, results, strict=True)
            ]
    width = max((at for row in cells for at, c in enumerate(row, 1) if c is not None), default=0)
    rows = [
        Row.of(number, [*map(_text, row[:width]), *[""] * (width - len(row))])
        for number, row in enumerate(cells, 1)
    ]
    notes = (
        [f"Read the sheet {name!r}, and not the far smaller {listed(others)}."] if others else []
    )
    return [row for row in rows if row.text.strip()], notes


def _load(path: Path, sheet: str | None, computed: bool) -> dict[str, list[Any]]:
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=computed)) as book:
            if sheet is not None and sheet not in book.sheetnames:
                raise InputError(f"there is no sheet {sheet!r}, only {listed(book.sheetnames, 12)}")
            visible = [page for page in book.worksheets if page.sheet_state == "visible"]
            pages = visible if sheet is None else [book[sheet]]
            for page in pages:
                page.reset_dimensions()  # some programs record a wrong size
            return {page.title: list(page.iter_rows(values_only=True)) for page in pages}


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)
