"""From the user's data to the standardised levels that a search sees."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.biclustering.options import Options
from gpuclust.data.matrix import shape_of
from gpuclust.data.prepare import Prepared, prepare
from gpuclust.errors import InputError
from gpuclust.phrases import counted, listed
from gpuclust.runtime.execution import current
from gpuclust.runtime.machine import format_size

USUAL_MIN_VALUES = 10
_GENES_PER_TASK = 256
# Levels (4), the graph and its truncation (2), weights from both sides (4), and passing copies.
# The default keeps levels and z-scores (8), normal scores (6), directions (4) and claims (3).
_BYTES_PER_CELL = {"paper": 14, "default": 23}


@dataclass(frozen=True)
class Levels:
    """Float32 `values`, genes x conditions, of the `genes` that have `min_values` or more.

    `centres` have been subtracted from them.
    `prepared` is the record of how they were made; its own values have been let go.
    """

    values: np.ndarray
    centres: np.ndarray
    genes: pd.Index
    set_aside: pd.Index
    min_values: int
    prepared: Prepared

    def parameters(self, options: Options) -> dict[str, Any]:
        """The settings that a run on these levels used."""
        batches = self.prepared.batches
        used = vars(options) | {
            "min_values": self.min_values,
            "batch": None if batches is None else batches.name,
        }
        return {name: value for name, value in used.items() if value is not None}


def read_levels(
    data: Any, options: Options, *, samples_in_rows: bool | None, **about: Any
) -> Levels:
    """Prepare `data`, and set aside the genes that have too few values to be standardised.

    `about` holds the labels, batch and layer, as `prepare` takes them.
    """
    conditions, genes = shape_of(data)[:: -1 if samples_in_rows is False else 1]
    _check_size(conditions, genes, options)
    prepared = prepare(
        data,
        transform=options.transform,
        top_genes=options.top_genes,
        scale=options.scale,
        batch_scale=True,
        samples_in_rows=samples_in_rows,
        dtype=np.float32,
        **about,
    )
    values = np.empty(prepared.values.shape[::-1], np.float32)

    def transpose(some: slice) -> np.ndarray:
        values[some] = prepared.values[:, some].T
        return conditions - np.isnan(values[some]).sum(axis=1, dtype=np.int32)

    measured = np.concatenate(current().for_slices(transpose, len(values), _GENES_PER_TASK))
    least = options.min_values or min(USUAL_MIN_VALUES, -(-conditions // 2))
    enough = measured >= least
    if enough.sum() < 2:
        raise InputError(
            f"biclustering needs at least 2 genes with {least} or more values, and the matrix has "
            f"{enough.sum()}; give more genes, or lower min_values"
        )
    set_aside, steps = prepared.genes[~enough], prepared.steps
    prepared = replace(prepared, values=np.empty((conditions, 0)))
    if len(set_aside):
        values = values[enough]
        steps.append(
            f"Set aside {counted(len(set_aside), 'gene')} with fewer than {least} values: "
            f"{listed(set_aside, 3)}."
        )
    return Levels(
        values, prepared.centres[enough], prepared.genes[enough], set_aside, least, prepared
    )


def working_memory(conditions: int, genes: int, options: Options) -> int:
    """The bytes that a run needs however small its batches are."""
    seeds = options.seeds_kept * (genes + conditions)
    # A seed's conditions are held about four times over while seeds are merged and improved.
    seed_bytes = 16 * options.max_seed_size + 48
    reported = min(options.max_biclusters, seeds) * (genes + conditions)
    return _BYTES_PER_CELL[options.preset] * genes * conditions + seeds * seed_bytes + 3 * reported


def _check_size(conditions: int, genes: int, options: Options) -> None:
    if conditions < options.min_seed_size:
        raise InputError(
            f"the matrix has {counted(conditions, 'condition')}, and a seed needs "
            f"{options.min_seed_size}; give more conditions, or lower min_seed_size"
        )
    if str(options.top_genes).isdecimal():
        genes = min(genes, int(options.top_genes))
    needed = working_memory(conditions, genes, options)
    if needed > current().memory:
        raise InputError(
            f"biclustering {genes:,} genes x {conditions:,} conditions needs about "
            f"{format_size(needed)}, more than the {format_size(current().memory)} allowed; "
            "keep fewer genes (top_genes), use fewer conditions or allow more memory"
        )
