"""The reference with no clusters: random rotations of the samples.

Rotating centred samples among themselves keeps every gene's variance and every covariance between
genes exactly, and leaves one Gaussian-shaped cloud. Euclidean distances depend only on the samples'
Gram matrix, so a rotation is its eigenvalues on random axes, whatever the number of genes.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from gpuclust.runtime.compiled import compiled
from gpuclust.runtime.execution import current
from gpuclust.stability.trees.linkage import build_tree, cut_trees
from gpuclust.stability.trees.methods import gram_matrix
from gpuclust.stability.trees.partitions import silhouettes

REFERENCES = 99


def spectrum_of(gram: np.ndarray) -> np.ndarray:
    """The eigenvalues, ascending, without the zero that centring leaves. Scale is immaterial."""
    values = np.linalg.eigvalsh(gram)
    values = np.delete(values, np.abs(values).argmin())
    return (values / (values[-1] or 1)).astype(np.float32)


def random_axes(rng: np.random.Generator, count: int, samples: int) -> np.ndarray:
    """`count` uniformly random orthonormal bases of the centred space."""
    normal = rng.standard_normal((count, samples, samples), np.float32)
    normal[:, :, 0] = 1
    return np.ascontiguousarray(np.linalg.qr(normal)[0][:, :, 1:])


def uses_per_basis(samples: int) -> int:
    """A basis is dear, and shuffling the eigenvalues over its axes gives another rotation. It is
    used this often, which is rare enough for the leading axes to differ from use to use."""
    return max(uses for uses in (1, 3, 9, 11, 33) if uses == 1 or 10 * uses <= samples)


def p_value(observed: np.ndarray | float, references: np.ndarray) -> np.ndarray:
    """The share of the references, and of the data itself, that reach what was `observed`."""
    # The margin keeps float32 rounding from deciding a tie.
    return (1 + (references >= observed - 1e-5).sum(axis=0)) / (1 + len(references))


def evidence_for_k(distances: np.ndarray, max_k: int, rng: np.random.Generator) -> pd.DataFrame:
    """Ward's clusters for k = 2 to `max_k`, beside those of the rotations.

    The silhouette says best which k fits. The p-value is of the variance that the clusters explain,
    whose tail is far shorter. It allows for having looked at every k, by comparing that k's
    standardised excess with each rotation's largest.
    """
    ks = range(2, max_k + 1)
    fits = [ward_fit(squareform(distances, checks=False), ks)]
    rotate = partial(_rotated_fit, spectrum_of(gram_matrix(distances)), ks)
    for done, fit in enumerate(current().map(rotate, _rotations(rng, len(distances))), 1):
        fits.append(fit)
        current().report("Comparing with data that has no clusters", done, REFERENCES)
    widths, explained = np.stack(fits, axis=1)
    excess = (explained - explained.mean(axis=0)) / np.maximum(explained.std(axis=0), 1e-5)
    low, high = np.quantile(widths[1:], [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {
            "k": ks,
            "silhouette": widths[0],
            "reference": widths[1:].mean(axis=0),
            "reference_low": low,
            "reference_high": high,
            "explained": explained[0],
            "reference_explained": explained[1:].mean(axis=0),
            "p_value": p_value(excess[0], excess[1:].max(axis=1, keepdims=True)),
        }
    )


def _rotations(rng: np.random.Generator, samples: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    uses = uses_per_basis(samples)
    for _ in range(REFERENCES // uses):
        axes = random_axes(rng, 1, samples)[0]
        for _ in range(uses):
            yield axes, rng.permutation(samples - 1)


def _rotated_fit(
    spectrum: np.ndarray, ks: range, rotation: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    axes, order = rotation
    # Lifting every eigenvalue to 0 or more allows a symmetric product, which is half the work.
    points = axes * np.sqrt(spectrum[order] - spectrum.min())
    gram, condensed = points @ points.T, np.empty(len(axes) * (len(axes) - 1) // 2)
    _fill_distances(gram, gram.diagonal() + spectrum.min(), condensed)
    return ward_fit(condensed, ks)


@compiled
def _fill_distances(gram: np.ndarray, norms: np.ndarray, condensed: np.ndarray) -> None:
    pair = 0
    for sample in range(len(gram)):
        products, others, row = gram[sample, sample + 1 :], norms[sample + 1 :], condensed[pair:]
        for other in range(len(others)):
            squared = norms[sample] + others[other] - products[other] - products[other]
            row[other] = np.sqrt(squared) if squared > 0 else 0
        pair += len(others)


def ward_fit(condensed: np.ndarray, ks: range) -> np.ndarray:
    """The mean silhouette and the share of the variance explained, at each k."""
    tree = build_tree("ward", condensed.copy())
    widths = silhouettes(condensed, cut_trees(tree[None], ks)[0]).mean(axis=1)
    explained = np.cumsum(tree[::-1, 2] ** 2)
    return np.array([widths, explained[: len(ks)] / (explained[-1] or 1)])
