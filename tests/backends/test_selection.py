"""Which backend is chosen, and what the user is told. The driver and CuPy are stand-ins."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gpuclust import backends
from gpuclust.backends import selection
from gpuclust.backends.cupy_backend import CupyBackend
from gpuclust.backends.launch import kernels
from gpuclust.cli.self_test import run_checks
from gpuclust.errors import BackendError
from tests.backends.devices import REAL_GPU, on
from tests.emulator import EmulatedCupy


def driver(cuda=13, status=0, card=(9, 0)):
    def answer(out, value):
        out.contents.value = value

    return SimpleNamespace(
        cuInit=lambda _: status,
        cuDriverGetVersion=lambda out: answer(out, 1000 * cuda + 20),
        cuDeviceGet=answer,
        cuDeviceGetAttribute=lambda out, part, _: answer(out, {75: card[0], 76: card[1]}[part]),
    )


def without_cublas(status):
    cupy = EmulatedCupy()

    def product(left, right):
        result = left @ right
        if cupy.device.used_cublas:
            raise RuntimeError(status)
        return result

    cupy.matmul = product
    return cupy


def without_nvrtc():
    def fail(*_, **__):
        raise RuntimeError("CuPy failed to load libnvrtc.so.13:\nno such file")

    cupy = EmulatedCupy()
    cupy.RawKernel = fail
    return cupy


@pytest.fixture
def select(monkeypatch):
    """Choose and load a backend on a machine with this setting, driver and CuPy (or None)."""

    def select(setting, driver, cupy):
        monkeypatch.setenv(selection.VARIABLE, setting)
        monkeypatch.setattr(selection, "_driver", lambda: driver)
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        return selection.load(selection.choose())

    return select


@pytest.mark.parametrize(
    ("setting", "driver", "why"),
    [
        ("", None, "no NVIDIA driver"),
        ("auto", driver(status=100), "sees no GPU"),
        (" NumPy ", driver(), "GPUCLUST_BACKEND is numpy"),
    ],
)
def test_the_cpu_is_chosen_silently(select, recwarn, setting, driver, why):
    backend, reason = select(setting, driver, None)
    assert backend.name == "numpy"
    assert why in reason
    assert not recwarn


@pytest.mark.parametrize("setting", ["auto", "cupy"])
def test_a_working_gpu_is_chosen(select, gpu, setting):
    assert select(setting, driver(), gpu.xp)[0].name == "cupy"


UNUSABLE = {
    "no CuPy": (driver(12), None, "CuPy is not installed", "cupy-cuda12x"),
    "no NVRTC": (driver(), without_nvrtc(), "libnvrtc.so.13: no such file", "cupy-cuda13x"),
    "no cuBLAS": (driver(), without_cublas("no libcublas.so.13"), "libcublas", "cupy-cuda13x"),
    "old driver": (driver(11), without_nvrtc(), "libnvrtc", "update the NVIDIA driver"),
    "Turing": (driver(card=(7, 5)), None, "not installed", "cupy-cuda13x"),
    "Volta": (driver(card=(7, 0)), without_nvrtc(), "libnvrtc", "cupy-cuda12x"),
    "Kepler": (driver(11, card=(3, 7)), None, "not installed", "3.7, is too low"),
    "full": (driver(), EmulatedCupy(capacity=8), "OutOfMemory", "is full"),
    "full for cuBLAS": (
        driver(),
        without_cublas("CUBLAS_STATUS_ALLOC_FAILED"),
        "CUBLAS",
        "is full",
    ),
    "silent driver": (driver(status=999, card=(0, 0)), without_nvrtc(), "nvrtc", "not answer"),
}


@pytest.mark.parametrize(("driver", "cupy", "cause", "remedy"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_gpu_is_explained(select, driver, cupy, cause, remedy):
    with pytest.warns(selection.UnusableGPUWarning, match=f"{cause}.*{remedy}"):
        backend, reason = select("auto", driver, cupy)
    assert backend.name == "numpy"
    assert cause in reason
    assert ("pip install" in reason) == remedy.startswith("cupy")
    with pytest.raises(BackendError, match=f"{cause}.*{remedy}"):
        select("cupy", driver, cupy)


@pytest.mark.parametrize(
    ("setting", "driver", "message"),
    [
        ("cupy", None, "no NVIDIA driver"),
        ("cupy", driver(status=100), "sees no GPU"),
        ("cuda", None, "must be auto, cupy or numpy, not 'cuda'"),
        ("cuda", driver(), "must be auto, cupy or numpy, not 'cuda'"),
    ],
)
def test_a_setting_that_cannot_work_is_an_error(select, setting, driver, message):
    with pytest.raises(BackendError, match=message):
        select(setting, driver, EmulatedCupy())


def test_a_machine_without_a_gpu_never_imports_cupy():
    script = (
        "import sys, gpuclust\n"
        "print(gpuclust.backend_name(), gpuclust.backends.active().name, 'cupy' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", script],
        cwd=Path(__file__).parents[2],
        env=os.environ | {selection.VARIABLE: "auto", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("numpy numpy False\n", "")


def test_the_self_test_passes_on_both_backends(cpu, gpu):
    for backend in (cpu, gpu):
        with on(backend):
            assert backends.backend_name() == backend.name
            checks = run_checks()
        assert checks
        assert [name for name, passed in checks.items() if not passed] == []


@pytest.mark.skipif(REAL_GPU, reason="asks the emulator what it ran")
def test_the_self_test_runs_every_kernel_and_notices_a_wrong_one():
    cupy = EmulatedCupy()
    backend = CupyBackend(cupy)
    correct = backend.combine
    backend.combine = lambda weights, sums, largest: (
        correct(weights, sums, largest) + 1e-6 * largest
    )
    with on(backend):
        failed = [name for name, passed in run_checks().items() if not passed]
    assert failed == ["maximum distances match the numpy backend"]
    assert cupy.device.launched.keys() == kernels().keys()
