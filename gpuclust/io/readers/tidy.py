"""From a table as the file lays it out to samples x genes, without the rows that are not genes."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gpuclust.data.matrix import Matrix, named_matrix
from gpuclust.data.orientation import looks_transposed
from gpuclust.data.survey import infinite
from gpuclust.errors import InputError
from gpuclust.io.readers import headings
from gpuclust.io.readers.layout import ONE_SAMPLE
from gpuclust.io.readers.table import Table, annotation_frame
from gpuclust.phrases import counted, listed

_DATE = re.compile(r"\n(\d\d?-(?:Mar|Sep|Oct|Dec)|\d{4}-\d\d-\d\d)(?=\n)")


def tidy(table: Table, samples_in_rows: bool | None) -> Matrix:
    """`table` as a `Matrix`. With `samples_in_rows` None, a plainly transposed one is refused."""
    if not table.rows or not table.columns:
        raise InputError("the table has no values; expected a row for each gene, below a header")
    if isinstance(table.values, np.ndarray):
        _refuse_infinite(table, bool(samples_in_rows))
    if samples_in_rows is None:
        _refuse_transposed(table)
    if samples_in_rows:
        table = _transposed(_name_blank_rows(table))
    if isinstance(table.values, np.ndarray):
        table = _without_summaries(table)
    table = _name_blank_rows(table)
    if not table.rows:
        raise InputError("the table has only totals and annotations; expected a row for each gene")
    if len(table.columns) == 1 and any(map(headings.names_samples, table.about_rows)):
        raise InputError("the table has a row for each value; pivot it to a column for each sample")
    if len(table.columns) == 1:
        raise InputError(f"the table holds one sample, {table.columns[0]!r}; {ONE_SAMPLE}")
    if dates := _DATE.findall("\n" + "\n".join(table.rows) + "\n"):
        note = f"Kept gene names that a spreadsheet seems to have made into dates: {listed(dates)}."
        table = replace(table, notes=[*table.notes, note])
    samples, genes = (pd.Index(names, dtype=object) for names in (table.columns, table.rows))
    annotations = annotation_frame(table.about_columns, samples)
    return named_matrix(table.values.T, samples, genes, annotations, table.notes)


def _refuse_infinite(table: Table, samples_in_rows: bool) -> None:
    if np.isinf([np.fmin.reduce(table.values, None), np.fmax.reduce(table.values, None)]).any():
        row, column = np.argwhere(np.isinf(table.values))[0]
        down, across = ("sample", "gene") if samples_in_rows else ("gene", "sample")
        line = f"line {table.lines[row]}: " if table.lines else ""
        place = f"{line}{down} {table.rows[row]!r}, {across} {table.columns[column]!r}"
        raise InputError(infinite(place, table.values[row, column]))


def _refuse_transposed(table: Table) -> None:
    # The corner is weak evidence: Xena's hubs write "sample" above the genes, and transposing a
    # sheet leaves "gene" where it was.
    telling = len(table.columns) > len(table.rows) and "gene" not in table.corner.lower()
    genes = pd.Index(table.rows, dtype=object, name=table.corner if telling else None)
    if reason := looks_transposed(pd.Index(table.columns, dtype=object), genes):
        raise InputError(
            f"the table seems to have samples in rows ({reason}); add --samples-in-rows "
            "(in Python, samples_in_rows=True), or --genes-in-rows (False) if that is wrong"
        )


def _transposed(table: Table) -> Table:
    return Table(
        table.values.T,
        rows=table.columns,
        columns=table.rows,
        about_rows=table.about_columns,
        about_columns=table.about_rows,
        notes=[*table.notes, "Read each row as a sample."],
    )


def _without_summaries(table: Table) -> Table:
    """Set aside totals, and move numeric facts about the samples to their annotations."""
    names, values = table.rows, table.values
    # Nearly every gene has a digit in its name and no summary has, which saves most of the work.
    wordy = [at for at, name in enumerate(names) if not name[-1:].isdigit()]
    facts = [at for at in wordy if headings.describes_samples(names[at])]
    totals = [at for at in wordy if headings.is_summary(names[at])]
    for step in (1, -1):
        for at in totals[:]:
            while 0 <= (at := at + step) < len(names) and headings.may_be_summary(names[at]):
                totals += [at] * (at not in totals)
    if not totals and _ends_in_sum(values):
        totals = [len(names) - 1]
    if _ends_in_sum(values.T):
        note = f"Set aside {table.columns[-1]!r}, which is the sum of the samples before it."
        table = replace(_transposed(_without(_transposed(table), [-1])), notes=[*table.notes, note])
    if not facts and not totals:
        return table
    about = {names[at]: [f"{value:.15g}" for value in table.values[at]] for at in facts}
    aside = sorted(facts + totals)
    note = (
        f"Set aside rows that are not genes: {listed([names[at] or 'the last' for at in aside])}."
    )
    table = _without(table, aside)
    return replace(table, about_columns=table.about_columns | about, notes=[*table.notes, note])


def _ends_in_sum(values: np.ndarray) -> bool:
    """Whether the last row is the sum of the others, under whatever name."""
    some = values[:, :: max(1, values.shape[1] // 8)]
    with np.errstate(over="ignore", invalid="ignore"):
        if len(some) < 4 or not np.allclose(np.nansum(some[:-1], axis=0), some[-1], rtol=1e-3):
            return False
        total = np.nansum(values[:-1], axis=0)
        parts = np.count_nonzero(values[:-1].any(axis=1))
        exact = np.allclose(total, values[-1], rtol=1e-3)
        return bool(exact and parts > 2 and np.count_nonzero(total) > 2)


def _without(table: Table, rows: list[int]) -> Table:
    kept = np.delete(np.arange(len(table.rows)), rows)
    adjacent = kept.size and kept[-1] - kept[0] == kept.size - 1
    return replace(
        table,
        values=table.values[kept[0] : kept[-1] + 1] if adjacent else table.values[kept],
        rows=[table.rows[at] for at in kept],
        about_rows={name: [cells[at] for at in kept] for name, cells in table.about_rows.items()},
    )


def _name_blank_rows(table: Table) -> Table:
    """Name a row that has no id by another of its ids, as cBioPortal needs, or by its position."""
    if all(table.rows):
        return table
    spares = [cells for name, cells in table.about_rows.items() if headings.names_identifiers(name)]
    blank = [at for at, name in enumerate(table.rows) if not name]
    rows = table.rows.copy()
    for at in blank:
        rows[at] = next((cells[at] for cells in spares if cells[at]), f"row {at + 1}")
    note = f"Named {counted(len(blank), 'row')} without an id, such as {rows[blank[0]]!r}."
    return replace(table, rows=rows, notes=[*table.notes, note])
