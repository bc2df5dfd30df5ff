"""The `cupy` namespace, on an emulated device. A name that CuPy lacks is an AttributeError."""

import threading
from functools import partial
from types import ModuleType, SimpleNamespace

import cupy
import numpy as np

from tests.emulator.arrays import (
    Device,
    DeviceArray,
    call_ufunc_method,
    counterpart,
    poisoned,
    unwrap,
)
from tests.emulator.launch import RawKernel

# Few multiprocessors keep a grid that is sized by them small.
ATTRIBUTES = {
    "MultiProcessorCount": 2,
    "MaxThreadsPerMultiProcessor": 1024,
    "MaxThreadsPerBlock": 1024,
    "MaxSharedMemoryPerBlock": 48 * 1024,
    "WarpSize": 32,
}


class _Mirror:
    """NumPy's functions, for the names that CuPy has too."""

    def __init__(self, device, host, real):
        self.device, self._host, self._real = device, host, real

    def __getattr__(self, name):
        attribute, real = counterpart(self._host, self._real, name)
        if isinstance(attribute, ModuleType):
            return _Mirror(self.device, attribute, real)
        if attribute is real or not callable(attribute):
            return real
        function = partial(self.device.call, attribute, real)
        if isinstance(real, cupy.ufunc):
            for method in ("outer", "reduce", "accumulate", "reduceat", "at"):
                setattr(
                    function, method, partial(call_ufunc_method, self.device, attribute, method)
                )
        return function


def _like(real, **members):
    """A stand-in for part of `real`, whose names are checked against it."""
    for name in members:
        getattr(real, name)
    return SimpleNamespace(**members)


class _Selectable:
    """Something that a `with` block makes the thread's current one."""

    def __init__(self, device, kind, value):
        self._device, self._kind, self._value = device, kind, value
        self._outer = threading.local()

    def __enter__(self):
        current = self._device.current
        vars(self._outer).setdefault("stack", []).append(getattr(current, self._kind))
        setattr(current, self._kind, self._value)
        return self

    def __exit__(self, *_):
        setattr(self._device.current, self._kind, self._outer.stack.pop())

    def synchronize(self):
        """Emulated work is always finished."""


class _CudaDevice(_Selectable):
    compute_capability = "90"
    attributes = ATTRIBUTES

    def __init__(self, device, number=None):
        self.id = device.current.card if number is None else number
        super().__init__(device, "card", self.id)

    @property
    def mem_info(self):
        return self._device.capacity - self._device.used, self._device.capacity


class _Stream(_Selectable):
    def __init__(self, device, null=False, non_blocking=False):
        self.is_non_blocking = non_blocking
        super().__init__(device, "stream", None if null else self)


class EmulatedCupy(_Mirror):
    """Takes the place of the `cupy` module, with `capacity` bytes of device memory.

    The host lets `lockable` bytes be pinned.
    """

    __name__ = "cupy"
    __version__ = cupy.__version__
    ndarray = DeviceArray

    def __init__(self, capacity=2**30, seed=0, lockable=float("inf")):
        device = Device(capacity, seed, lockable)
        super().__init__(device, np, cupy)
        self.RawKernel = partial(RawKernel, device)
        self.cuda = _like(
            cupy.cuda,
            Device=partial(_CudaDevice, device),
            Stream=partial(_Stream, device),
            get_current_stream=lambda: device.current.stream or _Stream(device, null=True),
            alloc_pinned_memory=device.pin_from_pool,
            PinnedMemory=device.pin,
            PinnedMemoryPointer=lambda memory, offset: memory[offset:].data,
            memory=_like(cupy.cuda.memory, OutOfMemoryError=cupy.cuda.memory.OutOfMemoryError),
            runtime=_like(
                cupy.cuda.runtime,
                CUDARuntimeError=cupy.cuda.runtime.CUDARuntimeError,
                getDeviceCount=lambda: 2,
                getDeviceProperties=lambda _: {"name": b"Emulator", "totalGlobalMem": capacity},
            ),
        )

    def get_default_memory_pool(self):
        return _like(
            cupy.cuda.MemoryPool,
            used_bytes=lambda: self.device.used,
            total_bytes=lambda: self.device.peak,
            free_bytes=lambda: 0,
            free_all_blocks=lambda: setattr(self.device, "peak", self.device.used),
            get_limit=lambda: 0,
        )

    def array(self, obj, dtype=None, copy=True, order="K"):
        if isinstance(obj, DeviceArray) and not copy:
            return self.device.adopt(np.asarray(unwrap(obj), dtype, order))
        values = np.array(unwrap(obj, host_allowed=True), dtype, order=order)
        if not isinstance(obj, DeviceArray):
            self.device.pin_from_pool(values.nbytes)  # CuPy stages an upload there.
        return self.device.adopt(values)

    def asarray(self, a, dtype=None, order=None):
        return self.array(a, dtype, copy=False, order=order or "K")

    def asnumpy(self, a, stream=None, order="C", out=None):
        if isinstance(a, DeviceArray):
            return a.get(order=order, out=out)
        return np.asarray(a, order=order)

    def empty(self, shape, dtype=float, order="C"):
        return self.device.adopt(poisoned(np.empty(shape, dtype, order)))

    def empty_like(self, prototype, dtype=None, shape=None):
        shape = prototype.shape if shape is None else shape
        return self.empty(shape, prototype.dtype if dtype is None else dtype)
