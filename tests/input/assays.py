"""One truth, in log2 units and samples x genes, as assays with technical effects report it."""

import numpy as np

SAMPLES, GENES = 40, 1500


def truth(rng, samples=SAMPLES, genes=GENES):
    """Independent genes, each with a level of its own."""
    return rng.normal(0, 2.2, genes) + rng.normal(0, 0.45, (samples, genes))


def raised(logs, samples, genes, by=2.5):
    """The first `samples` rise in the first `genes`, which are made well measured."""
    logs[:, :genes] += np.linspace(0, 2, genes) - logs[:, :genes].mean(axis=0)
    logs[:samples, :genes] += by
    return logs


def each_sample(rng, logs, low, high):
    return np.geomspace(low, high, len(logs))[rng.permutation(len(logs)), None]


def reads(rng, logs, depth=40):
    return rng.poisson(depth * each_sample(rng, logs, 0.4, 2.5) * 2**logs).astype(float)


def few_reads(rng, logs):
    return reads(rng, logs, depth=1.5)


def fractional_reads(rng, logs):
    return reads(rng, logs, depth=10) * rng.uniform(0.9, 1.1, logs.shape)


def spectra(rng, logs):
    loaded = 2 ** (logs + 22) * each_sample(rng, logs, 0.6, 1.6)
    return np.where(loaded * rng.lognormal(0, 0.3, logs.shape) > 1e6, loaded.round(), 0)


def arrays_with_background(rng, logs):
    return 200 * 2**logs + each_sample(rng, logs, 40, 160)


def floored_arrays(rng, logs):
    return np.maximum(20, 60 * 2**logs * each_sample(rng, logs, 0.7, 1.4))


def stretched_logs(rng, logs):
    return (logs + 9) * each_sample(rng, logs, 0.6, 1.7)


def beta_values(rng, logs):
    return 1 / (1 + np.exp(-logs * each_sample(rng, logs, 0.85, 1.2)))


ASSAYS = (
    *(reads, few_reads, fractional_reads, spectra),
    *(arrays_with_background, floored_arrays, stretched_logs, beta_values),
)
