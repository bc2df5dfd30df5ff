"""From a table as the file lays it out to samples x genes, without the rows that are not genes."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gpuclust.data.matrix import Matrix, named_matrix
from gpuclust.data.names import find_symbols
from gpuclust.data.orientation import looks_transposed
from gpuclust.data.survey import infinite
from gpuclust.errors import InputError
from gpuclust.io.readers import headings
from gpuclust.io.readers.layout.columns import Wanted
from gpuclust.io.readers.layout.genes import is_long, naming_column
from gpuclust.io.readers.layout.names import CHOOSE, choose_samples, has_kin
from gpuclust.io.readers.layout.values import unlike_samples
from gpuclust.io.readers.table import Table, annotation_frame
from gpuclust.phrases import counted, listed

_DATE = re.compile(r"\n(\d\d?-(?:Mar|Sep|Oct|Dec)|\d{4}-\d\d-\d\d)(?=\n)")
_ONLY_OF_GENES = re.compile(r"(?i)(uniprot|entrez|ensembl|refseq|analyte|assay).*")
_ONLY_OF_SAMPLES = re.compile(
    r"(?i)sex|gender|age|batch|diagnosis|treatment|(plate|sample).?(id|type)"
)


def tidy(table: Table, wanted: Wanted, *, declared: bool = False, alone: bool = False) -> Matrix:
    """`table` as a `Matrix`. Unless `wanted` says which way it runs, a transposed one is refused.

    A format that has `declared` its samples keeps them all. A sample may be `alone` in its file.
    """
    if not table.rows or not table.columns:
        raise InputError("the table has no values; expected a row for each gene, below a header")
    dense, in_rows = isinstance(table.values, np.ndarray), bool(wanted.samples_in_rows)
    if dense:
        _refuse_infinite(table, in_rows)
    if not declared and wanted.samples is None:
        _refuse_long(table)
    if wanted.samples_in_rows is None and not declared and not alone and table.columns[1:]:
        _refuse_transposed(table)
    if not declared or wanted.gene_column is not None:
        table = _named(table, None if in_rows else wanted.gene_column)
    if dense and table.about_rows:
        note = f"Set aside columns of annotation: {listed(list(table.about_rows), 12)}."
        table = replace(table, notes=[*table.notes, note])
    if in_rows:
        table = _named(_transposed(_name_blank_rows(table)), wanted.gene_column)
        # A row of units is empty too, but a sample that was not measured has a number in its name.
        empty = np.flatnonzero(np.isnan(table.values).all(axis=0))
        wordy = [at for at in empty.tolist() if not re.search(r"\d", table.columns[at])]
        table = _without_columns(table, wordy, "for having no values")
    if (in_rows and not declared) or (wanted.samples is not None and declared):
        choice = choose_samples(table.columns, range(len(table.columns)), wanted.samples)
        aside = sorted(set(range(len(table.columns))) - set(choice.samples))
        why = "by their names, which are not those of the samples"
        table = _without_columns(replace(table, doubts=choice.doubts), aside, why)
    if dense:
        table = _without_summaries(table)
    if not declared and wanted.samples is None:
        unlike = unlike_samples(table.values, table.columns, table.doubts)
        why = "as unlike the samples in name and in values; --samples overrides this"
        table = _without_columns(table, unlike, why)
    table = _name_blank_rows(table)
    if not table.rows or not table.columns:
        raise InputError("the table has only totals and annotations; expected a row for each gene")
    if len(table.columns) == 1 and not alone:
        remedy = "give the folder that has a file for each, or merge them into one table"
        if wanted.samples is not None:
            remedy = "give --samples a pattern that matches them all"
        raise InputError(f"the table holds one sample, {table.columns[0]!r}; {remedy}")
    if dates := _DATE.findall("\n" + "\n".join(table.rows) + "\n"):
        note = f"Kept gene names that a spreadsheet seems to have made into dates: {listed(dates)}."
        table = replace(table, notes=[*table.notes, note])
    samples, genes = (pd.Index(names, dtype=object) for names in (table.columns, table.rows))
    annotations = annotation_frame(table.about_columns, samples)
    symbols = find_symbols(genes.rename(table.corner), table.about_rows)
    return named_matrix(table.values.T, samples, genes, annotations, table.notes, symbols)


def _named(table: Table, wanted: str | None) -> Table:
    """`table` with its rows named by the column that is `wanted`, or that identifies them."""
    columns = {table.corner: table.rows} | {
        title: cells for title, cells in table.about_rows.items() if title != table.corner
    }
    title = naming_column(columns, wanted)
    rows = columns.pop(title)
    if title == table.corner and not (title and "".join(rows[:50]).isdecimal()):
        return table
    notes = [*table.notes, f"Named the rows by the column {title!r}."]
    return replace(table, rows=rows, corner=title, about_rows=columns, notes=notes)


def _refuse_long(table: Table) -> None:
    if len(table.columns) > 20 or any(has_kin(table.columns)):
        return
    columns = {table.corner: table.rows} | table.about_rows
    if 2 * len(set(table.rows)) <= len(table.rows):  # the samples may have numbers for names
        columns |= {table.columns[0]: table.values[:, 0].astype(str).tolist()}
    titled = len(table.columns) == 1 and any(map(headings.names_samples, columns))
    if (titled and len(set(table.rows)) < len(table.rows)) or is_long(columns):
        raise InputError(
            "this is a long table, with a row for each gene in each sample; pivot it to a column "
            f"for each sample, or else {CHOOSE}"
        )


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
    down = "sample" if any(map(_ONLY_OF_SAMPLES.fullmatch, table.about_rows)) else None
    genes = pd.Index(table.rows, dtype=object, name=down or (table.corner if telling else None))
    ids = [cells for title, cells in table.about_columns.items() if _ONLY_OF_GENES.match(title)]
    across = "gene" if any(2 * len(set(cells)) > max(4, len(cells)) for cells in ids) else None
    if reason := looks_transposed(pd.Index(table.columns, dtype=object, name=across), genes):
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
        corner=table.corner,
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
    with np.errstate(over="ignore", invalid="ignore"):
        some = values[:, :: max(1, values.shape[1] // 8)]
        total, parts = np.nansum(some[:-1], axis=0), np.count_nonzero(some[:-1].any(axis=1))
        exact = np.allclose(total, some[-1], rtol=1e-3)
        return bool(exact and min(parts, np.count_nonzero(total)) > 2)


def _without(table: Table, rows: list[int]) -> Table:
    kept = np.delete(np.arange(len(table.rows)), rows)
    adjacent = kept.size and kept[-1] - kept[0] == kept.size - 1
    return replace(
        table,
        values=table.values[kept[0] : kept[-1] + 1] if adjacent else table.values[kept],
        rows=[table.rows[at] for at in kept],
        about_rows={name: [cells[at] for at in kept] for name, cells in table.about_rows.items()},
    )


def _without_columns(table: Table, columns: list[int], why: str) -> Table:
    if not columns:
        return table
    note = f"Set aside {listed([table.columns[at] for at in columns], 12)} {why}."
    kept = _without(_transposed(table), columns)
    return replace(
        table,
        values=kept.values.T,
        columns=kept.rows,
        about_columns=kept.about_rows,
        notes=[*table.notes, note],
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
