"""The seed of a run, and the random streams that come from it."""

from typing import Annotated

import numpy as np

from gpuclust.options import Whole, check

Rng = int | np.random.Generator | None


def resolve_rng(rng: Rng) -> int:
    """The seed that repeats a run: `rng` itself, a draw from a Generator, or fresh for None."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**32))
    return check("the seed", rng, Annotated[int, Whole(0)])


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A stream of its own for each step, so that skipping one does not change the others."""
    return np.random.default_rng([seed, *purpose.encode()])
