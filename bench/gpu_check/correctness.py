"""The parts that test: the self-test, the test suite, the use of memory and the sanitizers."""

import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from itertools import pairwise
from unittest import mock

import numpy as np

import gpuclust
from bench import matrices
from bench.anatomy import huge_module, scores
from bench.gpu_check.speed import COHORT, EMULATED, subsets
from bench.gpu_check.supervise import Row
from bench.measure import ROOT, megabytes, met, seconds, sized, spelled
from gpuclust import backends
from gpuclust.backends.launch import kernels
from gpuclust.cli.self_test import run_checks
from gpuclust.runtime import machine
from gpuclust.runtime.execution import running
from gpuclust.stability.scores.engine import MOST_BUFFER_BYTES
from gpuclust.stability.trees.distances import distances

WATCHDOG_SECONDS = 2


def self_test(*_):
    def row():
        checks = run_checks()
        if failed := [name for name, passed in checks.items() if not passed]:
            return Row(f"not true: {'; '.join(failed)}", state="failed")
        return Row(f"{len(checks)} checks passed")

    return {"self-test": row}


def _outcome(command, **environment):
    """A program's last line. If it fails, the end of its output is shown too."""
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    lines = done.stdout.strip().splitlines() or ["no output"]
    if not done.returncode:
        return Row(lines[-1].strip("= "))
    print(done.stdout[-8000:], file=sys.stderr)
    named = [line.split()[1] for line in lines if line.startswith(("FAILED ", "ERROR "))]
    return Row("; ".join([lines[-1].strip("= "), *named[:5]]), state="failed")


def tests(*_):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/backends"]
    if find_spec("xdist"):
        command += ["-p", "xdist", "-n", str(min(8, machine.usable_cores()))]
    # Other plugins on the machine may warn, and the tests take warnings for errors.
    return {
        "`pytest tests/backends`": lambda: _outcome(command, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    }


def sanitizer(tool, *files):
    def row():
        if EMULATED or not (program := shutil.which("compute-sanitizer")):
            return Row("needs a GPU, and compute-sanitizer on the PATH", state="skipped")
        command = [program, "--tool", tool, "--error-exitcode", "1"]
        for name in kernels():
            command += ["--kernel-name", f"kne={name}"]
        return _outcome([*command, sys.executable, "-m", "bench.gpu_check.workload", tool, *files])

    return {f"compute-sanitizer, {tool}": row}


def memory(*_):
    wide, tangled = sized(2500, 20000), sized(4000, 96)
    return {
        f"locked memory, scores at {spelled(wide)}": lambda: _locked(wide),
        f"device memory, Spearman at {spelled(COHORT)}": _spearman,
        f"longest silence, paper preset, one huge module in {spelled(tangled)}": lambda: _silence(
            tangled
        ),
    }


def _locked(shape):
    cuda = backends.active().xp.cuda
    with mock.patch.object(cuda, "PinnedMemory", side_effect=cuda.PinnedMemory) as pin:
        scores(matrices.cohort(*shape), replicates=subsets(32))
    total = sum(call.args[0] for call in pin.call_args_list)
    target = f"{megabytes(MOST_BUFFER_BYTES)} MB: {met(total <= MOST_BUFFER_BYTES)}"
    return Row(f"{megabytes(total)} MB", target)


def _spearman():
    """CuPy's pool keeps what it is given, so its size afterwards bounds the peak."""
    values, pool = matrices.cohort(*COHORT), backends.active().xp.get_default_memory_pool()
    pool.free_all_blocks()
    with running(memory=(allowed := 40 * values.size)):
        distances(values, "spearman")
    used = pool.total_bytes()
    target = f"the {megabytes(allowed)} MB allowed: {met(used <= allowed)}"
    return Row(f"{used / values.size:.0f} bytes a value, {megabytes(used)} MB", target)


def _silence(shape):
    """No launch is longer than the time between two reports of progress."""
    values = huge_module(matrices.compendium(*shape)[0].to_numpy().copy(), np.random.default_rng(4))
    for _ in range(1 if EMULATED else 2):  # The first run may compile.
        moments = []
        gpuclust.find_biclusters(
            values, preset="paper", progress=lambda *_, at=moments: at.append(time.perf_counter())
        )
    longest = max(later - earlier for earlier, later in pairwise(moments))
    target = f"a watchdog's {WATCHDOG_SECONDS} s: {met(longest < WATCHDOG_SECONDS)}"
    return Row(f"{seconds(longest)} s", "" if EMULATED else target)
