"""The names under which results and their parts are stored. A name never changes."""

from importlib import import_module
from typing import Any

_CLASSES = {
    "stability": "gpuclust.stability.results:StabilityResult",
    "k estimate": "gpuclust.stability.results:KEstimate",
    "consensus": "gpuclust.stability.measures.results:ConsensusResult",
    "bootstrap": "gpuclust.stability.measures.results:BootstrapResult",
    "noise": "gpuclust.stability.measures.results:NoiseResult",
    "biclusters": "gpuclust.biclustering.result:BiclusterResult",
    "excerpt": "gpuclust.biclustering.result:Excerpt",
    "enrichment": "gpuclust.biclustering.attachments:Enrichment",
    "annotation": "gpuclust.biclustering.attachments:Annotation",
    "control": "gpuclust.biclustering.attachments:RandomGraphControl",
    "run": "gpuclust.result:RunInfo",
}
"""Where each kind's class is now. Only the one that is needed is imported."""
_FORMAT_1 = {
    "gpuclust.stability.results.StabilityResult": "stability",
    "gpuclust.stability.results.KEstimate": "k estimate",
    "gpuclust.stability.results.ConsensusResult": "consensus",
    "gpuclust.stability.results.BootstrapResult": "bootstrap",
    "gpuclust.stability.results.NoiseResult": "noise",
    "gpuclust.biclustering.result.BiclusterResult": "biclusters",
    "gpuclust.biclustering.result.Excerpt": "excerpt",
    "gpuclust.evaluation.enrichment.Enrichment": "enrichment",
    "gpuclust.evaluation.annotation.Annotation": "annotation",
    "gpuclust.biclustering.control.RandomGraphControl": "control",
    "gpuclust.result.RunInfo": "run",
}
"""Format 1 differs from format 2 only in these names."""


def class_name(value: Any) -> str:
    """The stored name of the class of `value`."""
    path = f"{type(value).__module__}:{type(value).__qualname__}"
    for name, known in _CLASSES.items():
        if known == path:
            return name
    raise TypeError(f"a {type(value).__name__} cannot be saved: it is not a part of any result")


def find_class(name: str) -> Any:
    """The class that is stored as `name`."""
    path = _CLASSES.get(_FORMAT_1.get(name, name))
    if path is None:
        raise ValueError(f"{name} is not a part of any result")
    module, attribute = path.split(":")
    return getattr(import_module(module), attribute)
