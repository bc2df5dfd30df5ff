"""What kind of data a matrix holds, and the logarithm that suits it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpuclust.data.matrix import Matrix
from gpuclust.data.robust import known_mean
from gpuclust.data.scaling import sorted_median
from gpuclust.data.survey import Survey
from gpuclust.errors import InputError
from gpuclust.phrases import counted

TransformName = Literal["auto", "none", "log2", "logcpm"]
COUNTS, ABUNDANCES = "counts", "unlogged intensities, abundances or ratios"
BETA_VALUES, LOGGED = "beta values or other fractions", "logged or otherwise scaled values"

LARGEST_LOG = 30  # no assay spans 2**30
FEW_READS = 100  # some gene of any table of counts has fewer
STRONG_SKEW = 3  # the upper tail is this many times as long as the lower
LONG_TAIL = 2.5  # the 99th percentile over the 90th, which logged data does not reach
FLOOR_SHARE = 0.01
MOST_DAMPED = 0.5  # the share of the positive values that the pseudocount may exceed
CENSORING_ODDS = 3
DETECTION_LIMIT = 0.1  # a quantile of the detected values
NEAR_LIMIT = 0.25  # another
RARE_DROPOUTS, BEYOND_CHANCE = 0.1, 0.001  # the fewest expected in a gene, and a binomial tail


@dataclass(frozen=True)
class Transform:
    """``log2(value * factor + offset)`` with one factor for each sample, or nothing.

    Attributes
    ----------
    name, kind, action
        The transform, what the data was taken for, and what is done to it, in words.
    undetected, limit
        The genes in which a missing value, or anything lower, is set to the detection limit.
    dropouts
        The genes in which 0 is a missing value.
    shifts
        What is first subtracted from each sample, so that one limit serves all.
    """

    name: str
    kind: str
    action: str
    offset: float = 0.0
    factors: np.ndarray | None = None
    undetected: np.ndarray | None = None
    limit: float = 0.0
    dropouts: np.ndarray | None = None
    shifts: np.ndarray | None = None

    @property
    def suggested(self) -> str:
        """The transform that "auto" takes for this kind of data."""
        return {COUNTS: "logcpm", ABUNDANCES: "log2"}.get(self.kind, "none")

    def apply(self, block: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """Transform samples x `genes` in place."""
        if self.dropouts is not None:
            np.copyto(block, np.nan, where=(block == 0) & self.dropouts[genes])
        if self.shifts is not None:
            block -= self.shifts[:, None]
        if self.undetected is not None:
            np.fmax(block, self.limit, out=block, where=self.undetected[genes])
        if self.factors is not None:
            block *= self.factors[:, None]
        if self.offset:
            block += self.offset
        return block if self.name == "none" else np.log2(block, out=block)


def choose_transform(name: str, matrix: Matrix, seen: Survey) -> Transform:
    """The transform called `name`, fitted to the data."""
    kind = kind_of(seen)
    if name == "auto" and kind in (COUNTS, ABUNDANCES):
        return _logarithm(kind, matrix, seen)
    if name == "auto" and kind == LOGGED and (filling := _filling(seen)):
        return filling
    if name in ("auto", "none"):
        return Transform("none", kind, "took no logarithm")
    if seen.lowest < 0:
        gene = int(np.nanargmin(seen.gene_low))
        sample = int(np.nanargmin(matrix.block(slice(gene, gene + 1))))
        raise InputError(
            f"transform {name} cannot take negative values, and {matrix.place(sample, gene)} is "
            f"{seen.lowest:g}; if the data is already logged, use transform none"
        )
    if name == "logcpm":
        totals = np.where(seen.sample_total > 0, seen.sample_total, 1)
        return Transform(name, kind, "took log2(counts per million + 1)", 1.0, 1e6 / totals)
    if seen.lowest == 0:
        return Transform(name, kind, "took log2(value + 1)", 1.0)
    return Transform(name, kind, "took log2")


def kind_of(seen: Survey) -> str:
    """What the values are. Only counts are told by their size, so units do not change the rest."""
    positive = np.sort(seen.excerpt[seen.excerpt > 0])
    if seen.lowest < 0 or positive.size == 0:
        return LOGGED
    low, high, top = np.quantile(positive, [0.01, 0.9, 0.99])
    # Estimated counts (RSEM) are whole numbers only for the genes without shared reads.
    whole = np.mean(positive == np.rint(positive))
    skewed = tail_ratio(positive) > STRONG_SKEW
    has_floor = seen.lowest == 0 or (positive == seen.lowest).sum() > 1 + FLOOR_SHARE * len(
        positive
    )
    if whole == 1 and seen.highest <= 2:
        return LOGGED  # genotypes, or calls
    reads = positive[0] < FEW_READS and (seen.lowest <= 1 or not has_floor)
    sparse = whole == 1 and (skewed or np.mean(seen.excerpt == 0) > 0.5)
    if reads and (sparse or (whole > 0.5 and seen.highest > LARGEST_LOG)):
        return COUNTS
    # A few wild cells or samples must not decide, hence quantiles.
    if skewed and top > LONG_TAIL * high:
        return ABUNDANCES
    if any(low < full / 4 and full / 2 < top <= seen.highest <= full for full in (1, 100)):
        return BETA_VALUES
    # Ratios have as short a tail as logged values, but no floor, and are symmetric once logged.
    ratios = skewed and not has_floor and 0.65 < tail_ratio(np.log(positive)) < 2
    return ABUNDANCES if ratios else LOGGED


def tail_ratio(values: np.ndarray) -> float:
    """How much further the 99th percentile lies from the median than the 1st does."""
    ordered = np.sort(values[~np.isnan(values)])
    tail = len(ordered) // 100
    low, middle, high = map(float, ordered[[tail, len(ordered) // 2, -1 - tail]])
    return (high - middle) / max(middle - low, 1e-300) if high > middle else 0.0


def _logarithm(kind: str, matrix: Matrix, seen: Survey) -> Transform:
    """A plain logarithm, unless the values are counts or 0 means too little to detect."""
    name, dropouts, undetected, note = "logcpm", None, None, ""
    zeros = seen.gene_zeros
    if kind == ABUNDANCES:
        name, absent = "log2", zeros + seen.gene_missing
        if not absent.any():
            return Transform(name, kind, "took log2")
        censored, low = _too_low_to_detect(seen, absent, seen.excerpt[seen.excerpt > 0])
        if censored and seen.gene_missing[low].any():
            undetected = low
        if zeros[~low].any():
            dropouts = ~low
            note = f"treated {counted(int(zeros[~low].sum()), 'stray zero')} as missing, "
        zeros = (absent if censored else zeros) * low
        if not zeros.any():
            return Transform(name, kind, f"{note}took log2", dropouts=dropouts)
        note += f"treated {counted(int(zeros.sum()), 'empty or zero value')} as too low to detect, "
    factors = 1e6 / _library_sizes(matrix, seen)
    scaled = seen.excerpt * factors[:, None]
    share = zeros[seen.varies].mean() / len(factors)
    prior = np.quantile(scaled[scaled > 0], min(2 * share, MOST_DAMPED))
    unit = "counts" if kind == COUNTS else "parts"
    action = f"{note}took log2({unit} per million + {prior:,.{2 * (prior < 100)}f})"
    return Transform(name, kind, action, prior, factors, undetected, 0.0, dropouts)


def _filling(seen: Survey) -> Transform | None:
    """For logged values that are missing where they were too low to detect."""
    if not seen.gene_missing.any():
        return None
    censored, low = _too_low_to_detect(seen, seen.gene_missing, seen.excerpt)
    if not censored:
        return None
    strong = seen.excerpt[:, ~low[seen.excerpt_genes]]
    if not strong.size:
        return None
    shifts = np.nan_to_num(sorted_median(strong - known_mean(strong, 0)))
    limit = float(np.nanquantile(seen.excerpt - shifts[:, None], DETECTION_LIMIT))
    filled = counted(int(seen.gene_missing[low].sum()), "missing value")
    action = f"set {filled} of weakly detected genes to the detection limit ({limit:.3g})"
    return Transform("none", LOGGED, action, undetected=low, limit=limit, shifts=shifts)


def _too_low_to_detect(
    seen: Survey, absent: np.ndarray, detected: np.ndarray
) -> tuple[bool, np.ndarray]:
    """Whether weak genes are `absent` far more often than strong ones, and which genes are low.

    A gene is low where it is absent if it is absent more often than chance makes a strong gene so,
    or if weak genes go missing and its own values come near the limit. `detected` are some values.
    """
    from scipy.special import bdtrc

    samples = len(seen.sample_total)
    some = np.flatnonzero(absent < samples)
    order = some[np.argsort(seen.gene_total[some] / (samples - absent[some]), kind="stable")]
    third = -(-len(order) // 3)
    weak, strong = (absent[genes].sum() for genes in (order[:third], order[-third:]))
    cells = third * samples
    censored = weak * (cells - strong) > CENSORING_ODDS * (strong + 3) * (cells - weak)
    # The median, because genes that are abundant in some samples and off in others are strong too.
    rate = min((np.median(absent[order[-third:]]) + RARE_DROPOUTS) / samples, 1)
    low = bdtrc(absent - 1, samples, rate) < BEYOND_CHANCE
    if censored:
        lowest = np.where(seen.gene_low == 0, seen.gene_least_positive, seen.gene_low)
        low |= lowest <= np.nanquantile(detected, NEAR_LIMIT)
    return bool(censored), np.where(absent < samples, low, seen.gene_zeros > 0)


def _library_sizes(matrix: Matrix, seen: Survey) -> np.ndarray:
    """Totals in which no gene counts for much more than a gene of average abundance.

    A few genes hold most of a plain total, and their changes would move all others.
    """
    means = seen.gene_total / np.maximum(len(matrix.samples) - seen.gene_missing, 1)
    weights = 1 / (means + means.mean())

    def sums(genes: slice) -> np.ndarray:
        block = matrix.block(genes)
        known = ~np.isnan(block)
        return np.array(
            [np.where(known, block, 0) @ weights[genes], known @ (means * weights)[genes]]
        )

    found, expected = sum(matrix.map_blocks(sums, len(means)), np.zeros((2, 1)))
    return means.sum() * np.divide(found, expected, out=np.ones_like(found), where=found > 0)
