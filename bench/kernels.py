"""What can be known of the kernels without a GPU: their resources, their work and its balance."""

import re
from functools import cache

import numpy as np
from cupy.cuda import nvrtc

import gpuclust
from bench import matrices
from bench.measure import QUICK, Table
from gpuclust import backends
from gpuclust.backends.cupy_backend import PAIR_SIDE, SUBSETS_PER_THREAD, THREADS, WARP, CupyBackend
from gpuclust.backends.launch import OPTIONS, kernels
from gpuclust.backends.numpy_backend import NumpyBackend
from gpuclust.backends.seam import SeedIndex
from gpuclust.stability.analysis import FRACTIONS
from gpuclust.stability.scores.subsets import Plan
from tests.emulator import EmulatedCupy
from tests.emulator.launch import steps_run

# An H100 SXM, from NVIDIA's data sheet. The first three are for each multiprocessor.
REGISTERS, SHARED_BYTES, MOST_WARPS, MULTIPROCESSORS = 65536, 228 * 1024, 64, 132
INSTRUCTIONS_PER_BYTE = 17 / 3.35
SAMPLED_TASKS = 4 if QUICK else 60


def tables():
    return [_resources(), _work(), _balance()]


def _resources():
    table = Table(
        "Kernel resources",
        "NVRTC's report for sm_90, and the warps that this leaves room for on a multiprocessor.",
        ["Kernel", "Registers", "Spilled bytes", "Shared bytes", f"Warps, of {MOST_WARPS}"],
    )
    for name in kernels():
        table.add(f"`{name}`", _compiled, name)
    return table


def _compiled(name):
    program = nvrtc.createProgram(kernels()[name].source, name, [], [])
    nvrtc.compileProgram(program, [*OPTIONS, "-arch=sm_90", "--ptxas-options=-v", "--no-cache"])
    report = nvrtc.getProgramLog(program).split(f"'{name}'")[1].split("Compile time")[0]
    nvrtc.destroyProgram(program)
    registers, spilled, shared = (
        sum(map(int, re.findall(rf"(\d+) {what}", report)))
        for what in ("registers", "bytes spill", "bytes smem")
    )
    threads = WARP if name == "heaviest_subsets" else THREADS
    blocks = min(REGISTERS // (threads * 8 * -(-registers // 8)), SHARED_BYTES // (shared + 1024))
    return map(str, (registers, spilled, shared, min(MOST_WARPS, blocks * threads // WARP)))


def _work():
    samples, genes, replicates, cells = 1000, 20000, 1000, 60000 * 2000
    plan = Plan(genes, tuple(round(share * genes) for share in FRACTIONS), replicates, 0)
    draws, blocks, subsets = len(plan), len(plan[0].bounds) - 1, replicates * len(FRACTIONS)
    side, pairs = CupyBackend.tile_side, samples * (samples - 1) // 2
    tiled, terms = samples * (samples + side) // 2, draws * genes * samples * (samples + 64) // 2
    sums, totals = 8 * draws * blocks * tiled, 8 * subsets * tiled
    table = Table(
        "Kernel work",
        f"Counted for Euclidean distance at {samples:,} x {genes:,} with {subsets:,} subsets, and "
        "for weights at 60,000 x 2,000. Bytes are those that threads ask for, before any cache; a "
        "root counts as 12 instructions and a logarithm of a ratio as 60. An H100 can do "
        f"{INSTRUCTIONS_PER_BYTE:.1f} float64 instructions for each byte that it reads or writes.",
        ["Step", "Instructions, 10^9", "GB", "Nearer the limit of"],
    )
    for step, instructions, size in (
        ("`pair_sums`", 2 * terms, 16 * terms / PAIR_SIDE + sums),
        ("subsets x block sums (cuBLAS)", subsets * blocks * tiled, sums + totals),
        (
            "`block_maxima`, instead, for the maximum distance",
            2 * subsets * blocks * tiled,
            totals * blocks / SUBSETS_PER_THREAD + totals,
        ),
        ("square root and `condense`", 12 * subsets * tiled, 3 * totals + 8 * subsets * pairs),
        ("`likelihood_weights`", 60 * cells, 3 * cells),
    ):
        limit = "arithmetic" if instructions > INSTRUCTIONS_PER_BYTE * size else "memory"
        table.add(step, list, [f"{instructions / 1e9:,.0f}", f"{size / 1e9:,.1f}", limit])
    table.add("distances to the host", list, ["", f"{8 * subsets * pairs / 1e9:,.1f}", "the bus"])
    return table


def _balance():
    table = Table(
        "Balance of the searches",
        "Thread blocks take tasks from a queue, so a launch is as long as its blocks' mean load or "
        f"its longest task. The emulator runs {SAMPLED_TASKS} evenly spaced tasks of a real run, "
        "and counts the steps between barriers, warp operations and atomics.",
        ["Search", "Tasks", "For each block of an H100", "Longest task / mean", "Blocks busy"],
    )
    for data in matrices.REAL:
        for preset, kernel, per_multiprocessor in (
            ("default", "heaviest_subsets", CupyBackend.searches_per_multiprocessor),
            ("paper", "heaviest_subsets", CupyBackend.searches_per_multiprocessor),
            ("paper", "improve", CupyBackend.climbs_per_multiprocessor),
        ):
            blocks = per_multiprocessor * MULTIPROCESSORS
            table.add(f"`{kernel}`, {preset}, {data}", _tasks, data, preset, kernel, blocks)
    return table


class _Recorder(NumpyBackend):
    """Keeps the arguments of each kernel's first call."""

    def __init__(self):
        self.first = {}

    def heaviest_subsets(self, *arguments):
        self.first.setdefault("heaviest_subsets", arguments)
        return super().heaviest_subsets(*arguments)

    def improve(self, *arguments):
        self.first.setdefault("improve", arguments)
        return super().improve(*arguments)


@cache
def _launches(data, preset):
    with backends.using(_Recorder()) as recorder:
        gpuclust.find_biclusters(matrices.real(data), preset=preset)
    return recorder.first


def _tasks(data, preset, kernel, blocks):
    gpu, steps = CupyBackend(EmulatedCupy()), []

    def moved(argument):
        if isinstance(argument, SeedIndex):
            return SeedIndex(*map(moved, argument))
        return gpu.to_device(argument) if isinstance(argument, np.ndarray) else argument

    first, second, tasks, *rest = _launches(data, preset)[kernel]
    first, second, *rest = map(moved, (first, second, *rest))
    for task in np.linspace(0, len(tasks) - 1, SAMPLED_TASKS).astype(int).tolist():
        before = steps_run()
        list(getattr(gpu, kernel)(first, second, tasks[task : task + 1], *rest))
        steps.append(steps_run() - before)
    load, longest = len(tasks) / blocks, max(steps) / np.mean(steps)
    busy = f"at most {min(1, load / longest):.0%}"
    return f"{len(tasks):,}", f"{load:.1f}", f"{longest:.1f}", busy
