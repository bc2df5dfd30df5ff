"""Compiles CUDA source with g++ and launches it, in place of `cupy.RawKernel`."""

import ctypes
import math
import re
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.emulator.arrays import DeviceArray

HERE = Path(__file__).parent
MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_BLOCK = (1024, 1024, 64)
FLAGS = [
    *("-std=c++20", "-shared", "-fPIC", "-O1", "-fno-exceptions", "-fno-strict-aliasing"),
    *("-fcf-protection=none", "-U_FORTIFY_SOURCE", "-march=native", f"-I{HERE}"),
]
SANITIZER_FLAGS = [
    *("-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    "-fsanitize-sections=shared_memory",
]
ENTRY = re.compile(
    r'extern "C"\s+__global__\s+(?:void\s+)?'
    r"(?:__launch_bounds__\s*\((?P<bounds>(?:[^()]|\([^()]*\))*)\)\s*)?"
    r"(?:void\s+)?(?P<name>\w+)\s*\("
)

# The scheduler and the kernels' shared memory are static.
_one_launch_at_a_time = threading.Lock()


class KernelFault(AssertionError):
    """A launch that a GPU would refuse, hang on or silently get wrong."""


class Launch(NamedTuple):
    blocks: int
    steps: int


class _Parameter(ctypes.Structure):
    _fields_ = (("pointer", ctypes.c_bool), ("kind", ctypes.c_char), ("bytes", ctypes.c_int))


class _Kernel(ctypes.Structure):
    _fields_ = (
        ("addresses", ctypes.c_void_p * 3),
        ("max_threads", ctypes.c_int),
        ("parameter_count", ctypes.c_int),
        ("parameters", _Parameter * 64),
    )


def under_asan():
    return hasattr(ctypes.CDLL(None), "__asan_init")


def _gxx(source, *flags):
    command = ["g++", "-x", "c++", "-", *flags]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode:
        raise KernelFault(done.stderr)
    return done.stdout


def _library(source, *flags, mode=ctypes.RTLD_LOCAL):
    # The loader knows a library by its name, so each needs one of its own.
    with tempfile.TemporaryDirectory() as folder:
        _gxx(source, *FLAGS, *flags, "-o", f"{folder}/emulated.so")
        return ctypes.CDLL(f"{folder}/emulated.so", mode)


@cache
def _scheduler():
    library = _library((HERE / "scheduler.cpp").read_text(), "-O2", mode=ctypes.RTLD_GLOBAL)
    library.launch.argtypes = [ctypes.c_void_p] * 5 + [ctypes.c_uint64]
    library.launch.restype = ctypes.c_char_p
    return library


def steps_run():
    """How often any thread has run up to a barrier, a warp operation or an atomic."""
    return ctypes.c_uint64.in_dll(_scheduler(), "steps_run").value


def entry_points(source, options=()):
    """The `__launch_bounds__` (or None) of each kernel in `source`, by name."""
    expanded = _gxx(source, "-E", "-P", *_definitions(options))
    return {entry["name"]: entry["bounds"] for entry in ENTRY.finditer(expanded)}


def _definitions(options):
    return [option for option in options if option.startswith("-D")]


@cache
def _compiled(source, options):
    _scheduler()
    entries = entry_points(source, options)
    # ASan guards a shared array only when it has internal linkage.
    lines = ['#include "cuda.h"', "namespace {", '#line 1 "kernel.cu"', source, "}"]
    for name, bounds in entries.items():
        description = f"emulator::describe<{name}>({name}, {bounds or 1024})"
        lines.append(f'extern "C" {{ emulator::Kernel emulated_{name} = {description}; }}')
    fused = not any(option.endswith("fmad=false") for option in options)
    library = _library(
        "\n".join(lines),
        "-fvisibility-inlines-hidden",
        "-Wl,-Bsymbolic",
        "-fexpensive-optimizations",
        f"-ffp-contract={'fast' if fused else 'off'}",
        *_definitions(options),
        *(SANITIZER_FLAGS if under_asan() else []),
    )
    return {name: _Kernel.in_dll(library, f"emulated_{name}") for name in entries}


def _dimensions(what, given, limits):
    if not isinstance(given, tuple) or not 1 <= len(given) <= 3:
        raise KernelFault(f"the {what} must be a tuple of one to three sizes, not {given!r}")
    if not all(1 <= size <= limit for size, limit in zip(given, limits, strict=False)):
        raise KernelFault(f"invalid {what} {given}")
    return np.array([*given, 1, 1][:3], np.uint32)


def _word(argument, parameter):
    """The bits that CuPy would pass. Raises where the kernel would read them as something else."""
    if isinstance(argument, DeviceArray) != parameter.pointer:
        wanted = "a device array" if parameter.pointer else "a scalar"
        raise KernelFault(f"takes {wanted}, not {type(argument).__name__}")
    if parameter.pointer and not argument.flags.c_contiguous:
        raise KernelFault("ignores strides, and was given a view that is not C-contiguous")
    if parameter.kind == b"V" and parameter.pointer:
        return argument.data.ptr
    # Python's int and float travel as 64 bits, in CuPy as in NumPy.
    given = argument if parameter.pointer else np.array(argument)
    kind = b"f" if given.dtype.kind == "f" else b"i"
    if (kind, given.itemsize) != (parameter.kind, parameter.bytes):
        wanted = f"{'float' if parameter.kind == b'f' else 'int'}{8 * parameter.bytes}"
        raise KernelFault(f"takes {wanted}, not {given.dtype}")
    return argument.data.ptr if parameter.pointer else int.from_bytes(given.tobytes(), "little")


class RawKernel:
    """As `cupy.RawKernel`, but a call that does not match the C signature raises."""

    def __init__(self, device, code, name, options=()):
        if not isinstance(options, tuple):
            raise TypeError("options must be a tuple")
        self.device, self.code, self.name, self.options = device, code, name, options

    def compile(self):
        with _one_launch_at_a_time:
            return _compiled(self.code, self.options)[self.name]

    def __call__(self, grid, block, args):
        kernel = self.compile()
        grid, block = _dimensions("grid", grid, MAX_GRID), _dimensions("block", block, MAX_BLOCK)
        if block.prod() > kernel.max_threads:
            raise KernelFault(f"{self.name} takes at most {kernel.max_threads} threads a block")
        if len(args) != kernel.parameter_count:
            raise KernelFault(f"{self.name} takes {kernel.parameter_count} arguments")
        words = np.zeros(len(args), np.uint64)
        for position, argument in enumerate(args):
            try:
                words[position] = _word(argument, kernel.parameters[position])
            except KernelFault as fault:
                raise KernelFault(f"argument {position} of {self.name} {fault}") from None
        with _one_launch_at_a_time:
            self.device.compute()
            order = self.device.rng.permutation(math.prod(grid.tolist()))
            addresses = [array.ctypes.data for array in (words, grid, block, order)]
            seed = int(self.device.rng.integers(2**63))
            before = steps_run()
            error = _scheduler().launch(ctypes.addressof(kernel), *addresses, seed)
            self.device.launched[self.name].append(Launch(len(order), steps_run() - before))
        if error:
            raise KernelFault(f"{self.name}: {error.decode()}")
