"""The options that every stability analysis shares, their presets and their checks."""

import numbers
from collections.abc import Collection
from typing import Any, cast

import numpy as np

from gpuclust.data.prepare import SCALES
from gpuclust.errors import InputError
from gpuclust.runtime.execution import Resources
from gpuclust.stability.trees.distances import METRICS
from gpuclust.stability.trees.linkage import LINKAGES


class Options(Resources, total=False):
    """Keywords that every stability analysis takes, besides `Resources`. None means the preset's.

    preset : {"default", "paper"}
        "paper" is Smolkin and Ghosh's recipe: all genes, untransformed and z-scored, Euclidean
        distance and average linkage.
    metric : {"euclidean", "manhattan", "canberra", "maximum", "correlation", "spearman", "cosine"}
    linkage : {"ward", "average", "complete", "single", "weighted", "centroid", "median", "diana"}
    method : "kmeans", "pam", estimator or callable
        Instead of a linkage. An estimator needs ``fit_predict``. A callable is given samples x
        genes and, if it takes a second argument, k, and returns one label for each sample.
    axis : {"samples", "genes"}
        What is clustered. The other axis is resampled.
    scale : {"robust", "genes", "center", "none"}
        "robust" centres genes and samples, and clips each gene at 4 robust standard deviations.
    transform, top_genes, labels, batch, batch_scale, layer, samples_in_rows
        As in `gpuclust.data.prepare.prepare`. The default keeps the 2,000 most variable genes.
    """

    preset: str | None
    metric: str | None
    linkage: str | None
    method: Any
    axis: str | None
    scale: str | None
    transform: str | None
    top_genes: int | str | None
    labels: Any
    batch: Any
    batch_scale: bool | None
    layer: str | None
    samples_in_rows: bool | None


PRESETS: dict[str, dict[str, Any]] = {
    "default": {"transform": "auto", "top_genes": 2000, "scale": "robust", "linkage": "ward"},
    "paper": {"transform": "none", "top_genes": "all", "scale": "genes", "linkage": "average"},
}


def resources_in(options: Options) -> Resources:
    """The `Resources` among `options`, all of which must be known."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    return cast(Resources, {k: v for k, v in options.items() if k in Resources.__annotations__})


def settings_of(options: Options) -> dict[str, Any]:
    """The preset's settings, overridden by what is given."""
    given = {name: value for name, value in options.items() if value is not None}
    preset = given.get("preset", "default")
    check_choice("preset", preset, PRESETS)
    settings = {"preset": preset, "metric": "euclidean", "method": None, "axis": "samples"}
    settings |= {"labels": None, "batch": None, "batch_scale": False, "layer": None}
    settings |= PRESETS[str(preset)]
    if given.get("axis") == "genes":
        settings["scale"] = "genes"  # Genes belong together by their pattern, not its amplitude.
    settings |= {name: given[name] for name in settings if name in given}
    for name, choices in (
        ("metric", METRICS),
        ("linkage", LINKAGES),
        ("axis", ("samples", "genes")),
        ("scale", ("robust", *SCALES)),
    ):
        check_choice(name, settings[name], choices)
    if "method" in given:
        if "linkage" in given:
            raise InputError("give either a linkage or a method, not both")
        settings["linkage"] = None
    return settings


def check_choice(option: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a `value` that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, not {value!r}")


def check_count(option: str, value: Any, least: int = 1) -> int:
    """`value`, if it is a whole number from `least` up."""
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < least:
        raise InputError(f"{option} must be a whole number from {least} up, not {value!r}")
    return int(value)


def check_fraction(fraction: Any) -> None:
    """Refuse what is not a share of a whole."""
    if not isinstance(fraction, int | float | np.number) or not 0 < fraction <= 1:
        raise InputError(f"a fraction must be above 0 and at most 1, not {fraction!r}")
