"""Means of scores over gene subsets, with 95% Monte Carlo intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Z_95 = 1.959964
# Subsets of one draw share a shuffle. A few draws cannot measure what that costs, so the variance
# is never taken to be less than this many times that of independent subsets.
LEAST_DESIGN_EFFECT = 1.25


class Tally:
    """Running sums of scores between 0 and 1. Its size does not grow with the subsets."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.total: Any = 0.0
        self.squares: Any = 0.0
        self.draw_squares: Any = 0.0

    def add(self, scores: np.ndarray) -> None:
        """Count one draw, whose subsets run along the first axis."""
        total = scores.sum(axis=0, dtype=float)
        self.sizes.append(len(scores))
        self.total += total
        self.squares += total if scores.dtype == bool else np.square(scores).sum(axis=0)
        self.draw_squares += np.square(total) / len(scores)

    def estimate(self) -> np.ndarray:
        """The mean and the two ends of its Wilson interval, stacked.

        The interval uses the number of independent yes-or-no trials that would be as precise.
        """
        subsets, draws = sum(self.sizes), len(self.sizes)
        mean = np.clip(self.total / subsets, 0, 1)
        binomial = mean * (1 - mean)
        # A steady score may yet have rare large misses, so its variance gets a few imagined ones.
        variance = np.minimum(binomial, self.squares / subsets - mean**2 + binomial * 4 / subsets)
        between_draws = (self.draw_squares - subsets * mean**2) / max(draws - 1, 1)
        variance = np.maximum(LEAST_DESIGN_EFFECT * variance, between_draws)
        varies = binomial > 1e-12
        inflation = np.where(varies, variance / np.where(varies, binomial, 1), LEAST_DESIGN_EFFECT)
        weight = Z_95**2 * inflation / subsets
        centre = (mean + weight / 2) / (1 + weight)
        half = np.sqrt(weight * binomial + weight**2 / 4) / (1 + weight)
        return np.stack([mean, np.clip(centre - half, 0, mean), np.clip(centre + half, mean, 1)])


def interval_columns(names: Sequence[str], estimates: Sequence[np.ndarray]) -> dict[str, Any]:
    """Table columns for scores and then their intervals, each from a `Tally.estimate`."""
    scores = dict(zip(names, estimates, strict=True))
    columns = {name: score[0].ravel() for name, score in scores.items()}
    for name, score in scores.items():
        columns |= {f"{name}_low": score[1].ravel(), f"{name}_high": score[2].ravel()}
    return columns
