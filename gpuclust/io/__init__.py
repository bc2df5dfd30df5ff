"""Files in and out. The readers load on first use, because pandas is slow to import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuclust.io.readers.label_files import read_labels
    from gpuclust.io.readers.matrices import Source, read_matrix, read_source

__all__ = ["Source", "read_labels", "read_matrix", "read_source"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "label_files" if name == "read_labels" else "matrices"
    return getattr(import_module(f"{__name__}.readers.{module}"), name)
