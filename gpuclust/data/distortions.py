"""What could distort an analysis. Each check reads the survey and gives sentences for the user."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gpuclust.data.matrix import Matrix
from gpuclust.data.robust import known_mean
from gpuclust.data.survey import Survey
from gpuclust.data.transforms import BETA_VALUES, LARGEST_LOG, Transform, tail_ratio
from gpuclust.phrases import counted, listed
from gpuclust.runtime.execution import current

ENOUGH_GENES = 20  # with fewer, samples resemble or differ from each other by chance
MOST_SAMPLES_COMPARED = 10_000
MOST_REPLICATES, FEWEST_SOURCES = 5, 6
REPLICATE_DISTANCE = 0.5  # of the distance to any other sample
MOST_SAMPLES_IN_SETS = 2000


def find_distortions(matrix: Matrix, seen: Survey, transform: Transform) -> list[str]:
    """Every finding about the data, under the transform that will be applied."""
    findings = mostly_missing(matrix, seen) + unsuitable_transform(seen, transform)
    if transform.name == "logcpm":
        findings += small_libraries(matrix.samples, seen.sample_total)
    if seen.excerpt.shape[1] < ENOUGH_GENES:
        return findings
    logged = transform.apply(seen.excerpt.copy(), seen.excerpt_genes)
    findings += duplicate_samples(matrix.samples, seen, logged) or replicates(
        matrix.samples, logged
    )
    # Not the excerpt, whose genes are chosen by their values.
    varying = np.flatnonzero(seen.varies)
    spaced = varying[np.linspace(0, len(varying) - 1, len(seen.excerpt_genes)).astype(int)]
    findings += fill_in_values(matrix.samples, np.sort(matrix.block(spaced), axis=1))
    other_scale = samples_on_another_scale(matrix.samples, np.sort(logged, axis=1))
    return findings + (other_scale or wild_values(matrix, seen, transform))


def mostly_missing(matrix: Matrix, seen: Survey) -> list[str]:
    """Samples, and a large share of genes, that lack over half of their values."""
    findings = []
    measured = seen.gene_missing < len(matrix.samples)
    sparse = matrix.samples[2 * (seen.sample_missing - (~measured).sum()) > measured.sum()]
    if len(sparse):
        findings.append(
            f"Over half of the values are missing in {counted(len(sparse), 'sample')}: "
            f"{listed(sparse)}. Their results rest on few genes."
        )
    genes = int((2 * seen.gene_missing[measured] > len(matrix.samples)).sum())
    if 10 * genes > measured.sum():
        findings.append(f"Over half of the values are missing in {counted(genes, 'gene')}.")
    return findings


def unsuitable_transform(seen: Survey, transform: Transform) -> list[str]:
    """Skewed data left as it is, or logged data logged again."""
    suggested = transform.suggested
    if transform.name == "none" and suggested != "none":
        return [
            f"No logarithm was taken, although the values look like {transform.kind}, so a few "
            f"high values may dominate. Transform {suggested} would take one."
        ]
    if transform.name != "none" and transform.kind == BETA_VALUES:
        return [f"The values look like {BETA_VALUES}, which need no logarithm."]
    if transform.name != "none" and suggested == "none" and seen.highest <= LARGEST_LOG:
        return [f"The values look logged already (the largest is {seen.highest:.3g})."]
    if seen.lowest < 0 and seen.usual_peak > 10 * LARGEST_LOG and tail_ratio(seen.excerpt) > 3:
        return [
            "The values look like unlogged intensities, but some are negative, so a few high "
            "values may dominate. Consider raising them to a floor and taking logarithms."
        ]
    return []


def small_libraries(samples: pd.Index, totals: np.ndarray) -> list[str]:
    """Samples with a small fraction of the usual number of reads."""
    typical = np.median(totals)
    if not len(small := samples[totals < typical / 10]):
        return []
    return [
        f"Under a tenth of the usual {typical:,.0f} counts are in {counted(len(small), 'sample')}: "
        f"{listed(small)}. They may group together for that reason alone."
    ]


def duplicate_samples(samples: pd.Index, seen: Survey, logged: np.ndarray) -> list[str]:
    """Samples that are the same, or ten times as close as samples usually are to their nearest."""
    telling = np.flatnonzero((np.abs(seen.excerpt) > 0).sum(axis=1) >= ENOUGH_GENES // 2)
    first: dict[tuple[float, int], int] = {}
    same = []
    for at in telling.tolist():
        original = first.setdefault((seen.sample_total[at], hash(seen.excerpt[at].tobytes())), at)
        if original != at:
            same.append((original, at))
    distinct = np.array(list(first.values()), int)
    close = []
    if 3 < len(distinct) <= MOST_SAMPLES_COMPARED:
        some = logged[:, :: max(1, logged.shape[1] // 128)]
        close = distinct[_close_pairs(some[distinct])].tolist()
    return [
        f"Some samples are {how}: "
        + ", ".join(f"{samples[a]!r} and {samples[b]!r}" for a, b in pairs[:5])
        + (f", and {len(pairs) - 5:,} more pairs" if len(pairs) > 5 else "")
        + ". A repeated sample always clusters with its copy."
        for how, pairs in (("identical", same), ("nearly identical", close))
        if pairs
    ]


def _close_pairs(values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    values = np.where(known, values, 0)
    informative = np.count_nonzero(values, axis=1) >= ENOUGH_GENES // 2
    values = (values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    squares = np.einsum("ij,ij->i", values, values)

    def nearest_to(start: int) -> np.ndarray:
        closeness = values[start : start + 128] @ values.T
        closeness -= squares / 2
        np.fill_diagonal(closeness[:, start:], -np.inf)
        return closeness.argmax(axis=1)

    nearest = np.concatenate(list(current().map(nearest_to, range(0, len(values), 128))))
    distance = ((values - values[nearest]) ** 2).sum(axis=1)
    close = np.flatnonzero((distance < np.median(distance) / 100) & informative)
    return np.unique(np.sort(np.stack([close, nearest[close]], axis=1)), axis=0)


def replicates(samples: pd.Index, logged: np.ndarray) -> list[str]:
    """A study in which most samples were measured several times."""
    if len(samples) > MOST_SAMPLES_IN_SETS:
        return []
    values = np.nan_to_num(logged - known_mean(logged, 0))
    values -= values.mean(axis=1, keepdims=True)
    products = values @ values.T
    squares = products.diagonal()
    first = replicate_sets(np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0)))
    sources, sizes = np.unique(first, return_counts=True)
    if len(sources) == len(samples):
        return []
    return [
        f"The {len(samples):,} samples look like replicates of {len(sources):,} independent ones, "
        f"as {listed(samples[first == sources[sizes.argmax()]])} do. Replicates are alike whatever "
        "the biology, so that is no evidence for a cluster or a bicluster."
    ]


def replicate_sets(distances: np.ndarray) -> np.ndarray:
    """For each sample, the first of its replicates, from square Euclidean `distances`.

    Replicates are a few samples that are all far closer to each other than to any other. Chance
    makes some such sets, so most samples must be in one. A few sets are a small study's groups.
    """
    each = np.arange(len(distances))
    if not FEWEST_SOURCES < len(each) <= MOST_SAMPLES_IN_SETS:
        return each
    nearest = np.sort(np.partition(distances, MOST_REPLICATES)[:, : MOST_REPLICATES + 1])
    gap = nearest[:, 1:-1] < REPLICATE_DISTANCE * nearest[:, 2:]
    close = distances <= np.where(gap, nearest[:, 1:-1], 0).max(axis=1, keepdims=True)
    first = close.argmax(axis=1)
    whole = (close == (first[:, None] == first)).all(axis=1)
    first = np.where(np.isin(first, first[~whole]), each, first)
    sizes = np.bincount(first)
    many = 2 * sizes[sizes > 1].sum() > len(each) and np.count_nonzero(sizes) >= FEWEST_SOURCES
    return first if many else each


def fill_in_values(samples: pd.Index, ordered: np.ndarray) -> list[str]:
    """Samples in which one value is far more common than rounding can explain.

    A sample's lowest value does not count: zero counts and detection floors are real.
    """
    genes = ordered.shape[1]
    often = max(8, genes // 33)
    repeated = (ordered[:, often:] == ordered[:, :-often]) & (ordered[:, often:] > ordered[:, :1])
    found = []
    for at in np.flatnonzero(repeated.any(axis=1)):
        row = ordered[at][ordered[at] > ordered[at, 0]]
        starts = np.flatnonzero(np.diff(row, prepend=-np.inf, append=np.inf))
        counts = np.diff(starts)
        if len(counts) >= ENOUGH_GENES and counts.max() > 4 * np.sort(counts)[-2]:
            found.append((counts.max() / genes, at, row[starts[counts.argmax()]]))
    if not found:
        return []
    share, worst, value = max(found)
    return [
        f"One value is repeated through {counted(len(found), 'sample')}: "
        f"{listed(samples[[at for _, at, _ in found]])}. In {samples[worst]!r}, about {share:.0%} "
        f"of the genes are {value:g}. If it is a fill-in for failed measurements, make it missing."
    ]


def samples_on_another_scale(samples: pd.Index, ordered: np.ndarray) -> list[str]:
    """Samples whose level or spread is far from the others', as if processed differently."""
    count = (~np.isnan(ordered)).sum(axis=1)
    usable = np.flatnonzero(count >= ENOUGH_GENES)
    if len(usable) < 3:
        return []
    low, lower, middle, upper, high = (
        ordered[usable, count[usable] * percent // 100] for percent in (10, 25, 50, 75, 90)
    )
    # In sparse counts these percentiles only tell how many reads a sample has.
    if np.median(middle - low) == 0 or np.median(upper - lower) == 0:
        return []
    # A real response stretches a sample's tails, but another scale stretches its middle too.
    stretched = [
        _far_out(np.log(np.maximum(spread, 1e-300)), at_least=np.log(3))
        for spread in (high - low, upper - lower)
    ]
    odd = np.all(stretched, axis=0) | _far_out(middle, at_least=np.median(high - low))
    if not odd.any():
        return []
    worst = np.flatnonzero(odd)[0]
    return [
        f"The scale is unlike the others' in {counted(int(odd.sum()), 'sample')}: "
        f"{listed(samples[usable[odd]])}. Most values of {samples[usable[worst]]!r} lie between "
        f"{low[worst]:.3g} and {high[worst]:.3g}, against the usual {np.median(low):.3g} to "
        f"{np.median(high):.3g}. Check that all were normalised and logged alike."
    ]


def _far_out(values: np.ndarray, at_least: float) -> np.ndarray:
    away = np.abs(values - np.median(values))
    return away > max(at_least, 6 * np.median(away))


def wild_values(matrix: Matrix, seen: Survey, transform: Transform) -> list[str]:
    """A value far beyond an otherwise symmetric range: a code such as -999, or a slip."""
    if transform.name != "none" or transform.suggested != "none":
        return []
    some = seen.excerpt[~np.isnan(seen.excerpt)]
    some = np.sort(some[:: len(some) // 10_000 + 1])
    low, high = some[[len(some) // 20, -1 - len(some) // 20]]
    side = seen.gene_low if low - seen.lowest > seen.highest - high else seen.gene_high
    beyond = np.maximum(low - side, side - high)
    gene = int(np.nanargmax(beyond))
    if high == low or beyond[gene] < 40 * (high - low):
        return []
    sample = int(np.argmax(matrix.block(slice(gene, gene + 1)) == side[gene]))
    return [
        f"The value of {matrix.place(sample, gene)} is {side[gene]:g}, while most lie between "
        f"{low:.3g} and {high:.3g}. If it is a slip or a code for a missing value, correct it."
    ]


def confounded_batches(batches: pd.Series, labels: pd.DataFrame | None) -> list[str]:
    """Batches whose removal takes real differences with it."""
    findings = []
    if len(alone := batches.index[~batches.duplicated(keep=False)]):
        findings.append(
            f"Removing batch effects left only the average profile in samples that have a batch "
            f"to themselves: {listed(alone)}."
        )
    for name, classes in () if labels is None else labels.items():
        within = classes.groupby(batches.to_numpy()).nunique()
        if not classes.equals(batches) and classes.nunique() > 1 and within.max() == 1:
            findings.append(
                f"Each batch holds a single class of {name!r}, so removing batch effects also "
                "removed the differences between those classes."
            )
    return findings
