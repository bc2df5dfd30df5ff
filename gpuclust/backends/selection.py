"""Choosing a backend: cheaply at import, from the driver alone, and for good on first use."""

from __future__ import annotations

import ctypes
import os
import re
import sys
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

from gpuclust.errors import BackendError

if TYPE_CHECKING:
    from gpuclust.backends.seam import Backend

VARIABLE = "GPUCLUST_BACKEND"
DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_NO_DEVICE, _STUB_LIBRARY = 100, 34
_CAPABILITY_ATTRIBUTES = 75, 76
_OLDEST_CARD = {12: (5, 0), 13: (7, 5)}
"""The lowest compute capability for which each version of CUDA compiles."""
# cuBLAS says that it is not initialised when it finds no room for its own workspace.
_FULL = "out of memory|OutOfMemory|ALLOC_FAILED|CUBLAS_STATUS_NOT_INITIALIZED|DevicesUnavailable"


class Choice(NamedTuple):
    """What to load on first use. `wanted` is the setting of the environment variable."""

    name: str
    wanted: str
    reason: str


class UnusableGPUWarning(RuntimeWarning):
    """The machine has a GPU, but the work runs on the CPU."""


def choose() -> Choice:
    """Decide without importing CuPy or starting CUDA, which is slow and breaks a later fork."""
    wanted = os.environ.get(VARIABLE, "").strip().lower() or "auto"
    if wanted == "numpy":
        return Choice("numpy", wanted, f"{VARIABLE} is numpy")
    if wanted == "auto" and _driver() is None:
        return Choice("numpy", wanted, "no NVIDIA driver was found")
    return Choice("cupy", wanted, f"{VARIABLE} is cupy" if wanted == "cupy" else "a GPU was found")


def load(choice: Choice) -> tuple[Backend, str]:
    """The backend and the reason for it. A GPU that does not work is never passed over silently."""
    if choice.wanted not in ("auto", "cupy", "numpy"):
        raise BackendError(f"{VARIABLE} must be auto, cupy or numpy, not {choice.wanted!r}")
    reason = choice.reason
    if choice.name == "cupy":
        driver = _driver()
        if driver is None:
            reason = "no NVIDIA driver was found"
        elif driver.cuInit(0) in (_NO_DEVICE, _STUB_LIBRARY):
            reason = "the NVIDIA driver sees no GPU"
        else:
            try:
                return _load_cupy(), reason
            except Exception as error:  # CuPy fails in many ways.
                reason = _why_unusable(error, driver)
                if choice.wanted == "auto":
                    warnings.warn(f"Using the CPU: {reason}", UnusableGPUWarning, stacklevel=2)
        if choice.wanted == "cupy":
            raise BackendError(f"{VARIABLE} is cupy, but {reason}")
    from gpuclust.backends.numpy_backend import NumpyBackend

    return NumpyBackend(), reason


def _driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(DRIVER)
    except OSError:
        return None


def _load_cupy() -> Backend:
    import cupy

    from gpuclust.backends.cupy_backend import CupyBackend

    backend = CupyBackend(cupy)
    backend.probe()
    return backend


def _why_unusable(error: Exception, driver: ctypes.CDLL) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
        cause = "CuPy is not installed"
    else:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    return f"the GPU cannot be used ({cause}). {_remedy(cause, driver)} set {VARIABLE}=numpy."


def _remedy(cause: str, driver: ctypes.CDLL) -> str:
    if re.search(_FULL, cause):
        return (
            "It is full or in use: stop what nvidia-smi lists, choose another with "
            "CUDA_VISIBLE_DEVICES, or"
        )
    cuda = _ask(driver.cuDriverGetVersion) // 1000
    first = _ask(driver.cuDeviceGet, 0)
    card = tuple(_ask(driver.cuDeviceGetAttribute, part, first) for part in _CAPABILITY_ATTRIBUTES)
    if not cuda or not card[0]:
        return "The NVIDIA driver does not answer: see what nvidia-smi says, or"
    if card < _OLDEST_CARD[12]:
        return f"Its compute capability, {card[0]}.{card[1]}, is too low for CUDA 12, so"
    if cuda < 12:
        return f"To use it, update the NVIDIA driver from CUDA {cuda} to 12 or later; or"
    build = 13 if cuda >= 13 and card >= _OLDEST_CARD[13] else 12
    return f'To use it, remove any other CuPy and run pip install "cupy-cuda{build}x[ctk]"; or'


def _ask(function: Any, *arguments: int) -> int:
    """The number that one of the driver's functions gives, or 0 if it fails."""
    answer = ctypes.c_int()
    function(ctypes.pointer(answer), *arguments)
    return answer.value
