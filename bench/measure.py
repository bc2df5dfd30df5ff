"""Clocks, processes and tables for the benchmark."""

import os
import platform
import re
import shlex
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "bench" / ".work"
QUICK_VARIABLE = "GPUCLUST_BENCH_QUICK"
QUICK = bool(os.environ.get(QUICK_VARIABLE))
SCRATCH = WORK / ("quick" if QUICK else "full")
PROGRAM = [sys.executable, "-m", "gpuclust"]
MOST_REPEATS = 9
LIBRARIES = ("gpuclust", "numpy", "scipy", "numba", "pandas", "fastcluster")
COMPARISON = ["Work", "Against", "gpuclust, s", "Peer, s", "Times as fast", "Target", "Answers"]

# A process inherits its parent's peak memory, so a parent that holds nothing has to start it.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ,
                                           file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Table:
    """A row is its first cell, and a function that measures the others."""

    title: str
    method: str
    columns: Sequence[str]
    rows: list[tuple[str, Callable[[], Sequence[str]]]] = field(default_factory=list)

    def add(self, label, function, *arguments, **keywords):
        self.rows.append((label, lambda: function(*arguments, **keywords)))


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: int
    messages: str


def hardware():
    import numpy  # noqa: F401  (loads the BLAS, now that the environment is settled)
    import psutil
    from threadpoolctl import threadpool_info

    from gpuclust.runtime.machine import format_size, usable_cores

    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    blas = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return (
        f"{model[1] if model else platform.machine()}, {usable_cores()} cores, "
        f"{format_size(psutil.virtual_memory().total)}, {platform.system()}. "
        f"Python {platform.python_version()}, "
        + ", ".join(
            [*(f"{name} {import_module(name).__version__}" for name in LIBRARIES), *sorted(blas)]
        )
    )


def sized(*shape):
    """`shape`, or in a quick run a tiny one that leans the same way."""
    if not QUICK:
        return shape
    return tuple(min(side, 300 if side == max(shape) else 40) for side in shape)


def spelled(shape):
    return " x ".join(f"{side:,}" for side in shape)


def seconds(value):
    """Three significant digits, or whole seconds."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def megabytes(size):
    return f"{size / 1e6:,.0f}"


def reason(error):
    """An exception as one cell of a table."""
    return " ".join(str(error).replace("|", "/").split()) or type(error).__name__


def met(passed):
    return "met" if passed else "**missed**"


def require(agreed, what):
    """Times are compared only between programs that did the same work."""
    if not agreed:
        raise AssertionError(f"the answers differ: {what}")


def once(work):
    """The wall time of `work`, and its answer."""
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def timed(work, within=1.0):
    """The median wall time of the runs that start `within` so many seconds, and the last answer."""
    times = []
    while not times or (sum(times) < within and len(times) < MOST_REPEATS and not QUICK):
        took, answer = once(work)
        times.append(took)
    return statistics.median(times), answer


def completed(arguments, **environment):
    """The output and messages of a program that must succeed. It never outlives this call."""
    with subprocess.Popen(
        [str(argument) for argument in arguments],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            output, messages = process.communicate()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise RuntimeError(f"exit status {process.returncode}: {messages.strip()[-300:]}")
    return output, messages


def cost(arguments, **environment):
    """The wall time and the peak resident memory of a whole process."""
    output, messages = completed([sys.executable, "-S", "-c", _LAUNCHER, *arguments], **environment)
    took, peak = output.split()
    return Cost(float(took), int(peak), messages)


def analysed(line, matrix, **environment):
    """The cost of ``gpuclust LINE`` on the file `matrix`, and its result folder."""
    out = SCRATCH / "result"
    arguments = [*PROGRAM, *shlex.split(line), matrix, "--out", out, "--overwrite"]
    return cost(arguments, **environment), out


def compared(peer, ours, theirs, target, note, handicap=1.0):
    """The cells of a `COMPARISON` row."""
    ratio = theirs / (ours * handicap)
    verdict = f"{target}: {met(ratio >= target)}"
    return peer, seconds(ours), seconds(theirs), f"{ratio:,.1f}", verdict, note
