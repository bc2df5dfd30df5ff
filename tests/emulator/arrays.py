"""Device arrays: NumPy arrays behind the restrictions of CuPy's."""

import inspect
import operator
import re
import threading
import weakref
from collections import defaultdict
from functools import cache, partial
from types import SimpleNamespace

import cupy
import numpy as np

POISON = 0x7B
OUT_OF_MEMORY = 2
UFUNC_KEYWORDS = {"out", "dtype", "casting"}


def poisoned(values):
    values.reshape(-1, order="A").view(np.uint8)[:] = POISON
    return values


class _Current(threading.local):
    """As in CUDA, each thread starts on the first card and the default stream."""

    card, stream = 0, None


class Device:
    """The state of an emulated machine: its GPUs' memory, their schedules and what they ran.

    `places` holds each (card, stream) that has computed, and `pinned` the host's locked bytes.
    """

    def __init__(self, capacity, seed, lockable=float("inf")):
        self.capacity, self.lockable = capacity, lockable
        self.used = self.peak = self.pinned = self.pinned_peak = 0
        self.rng = np.random.default_rng(seed)
        self.current, self.places = _Current(), set()
        self.launched = defaultdict(list)
        self.used_cublas = False
        self._owned, self._pinned_pool = set(), []
        self._lock = threading.RLock()

    def compute(self):
        self.places.add((self.current.card, self.current.stream))

    def pin(self, size):
        """Locked host memory, as `PinnedMemory`."""
        with self._lock:
            if self.pinned + size > self.lockable:
                raise cupy.cuda.runtime.CUDARuntimeError(OUT_OF_MEMORY)
            self.pinned += size
            self.pinned_peak = max(self.pinned_peak, self.pinned)
        memory = poisoned(np.empty(size, np.uint8))
        weakref.finalize(memory, self._unpin, size)
        return memory

    def _unpin(self, size):
        with self._lock:
            self.pinned -= size

    def pin_from_pool(self, size):
        """As CuPy's pool, which rounds up to a power of two and keeps what is freed."""
        size = 1 << (max(size, 512) - 1).bit_length()
        with self._lock:
            for block, lent in self._pinned_pool:
                if len(block) == size and not lent:
                    break
            else:
                self._pinned_pool.append((block := self.pin(size), lent := []))
            lent.append(True)
        view = block[:]
        weakref.finalize(view, lent.clear)
        return view.data

    def adopt(self, values):
        """`values` as a device array. Its buffer counts against the capacity until it is freed."""
        if values.dtype.kind not in "biufc":
            raise TypeError(f"Unsupported dtype {values.dtype}")
        self.compute()
        owner = values
        while isinstance(getattr(owner, "base", None), np.ndarray):
            owner = owner.base
        with self._lock:
            if id(owner) not in self._owned and owner.flags.owndata:
                if self.used + owner.nbytes > self.capacity:
                    raise cupy.cuda.memory.OutOfMemoryError(owner.nbytes, self.used, self.capacity)
                self._owned.add(id(owner))
                self.used += owner.nbytes
                self.peak = max(self.peak, self.used)
                weakref.finalize(owner, self._free, id(owner), owner.nbytes)
        return DeviceArray(self, values)

    def _free(self, key, size):
        with self._lock:
            self._owned.discard(key)
            self.used -= size

    def wrap(self, result):
        """What CuPy returns where NumPy returns `result`: even a sum stays on the device."""
        if isinstance(result, np.ndarray | np.generic):
            return self.adopt(np.asarray(result))
        if isinstance(result, tuple | list):
            return (list if isinstance(result, list) else tuple)(map(self.wrap, result))
        return result

    def call(self, function, real, /, *args, **kwargs):
        """Run NumPy's `function` on device arrays, if CuPy's `real` would take the arguments."""
        if isinstance(real, cupy.ufunc):
            if kwargs.keys() - UFUNC_KEYWORDS:
                raise TypeError(f"Wrong arguments {sorted(kwargs.keys() - UFUNC_KEYWORDS)}")
            if any(isinstance(operand, list | tuple) for operand in args):
                raise TypeError("Unsupported type <class 'list'>")
        else:
            _signature(real).bind(*args, **kwargs)
        if kwargs.get("kind") not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        if function.__name__ == "argsort":
            kwargs["kind"] = "stable"  # CuPy's always is, and NumPy's default breaks ties otherwise
        with np.errstate(all="ignore"):  # a GPU raises no floating-point warnings
            result = function(*unwrap(args), **{key: unwrap(kwargs[key]) for key in kwargs})
        if function.__name__.lstrip("i") in ("pow", "power") and result.dtype.kind == "f":
            raise TypeError("CUDA's pow is inexact even for a square; write x * x")
        if function.__name__ in ("matmul", "dot") and result.size > 1:
            self.used_cublas = True
        return kwargs["out"] if isinstance(kwargs.get("out"), DeviceArray) else self.wrap(result)


