"""Bringing distance matrices from the GPU to the threads that cluster them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpuclust.backends.seam import Array

WORTH_PINNING = 10**6
"""Locking memory takes longer than it saves on arrays of fewer bytes."""


class Reader:
    """Lends each copy a stream and a pinned buffer, of which there are as many as were ever in use.

    Copies then overlap with kernels, and only what is being clustered takes locked memory.
    """

    def __init__(self, cupy: Any) -> None:
        self._cuda, self._device = cupy.cuda, cupy.cuda.Device().id
        self._idle: list[tuple[Any, np.ndarray]] = []

    @contextmanager
    def __call__(self, array: Array) -> Iterator[np.ndarray]:
        with self._cuda.Device(self._device):
            try:
                stream, buffer = self._idle.pop()
            except IndexError:
                stream, buffer = self._cuda.Stream(non_blocking=True), np.empty(0)
            if len(buffer) < array.size:
                buffer = self._buffer(array.size)
            copy = array.get(stream, out=buffer[: array.size].reshape(array.shape))
        yield copy
        self._idle.append((stream, buffer))

    def _buffer(self, length: int) -> np.ndarray:
        """Not from CuPy's pool, which rounds up to a power of two and never gives memory back."""
        if 8 * length >= WORTH_PINNING:
            try:
                memory = self._cuda.PinnedMemory(8 * length)
                return np.frombuffer(self._cuda.PinnedMemoryPointer(memory, 0), np.float64, length)
            except self._cuda.runtime.CUDARuntimeError:
                pass  # The system will lock no more, and ordinary memory is only slower.
        return np.empty(length)
