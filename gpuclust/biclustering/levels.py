"""From the user's data to the standardised levels that a search sees."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.biclustering.options import Options, Settings
from gpuclust.data.matrix import shape_of
from gpuclust.data.prepare import Prepared, prepare
from gpuclust.errors import InputError
from gpuclust.phrases import counted, listed
from gpuclust.result import RunInfo
from gpuclust.runtime.execution import current
from gpuclust.runtime.machine import format_size

USUAL_MIN_VALUES = 10
FEWEST_TO_NORMALISE = 20  # genes; a bicluster never holds them all, so a panel is normalised too
_GENES_PER_TASK = 256
# Levels (4), the graph and its truncation (2), weights from both sides (4), and passing copies.
# The default keeps levels and z-scores (8), normal scores (6), directions (4) and claims (3).
_BYTES_PER_CELL = {"paper": 14, "default": 23}


@dataclass(frozen=True)
class Levels:
    """Float32 `values`, genes x conditions, of the `genes` that have `min_values` or more.

    `prepared` is the record of how they were made; its own values have been let go.
    """

    values: np.ndarray
    genes: pd.Index
    set_aside: pd.Index
    min_values: int
    prepared: Prepared

    def record(self, settings: Settings, seed: int) -> RunInfo:
        """The record of a run on these levels."""
        used = vars(settings) | {"min_values": self.min_values} | self.prepared.removed
        given = {name: value for name, value in used.items() if value is not None}
        return RunInfo.of(self.prepared, seed, given)


def read_levels(data: Any, settings: Settings, options: Options) -> Levels:
    """Prepare `data`, and set aside the genes that have too few values to be standardised."""
    samples_in_rows = options.get("samples_in_rows")
    conditions, genes = shape_of(data)[:: -1 if samples_in_rows is False else 1]
    _check_size(conditions, genes, settings)
    prepared = prepare(
        data,
        transform=settings.transform,
        top_genes=settings.top_genes,
        scale=settings.scale,
        normalise_from=FEWEST_TO_NORMALISE if settings.preset == "default" else None,
        batch_scale=True,
        samples_in_rows=samples_in_rows,
        dtype=np.float32,
        labels=options.get("labels"),
        batch=options.get("batch"),
        adjust=options.get("adjust"),
        layer=options.get("layer"),
    )
    values = np.empty(prepared.values.shape[::-1], np.float32)

    def transpose(some: slice) -> np.ndarray:
        values[some] = prepared.values[:, some].T
        return conditions - np.isnan(values[some]).sum(axis=1, dtype=np.int32)

    measured = np.concatenate(current().for_slices(transpose, len(values), _GENES_PER_TASK))
    least = settings.min_values or min(USUAL_MIN_VALUES, -(-conditions // 2))
    enough = measured >= least
    if enough.sum() < 2:
        raise InputError(
            f"biclustering needs at least 2 genes with {least} or more values, and the matrix has "
            f"{enough.sum()}; give more genes, or lower min_values"
        )
    set_aside, steps = prepared.genes[~enough], [*prepared.steps]
    if len(set_aside):
        values = values[enough]
        steps.append(
            f"Set aside {counted(len(set_aside), 'gene')} with fewer than {least} values: "
            f"{listed(set_aside, 3)}."
        )
    prepared = replace(prepared, values=np.empty((conditions, 0)), steps=tuple(steps))
    return Levels(values, prepared.genes[enough], set_aside, least, prepared)


def working_memory(conditions: int, genes: int, settings: Settings) -> int:
    """The bytes that a run needs however small its batches are."""
    seeds = settings.seeds_kept * (genes + conditions)
    # A seed's conditions are held about four times over while seeds are merged and improved.
    seed_bytes = 16 * settings.max_seed_size + 48
    reported = min(settings.max_biclusters, seeds) * (genes + conditions)
    return _BYTES_PER_CELL[settings.preset] * genes * conditions + seeds * seed_bytes + 3 * reported


def _check_size(conditions: int, genes: int, settings: Settings) -> None:
    if conditions < settings.min_seed_size:
        raise InputError(
            f"the matrix has {counted(conditions, 'condition')}, and a seed needs "
            f"{settings.min_seed_size}; give more conditions, or lower min_seed_size"
        )
    if settings.top_genes != "all":
        genes = min(genes, settings.top_genes)
    needed = working_memory(conditions, genes, settings)
    if needed > current().memory:
        raise InputError(
            f"biclustering {genes:,} genes x {conditions:,} conditions needs about "
            f"{format_size(needed)}, more than the {format_size(current().memory)} allowed; "
            "keep fewer genes (top_genes), use fewer conditions or allow more memory"
        )
