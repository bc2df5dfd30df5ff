"""Which columns are samples, as far as their values tell.

The whole table is judged, because the first rows of a sorted one make any column look odd.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuclust.errors import InputError
from gpuclust.io.readers.layout.names import CHOOSE, has_kin, several_measures
from gpuclust.phrases import listed

FEWEST_GENES, FEWEST_TO_CORRELATE, MOST_GENES, MOST_COLUMNS = 5, 10, 2000, 15
_AFFIXED = (
    re.compile(r"(?P<sample>[^ _.:(-]*+.*?)([ _.:(-]+(?P<affix>\D+))?"),
    re.compile(r"((?P<affix>\D+?)[ _.:-]+)?(?P<sample>.+)"),
)


class _Kind(NamedTuple):
    """Whether columns hold whole numbers, their share below zero, and their quartiles as log10."""

    whole: bool
    negative: float
    sizes: np.ndarray

    def differs(self, other: _Kind, powers_of_ten: int) -> bool:
        low, high = sorted([self.negative, other.negative])
        scale = low == 0 and np.abs(self.sizes - other.sizes).min() > powers_of_ten
        return bool(scale or self.whole != other.whole or (low == 0 and high > 0.2))


def unlike_samples(values: np.ndarray, names: list[str], doubts: Mapping[str, bool]) -> list[int]:
    """The columns of genes x columns that are unlike the samples in both name and values.

    A column that stands between samples, or is numbered like another, is a sample unless there are
    `doubts` about its name. So is one that rises and falls with the others, on whatever scale.
    """
    suspects = [at for at, name in enumerate(names) if doubts.get(name)]
    if len(values) < FEWEST_GENES or len(names) - len(suspects) < 2 or len(names) < 3:
        return suspects
    values = values[:: -(-len(values) // MOST_GENES)]
    kin, rest = has_kin(names), sorted(set(range(len(names))) - set(suspects))
    sure = [at for at in rest if names[at] not in doubts]
    sure = sure if len(sure) > 1 else rest
    core = _some(values, [at for at in sure if kin[at]] or sure)
    if (usual := _kind(core)) is None:
        return suspects
    ranks = _ranks(core)
    level = ranks.sum(axis=1)
    agreement = np.median([_correlation(own, level - own) for own in ranks.T])
    agreement *= len(values) >= FEWEST_TO_CORRELATE

    def is_unlike(at: int) -> bool:
        column, trusted = values[:, at], names[at] not in doubts
        if (kind := _kind(column[:, None])) is None or (trusted and kin[at]):
            return at in suspects
        own = _ranks(column[:, None])[:, 0]
        follows = agreement > 0.5 and _correlation(own, level) > agreement / 2
        if at in suspects:
            return not follows or kind.differs(usual, 1) or _is_bounded(column, values[:, rest])
        failed = kind.whole == usual.whole and 2 * np.count_nonzero(column) < len(values)
        excess = kind.sizes - usual.sizes
        if trusted and (follows or failed):
            return _is_total(at, values, names)
        if usual.negative > 0.2:  # a strong response may be all of one sign, and a weak one tiny
            return bool(kind.whole != usual.whole or excess.min() > 1.5)
        apart = agreement > 0.5 and not follows and np.abs(excess).max() > np.log10(3)
        return kind.differs(usual, 1) or bool(apart)

    unlike = {at for at, name in enumerate(names) if name in doubts and is_unlike(at)}
    for inwards in (range(len(names)), reversed(range(len(names)))):
        unlike.update(takewhile(is_unlike, (at for at in inwards if names[at] not in doubts)))
    kept = [at for at in range(len(names)) if at not in unlike]
    if not any(kin) and len(unlike.intersection(sure)) >= len(kept):
        raise InputError(
            f"the columns {listed(names, 12)} are too unlike in their names and values to be "
            f"samples; give a table with a column for each sample, or {CHOOSE}"
        )
    _refuse_two_measures(values, {names[at]: at for at in kept})
    return sorted(unlike)


def _is_bounded(column: np.ndarray, samples: np.ndarray) -> bool:
    """A sample is now the highest and now the lowest, as no mean, sum or maximum is."""
    beyond = column > np.fmax.reduce(samples, 1), column < np.fmin.reduce(samples, 1)
    return bool(min(map(np.mean, beyond)) < 0.05 / samples.shape[1])


def _is_total(at: int, values: np.ndarray, names: Sequence[str]) -> bool:
    """Whether it is the sum or mean of the others, or of those named after it, as WT_1 after WT."""
    others = [other for other in range(len(names)) if other != at]
    parts = [other for other in others if names[other].startswith(names[at])] or others
    total = values[:, parts].sum(axis=1)
    fits = (np.isclose(values[:, at], total / n, rtol=2e-3)[total != 0] for n in (1, len(parts)))
    return len(parts) > 1 and any(fit.sum() > 0.8 * fit.size for fit in fits)


def _refuse_two_measures(values: np.ndarray, columns: dict[str, int]) -> None:
    """S1_a and S1_b may be two samples, unless each b is a rescaled a or another kind of number."""
    for shape in _AFFIXED:
        families: dict[str, dict[str, int]] = defaultdict(dict)
        for name, at in columns.items():
            if (found := shape.fullmatch(name)) and not found["sample"].isdecimal():
                families[found["affix"]][found["sample"]] = at
        first, *others = sorted(families.values(), key=len, reverse=True) or [{}]
        for other in others:
            if len(other) < 2 or other.keys() != first.keys():
                continue
            a, b = (_some(values, [family[s] for s in first]) for family in (first, other))
            one, two, ranks = _kind(a), _kind(b), _ranks(a).T
            rescaled = min(map(_correlation, ranks, _ranks(b).T)) > 0.9995
            rescaled &= len(values) >= 50 and _correlation(ranks[0], ranks[1]) < 0.999
            if rescaled or (one and two and one.differs(two, 2)):
                pair = first[min(first)], other[min(first)]
                raise InputError(several_measures([n for n, at in columns.items() if at in pair]))


def _ranks(block: np.ndarray) -> np.ndarray:
    return pd.DataFrame(block).rank(pct=True).fillna(0.5).to_numpy()


def _some(values: np.ndarray, columns: list[int]) -> np.ndarray:
    return values[:, columns[:: -(-len(columns) // MOST_COLUMNS)]]


def _kind(block: np.ndarray) -> _Kind | None:
    """What most columns of `block` are like, or None if they hold only zeros and gaps."""
    columns = [column[np.abs(column) > 0] for column in block.T]
    if not (columns := [column for column in columns if column.size]):
        return None
    quartiles = [np.quantile(np.log10(np.abs(column)), [0.25, 0.5, 0.75]) for column in columns]
    return _Kind(
        2 * sum(bool((column % 1 == 0).all()) for column in columns) > len(columns),
        float(np.mean([(column < 0).mean() for column in columns])),
        np.median(quartiles, axis=0),
    )


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12))
