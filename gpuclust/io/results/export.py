"""Results in the formats of other programs: GMT, EXPANDER, Newick and Excel."""

from __future__ import annotations

import dataclasses
import io
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.data.names import base_id
from gpuclust.errors import InputError
from gpuclust.io.results.commit import draft_for
from gpuclust.io.results.destination import check_writable
from gpuclust.io.results.fields import part_name
from gpuclust.io.results.tables import guarded
from gpuclust.result import Result

ENDINGS = {
    ".gmt": "gmt",
    ".bic": "expander",
    ".nwk": "newick",
    ".newick": "newick",
    ".xlsx": "xlsx",
}
SHEET_ROWS = 1_048_576


def export(
    result: Result,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write a result for another program.

    Parameters
    ----------
    result
        From an analysis, or from `load`.
    path
        The file to write. It appears whole or not at all.
    format : {"gmt", "expander", "newick", "xlsx"}, optional
        "gmt" holds each bicluster's genes, or each cluster's marker genes. "expander" holds
        biclusters, "newick" a tree with its support values, and "xlsx" every table, with names
        as text cells. By default the file's ending decides: .gmt, .bic, .nwk or .xlsx.
    overwrite
        Replace the file if it exists.

    Returns
    -------
    The file.
    """
    path = Path(path).expanduser()
    writers = {"gmt": _gmt, "expander": _expander, "newick": _newick, "xlsx": _workbook}
    format = format or ENDINGS.get(path.suffix.lower())
    if format not in writers:
        raise InputError(
            f"cannot tell what to write to {path}: end its name in .gmt, .bic, .nwk or .xlsx, "
            f"or give the format as one of {', '.join(writers)}"
        )
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    if path.exists() and not overwrite:
        raise InputError(
            f"{path} exists; choose another name, or replace it with --overwrite "
            "(in Python, overwrite=True)"
        )
    write_file(path, writers[format](result))
    return path


def write_file(path: Path, content: bytes) -> None:
    """Write one file whole or not at all."""
    check_writable(path.parent)
    with draft_for(path) as draft:
        (draft / path.name).write_bytes(content)
        (draft / path.name).replace(path)


def gmt_text(sets: Iterable[tuple[str, str, Iterable[str]]]) -> str:
    """GMT lines from the name, the description and the genes of each set."""
    return "".join(_line(*map(_keep_quote, (name, text, *genes))) for name, text, genes in sets)


def _keep_quote(cell: str) -> str:
    """A reader takes a leading quotation mark for a spreadsheet's, unless it is quoted itself."""
    return '"' + cell.replace('"', '""') + '"' if cell.startswith('"') else cell


def _line(*cells: Any) -> str:
    """These formats cannot quote, so a tab or line break in a name becomes a space."""
    return "\t".join(re.sub(r"[\t\r\n]", " ", guarded(str(cell))) for cell in cells) + "\n"


def _gmt(result: Any) -> bytes:
    if hasattr(result, "members"):
        genes = result.members[result.members["axis"] == "gene"].groupby("bicluster")["name"]
        about = result.biclusters.set_index("bicluster")
        sets = [
            (
                f"bicluster_{n}",
                f"{about.at[n, 'conditions']} conditions, log10 p {about.at[n, 'log10_p']:.1f}",
                names,
            )
            for n, names in genes
        ]
    elif getattr(result, "markers", None) is not None:
        markers = result.markers.groupby("cluster")["gene"]
        own = result.clusters.set_index("cluster").get("name", {})
        sets = [
            (f"cluster_{n}", f"marker genes of {own[n]}" if n in own else "marker genes", names)
            for n, names in markers
        ]
    else:
        raise InputError("GMT holds biclusters or marker genes, and this result has neither")
    # Other programs know a repeated gene by its id, not by the number that tells it apart here.
    plain = ((name, text, dict.fromkeys(map(base_id, names))) for name, text, names in sets)
    return gmt_text(plain).encode()


def _expander(result: Any) -> bytes:
    if not hasattr(result, "members"):
        raise InputError("EXPANDER's format holds biclusters, and this result has none")
    scores = result.biclusters[["bicluster", "weight"]].itertuples(index=False)
    members = result.members[["bicluster", "axis", "name"]].itertuples(index=False)
    lines = ["[Bick]\n", *(_line(number, f"{weight:.4f}") for number, weight in scores)]
    lines += ["[Bicd]\n", *(_line(n, int(axis == "gene"), name) for n, axis, name in members)]
    return "".join(lines).encode()


def _newick(result: Any) -> bytes:
    if not hasattr(result, "newick"):
        raise InputError("Newick holds a tree, and this result has none")
    return f"{result.newick()}\n".encode()


def _workbook(result: Result) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        if isinstance(value, int | float) and np.isfinite(value):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value)))
        text.data_type, text.number_format = "s", "@"  # never a formula, a number or a date
        return text

    tables = dict(_tables(result, ""))
    for name, table in tables.items():
        if len(table) >= SHEET_ROWS:
            raise InputError(
                f"{name} has {len(table):,} rows, too many for Excel; use its TSV file"
            )
    workbook, content = Workbook(write_only=True), io.BytesIO()
    for name, table in tables.items():
        sheet = workbook.create_sheet(name[:31])
        sheet.freeze_panes = "A2"
        for row in (table.columns, *table.itertuples(index=False)):
            sheet.append(list(map(cell, row)))
    workbook.save(content)
    return content.getvalue()


def _tables(value: Any, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(value, pd.DataFrame):
        named = not pd.api.types.is_integer_dtype(value.index)
        yield name, value.reset_index(allow_duplicates=True) if named else value
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _tables(getattr(value, field.name), part_name(name, field.name))