@cache
def _signature(function):
    """The signature of one of CuPy's functions. A compiled one gives it in its docstring."""
    if not inspect.isroutine(function) or inspect.isfunction(function):
        return inspect.signature(function)
    parameters = re.match(r"[\w.]+\((.*)\)", function.__doc__)[1]
    if inspect.isbuiltin(function):
        parameters = parameters.removeprefix("self, ")
    names = [re.sub(r"^[\w.]+ (?=\w)|:[^=]*", "", part) for part in parameters.split(", ")]
    return inspect.signature(eval(f"lambda {', '.join(names)}: None"))


def unwrap(value, host_allowed=False):
    """`value` with each device array replaced by its NumPy array."""
    if isinstance(value, DeviceArray):
        return value._values
    if isinstance(value, np.ndarray) and not host_allowed:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if type(value) in (tuple, list):
        return type(value)(unwrap(item, host_allowed) for item in value)
    return value


def counterpart(owner, real_owner, name):
    """NumPy's attribute `name` and CuPy's, which must exist."""
    if name.startswith("_"):
        raise AttributeError(name)
    real = getattr(real_owner, name)
    return getattr(owner, name), real


class DeviceArray:
    """As `cupy.ndarray`."""

    __slots__ = ("_device", "_values")
    __hash__ = None
    __array_priority__ = 100

    def __init__(self, device, values):
        self._device, self._values = device, values

    def __getattr__(self, name):
        attribute, real = counterpart(np.ndarray, cupy.ndarray, name)
        if callable(attribute):
            return partial(self._device.call, attribute, real, self)
        return self._device.wrap(getattr(self._values, name))

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    @property
    def __cuda_array_interface__(self):
        return self._values.__array_interface__

    def get(self, stream=None, order="C", out=None, blocking=True):
        self._device.places.add((self._device.current.card, stream or self._device.current.stream))
        if out is None:
            return np.array(self._values, order=order)
        _check_transfer(out, self)
        if not (out.flags.c_contiguous or out.flags.f_contiguous):
            raise RuntimeError("`out` cannot be specified when copying to non-contiguous ndarray")
        out[...] = self._values
        return out

    def set(self, arr, stream=None):
        _check_transfer(arr, self)
        if not (self.flags.c_contiguous or self.flags.f_contiguous):
            raise RuntimeError("Cannot set to non-contiguous array")
        self._values[...] = arr

    def __getitem__(self, index):
        return self._device.wrap(self._values[unwrap(index, host_allowed=True)])

    def __setitem__(self, index, value):
        self._values[unwrap(index, host_allowed=True)] = unwrap(value)

    def __iter__(self):
        return (self[position] for position in range(len(self)))

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`")

    def __reduce__(self):
        raise TypeError("the emulator's arrays stay in their process")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        if method != "__call__":
            return call_ufunc_method(self._device, ufunc, method, *args, **kwargs)
        return self._device.call(ufunc, getattr(cupy, ufunc.__name__), *args, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        real = cupy.linalg if function.__module__.endswith("linalg") else cupy
        return self._device.call(function, getattr(real, function.__name__), *args, **kwargs)


def call_ufunc_method(device, ufunc, method, /, *args, **kwargs):
    supported = {
        "outer": {ufunc.__name__},
        "reduce": {"add", "multiply", "maximum", "minimum"},
        "accumulate": {"add", "multiply"},
        "reduceat": {"add"},
        "at": {"add", "subtract", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor"},
    }
    if ufunc.__name__ not in supported[method]:
        raise NotImplementedError(f"`cupy_{ufunc.__name__}.{method}` is not supported yet")
    real = getattr(getattr(cupy, ufunc.__name__), method)
    return device.call(getattr(ufunc, method), real, *args, **kwargs)


def _check_transfer(host, array):
    if not isinstance(host, np.ndarray) or host.dtype != array.dtype:
        raise TypeError(f"the host array must be a NumPy array of {array.dtype}")
    if host.shape != array.shape:
        raise ValueError(f"Shape mismatch. Expected {array.shape}, got {host.shape}")


def _operator(function, reflected=False):
    def method(self, *others):
        operands = (*others, self) if reflected else (self, *others)
        return self._device.call(function, cupy.add, *operands)

    return method


def _conversion(name):
    def method(self, *args):
        return getattr(self._values, name)(*args)

    return method


_ARITHMETIC = ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow")
for _name in (*_ARITHMETIC, "and", "or", "xor", "lshift", "rshift"):
    setattr(DeviceArray, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(DeviceArray, f"__i{_name}__", _operator(getattr(operator, f"__i{_name}__")))
    setattr(DeviceArray, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), True))
for _name in ("lt", "le", "eq", "ne", "ge", "gt", "neg", "pos", "abs", "invert"):
    setattr(DeviceArray, f"__{_name}__", _operator(getattr(operator, _name)))
# CuPy's arrays have no __index__: a count on the device cannot size a slice or a range.
for _name in ("len", "bool", "int", "float", "repr", "format"):
    setattr(DeviceArray, f"__{_name}__", _conversion(f"__{_name}__"))
