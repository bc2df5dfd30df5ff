"""Bringing distance matrices from the GPU to the threads that cluster them."""

import threading
from typing import Any

import numpy as np

from gpuclust.backends.seam import Array

WORTH_PINNING = 10**6
"""Locking memory takes longer than it saves on arrays of fewer bytes."""


class Reader:
    """Copies through a stream and a pinned buffer of each calling thread's own.

    Copies then overlap with kernels, and only what is being clustered takes locked memory.
    """

    def __init__(self, cupy: Any) -> None:
        self._cuda, self._device = cupy.cuda, cupy.cuda.Device().id
        self._own = threading.local()

    def __call__(self, array: Array) -> np.ndarray:
        own = self._own
        with self._cuda.Device(self._device):
            if not hasattr(own, "stream"):
                own.stream, own.buffer = self._cuda.Stream(non_blocking=True), np.empty(0)
            if len(own.buffer) < array.size:
                own.buffer = self._buffer(array.size)
            return array.get(own.stream, out=own.buffer[: array.size].reshape(array.shape))

    def _buffer(self, length: int) -> np.ndarray:
        """Not from CuPy's pool, which rounds up to a power of two and never gives memory back."""
        if 8 * length >= WORTH_PINNING:
            try:
                memory = self._cuda.PinnedMemory(8 * length)
                return np.frombuffer(self._cuda.PinnedMemoryPointer(memory, 0), np.float64, length)
            except self._cuda.runtime.CUDARuntimeError:
                pass  # The system will lock no more, and ordinary memory is only slower.
        return np.empty(length)
