"""Numba compilation for the few loops that arrays cannot express."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from gpuclust.runtime.execution import current

Function = TypeVar("Function", bound=Callable[..., Any])
STEP = "Compiling for this machine (first run only)"
whole = cast(Callable[[Any], int], np.int64)
"""Gives an integer the one type of a variable. Numba compiles again for each literal or width."""


def compiled(function: Function) -> Function:
    """Compile `function` on first use, without the GIL, and keep the code for later runs."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy")
    # If neither the package folder nor the user's cache is writable, every process compiles.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile a small helper into the compiled functions that call it."""
    return cast(Function, numba.njit(function, inline="always", error_model="numpy"))


class _Announcer(event.Listener):
    """Reports compilation as progress, so that a slow first run does not look like a hang."""

    def on_start(self, compilation: Any) -> None:
        self._report(compilation, 0)

    def on_end(self, compilation: Any) -> None:
        self._report(compilation, 1)

    @staticmethod
    def _report(compilation: Any, done: int) -> None:
        module = getattr(compilation.data["dispatcher"].py_func, "__module__", None) or ""
        if module.startswith("gpuclust.") and (progress := current().progress):
            progress(STEP, done, 1)


event.register("numba:compile", _Announcer())
