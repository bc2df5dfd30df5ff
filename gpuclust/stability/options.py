"""The options that every stability analysis shares, and the presets that fill them in."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from gpuclust.data.prepare import DataOptions, Scale, TopGenes
from gpuclust.data.transforms import TransformName
from gpuclust.errors import InputError
from gpuclust.options import Preset, Whole, with_preset
from gpuclust.stability.trees.distances import Metric
from gpuclust.stability.trees.linkage import Linkage

Axis = Literal["samples", "genes"]
MostClusters = Annotated[int, Whole(2)]


class Options(DataOptions, total=False):
    """Keywords that `cluster_stability` documents. None means the preset's value."""

    preset: Preset | None
    metric: Metric | None
    linkage: Linkage | None
    method: Any
    axis: Axis | None
    scale: Scale | None
    batch_scale: bool | None


@dataclass(frozen=True)
class Settings:
    """What a run uses. It has a `linkage` or a `method`."""

    preset: Preset
    metric: Metric
    method: Any
    axis: Axis
    batch_scale: bool
    layer: str | None
    transform: TransformName
    top_genes: TopGenes
    scale: Scale
    linkage: Linkage | None


_BOTH: dict[str, Any] = {
    "metric": "euclidean",
    "method": None,
    "axis": "samples",
    "batch_scale": False,
    "layer": None,
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": _BOTH
    | {"transform": "auto", "top_genes": 2000, "scale": "robust", "linkage": "ward"},
    "paper": _BOTH
    | {"transform": "none", "top_genes": "all", "scale": "genes", "linkage": "average"},
}


def settings_of(options: Options) -> Settings:
    """The preset's settings, overridden by what is given."""
    settings = with_preset(PRESETS, options)
    if settings["axis"] == "genes" and options.get("scale") is None:
        settings["scale"] = "genes"  # Genes belong together by their pattern, not its amplitude.
    if settings["method"] is not None:
        if options.get("linkage") is not None:
            raise InputError("give either a linkage or a method, not both")
        settings["linkage"] = None
    return Settings(**settings)
