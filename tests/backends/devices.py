"""The two backends under test. The GPU is real where there is one, and emulated elsewhere."""

import copy
from contextlib import contextmanager
from dataclasses import dataclass

from hypothesis import strategies as st

from gpuclust import backends
from gpuclust.backends.cupy_backend import CupyBackend
from gpuclust.runtime.execution import running
from tests.emulator import EmulatedCupy
from tests.emulator.launch import under_asan

REAL_GPU = backends.backend_name() == "cupy"


def gpu_backend():
    return backends.active() if REAL_GPU else CupyBackend(EmulatedCupy())


def size(emulated, real):
    """A dimension of a test, which can be larger on a real GPU."""
    return real if REAL_GPU else emulated


def examples(emulated):
    """How many examples Hypothesis should try."""
    return max(3, emulated // 4) if under_asan() else emulated


@dataclass(frozen=True)
class Limits:
    """Things that must never change a result."""

    threads: int = 1
    memory: int = 10**9
    batch: int | None = None
    cycles_per_launch: int | None = None


limits = st.builds(
    Limits,
    threads=st.sampled_from([1, 3]),
    memory=st.sampled_from([10**9, 10**6, 10**4]),
    batch=st.sampled_from([None, 3]),
    cycles_per_launch=st.sampled_from([None, 200_000]),
)


@contextmanager
def on(backend, limits=Limits()):
    backend = copy.copy(backend)
    for name in ("batch", "cycles_per_launch"):
        if getattr(limits, name) is not None:
            setattr(backend, name, getattr(limits, name))
    with backends.using(backend), running(threads=limits.threads, memory=limits.memory):
        yield
