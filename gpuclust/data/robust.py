"""The default scale, under which no wild value can make a cluster."""

import numpy as np

from gpuclust.data.matrix import BLOCK_CELLS
from gpuclust.runtime.execution import current

CLIP_SDS = 4
MEAN_DEVIATION_TO_SD = (np.pi / 2) ** 0.5


def known_mean(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean of the values that are not missing; 0 if all are."""
    if not np.isnan(mean := values.mean(axis)).any():
        return mean
    missing = np.isnan(values)
    return np.where(missing, 0, values).sum(axis) / np.maximum((~missing).sum(axis), 1)


def scale_robustly(values: np.ndarray) -> str:
    """Put `values` on the robust scale in place, and say what was done."""
    make_robust(values, centre_samples=False)
    return f"Clipped each gene at {CLIP_SDS} robust standard deviations."


def make_robust(values: np.ndarray, *, centre_samples: bool) -> None:
    """Centre each gene and perhaps each sample, then clip each gene. In place."""

    def centre_genes(genes: slice) -> np.ndarray:
        """Gives whether each is off, at its lowest value, in most samples."""
        block = values[:, genes]
        off = 2 * (block == np.fmin.reduce(block)).sum(axis=0) > len(block)
        block -= known_mean(block, 0)
        return off

    def centre(samples: slice) -> None:
        values[samples] -= known_mean(values[samples], 1)[:, None]

    def deviation(genes: slice) -> np.ndarray:
        return known_mean(np.abs(values[:, genes]), 0)

    def clip(genes: slice) -> None:
        np.clip(values[:, genes], -limits[genes], limits[genes], out=values[:, genes])

    run, (samples, genes) = current(), values.shape
    width = max(64, BLOCK_CELLS // samples)
    off = np.concatenate(run.for_slices(centre_genes, genes, width))
    if centre_samples:
        run.for_slices(centre, samples, BLOCK_CELLS // genes)
    limits = CLIP_SDS * MEAN_DEVIATION_TO_SD * np.hstack(run.for_slices(deviation, genes, width))
    # The deviation of a gene that is mostly off says how often it is on, not how high. Limits of
    # their own would leave only the few that chance turned on most often, each as a cluster.
    limits[off] = limits[off].max(initial=0)
    run.for_slices(clip, genes, width)
