"""Runs one part of the check: ``python -m bench.gpu_check.parts PART [MATRIX ...]``.

A part maps the label of each of its rows to the function that measures it.
"""

import sys
from contextlib import nullcontext
from functools import partial

from bench.gpu_check import correctness, speed
from bench.gpu_check.speed import EMULATED
from bench.gpu_check.supervise import Row, report
from bench.measure import hardware
from gpuclust import backends
from gpuclust.backends.cupy_backend import CupyBackend


def machine():
    def describe():
        backend = backends.active()
        caveat = " **No GPU was used, and the times mean nothing.**" * EMULATED
        return Row(f"{backend.device()}, with CuPy {backend.xp.__version__}. {hardware()}.{caveat}")

    return {"machine": describe}


PARTS = {
    "machine": machine,
    "self-test": correctness.self_test,
    "matrix": speed.matrix,
    "tests": correctness.tests,
    "stability": speed.stability,
    "biclustering": speed.biclustering,
    "memory": correctness.memory,
    "small": speed.small,
    "commands": speed.commands,
    "memcheck": partial(correctness.sanitizer, "memcheck"),
    "racecheck": partial(correctness.sanitizer, "racecheck"),
    "large": speed.large,
    "sweep": speed.sweep,
}


def emulator():
    from tests.emulator import EmulatedCupy

    return backends.using(CupyBackend(EmulatedCupy()))


if __name__ == "__main__":
    name, *files = sys.argv[1:]
    with emulator() if EMULATED else nullcontext():
        report(PARTS[name](*files))
