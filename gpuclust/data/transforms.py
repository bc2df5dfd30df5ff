"""Putting expression values on a logarithmic scale, where they are not on one already."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpuclust.data.matrix import Matrix
from gpuclust.data.survey import Survey
from gpuclust.errors import InputError

TransformName = Literal["auto", "none", "log2", "logcpm"]
LARGEST_LOG = 30  # no assay spans 2**30
STRONG_SKEW = 3  # the upper tail is this many times as long as the lower


@dataclass(frozen=True)
class Transform:
    """``log2(value * factor + offset)`` with one factor for each sample, or nothing."""

    name: str
    step: str
    suggested: str  # what "auto" would choose,
    why: str  # and for what reason
    offset: float = 0.0
    factors: np.ndarray | None = None

    def apply(self, block: np.ndarray) -> np.ndarray:
        """Transform samples x genes in place."""
        if self.factors is not None:
            block *= self.factors[:, None]
        if self.offset:
            block += self.offset
        return block if self.name == "none" else np.log2(block, out=block)


def choose_transform(name: str, matrix: Matrix, seen: Survey) -> Transform:
    """The transform called `name`, fitted to the data."""
    suggested, why = suggest_transform(seen)
    name, reason = (suggested, f", because {why}") if name == "auto" else (name, "")
    if name == "none":
        return Transform(name, f"Left the values untransformed{reason}.", suggested, why)
    if seen.lowest < 0:
        gene = int(np.nanargmin(seen.gene_low))
        sample = int(np.nanargmin(matrix.block(slice(gene, gene + 1))))
        raise InputError(
            f"transform {name} cannot take negative values, and {matrix.place(sample, gene)} is "
            f"{seen.lowest:g}; if the data is already logged, use transform none"
        )
    if name == "logcpm":
        factors = 1e6 / np.where(seen.sample_total > 0, seen.sample_total, 1)
        return Transform(
            name, f"Took log2(counts per million + 1){reason}.", suggested, why, 1.0, factors
        )
    if seen.lowest == 0:
        return Transform(name, f"Took log2(value + 1){reason}.", suggested, why, 1.0)
    return Transform(name, f"Took log2 of each value{reason}.", suggested, why)


def suggest_transform(seen: Survey) -> tuple[str, str]:
    """The transform that suits the data, and why."""
    if seen.lowest < 0:
        return "none", "some are negative"
    positive = seen.excerpt[seen.excerpt > 0]
    if positive.size == 0 or seen.highest <= 2:
        return "none", "they span a narrow range"
    positive = positive[:: positive.size // 20_000 + 1]
    # Estimated counts (RSEM) are whole numbers only for the genes without shared reads.
    whole = np.mean(positive == np.rint(positive))
    mostly_zero = np.mean(seen.excerpt == 0) > 0.5
    if (whole > 0.5 and seen.highest > LARGEST_LOG) or (whole == 1 and mostly_zero):
        return "logcpm", "the values look like raw counts"
    # A few wild cells or samples must not decide, hence quantiles and the typical sample's peak.
    skewed = tail_ratio(positive) > STRONG_SKEW
    if skewed and seen.usual_peak > LARGEST_LOG:
        return "log2", "the values are positive and strongly skewed"
    # Ratios stay as small as logged values do, but have no floor and are symmetric once logged.
    has_floor = seen.lowest == 0 or (positive == seen.lowest).sum() > 1 + len(positive) / 100
    if skewed and not has_floor and 0.65 < tail_ratio(np.log(positive)) < 2:
        return "log2", "the values are positive and strongly skewed, like ratios"
    return "none", "they look logged already" if skewed else "they are not strongly skewed"


def tail_ratio(values: np.ndarray) -> float:
    """How much further the 99th percentile lies from the median than the 1st does."""
    ordered = np.sort(values[~np.isnan(values)])
    tail = len(ordered) // 100
    low, middle, high = map(float, ordered[[tail, len(ordered) // 2, -1 - tail]])
    return (high - middle) / max(middle - low, 1e-300) if high > middle else 0.0
