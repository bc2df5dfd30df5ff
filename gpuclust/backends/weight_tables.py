"""The integer weights of an edge and a non-edge, for each class of gene and of condition."""

import numpy as np

from gpuclust.backends.seam import MAX_WEIGHT, UNIT


def fixed_point(edge: np.ndarray, non_edge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round weights to integers that are positive for an edge and negative for a non-edge."""
    return (
        np.clip(np.rint(UNIT * edge), 1, MAX_WEIGHT).astype(np.int16),
        np.clip(np.rint(UNIT * non_edge), -MAX_WEIGHT, -1).astype(np.int16),
    )


def binomial_table(density: float) -> tuple[np.ndarray, np.ndarray]:
    """The simple model's weights, as a table of one class."""
    p = np.full((1, 1), density)
    with np.errstate(divide="ignore"):
        return fixed_point(-1 - np.log2(p), -1 - np.log2(1 - p))


def likelihood_table(chance: np.ndarray, p_c: float) -> tuple[np.ndarray, np.ndarray]:
    """The refined model's weights for each pair of classes."""
    with np.errstate(divide="ignore"):
        return fixed_point(np.log(p_c / chance), np.log((1 - p_c) / (1 - chance)))
