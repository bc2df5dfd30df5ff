"""The commands that describe a file or the machine."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import gpuclust
from gpuclust import backends
from gpuclust.cli.terminal import Progress, show, show_list
from gpuclust.runtime import machine
from gpuclust.runtime.execution import running


def inspect(matrix: Path, labels: Path | None = None, **reading: Any) -> None:
    from gpuclust.cli.analyses import read_inputs
    from gpuclust.data.inspection import inspect_matrix
    from gpuclust.phrases import counted, listed

    with Progress(quiet=False).shown() as progress, running():
        progress(f"Reading {matrix.name}")
        source, known = read_inputs(matrix, labels, reading)
        seen = inspect_matrix(source.data, labels=known)
    size = f"{counted(seen['genes'], 'gene')} x {counted(seen['samples'], 'sample')}"
    show(f"{matrix}: {source.format}, {size}\n")
    _show_pairs(
        {
            "samples": listed(source.data.samples),
            "genes": listed(source.data.genes),
            "values": f"{seen['lowest']:.6g} to {seen['highest']:.6g}",
            "missing": f"{seen['missing']:,} cells",
        }
    )
    classes = [f"{name}: {_classes(sizes)}" for name, sizes in seen["labels"].items()]
    show_list("Labels:", classes + [f"{name}: a measurement" for name in seen["measurements"]])
    show_list("How it is read and prepared:", seen["steps"])
    show_list("What could distort an analysis:", seen["findings"])
    if not seen["findings"]:
        show("\nThe checks found nothing that would distort an analysis.")


def info(test: bool = True) -> int:
    _show_pairs(
        {
            "gpuclust": f"{gpuclust.__version__} on Python {sys.version.split()[0]}",
            **backends.describe(),
            "threads": str(machine.usable_cores()),
            "memory": f"{machine.format_size(machine.default_memory())} by default",
        }
    )
    if not test:
        return 0
    from gpuclust.cli.self_test import run_checks

    with Progress(quiet=False).shown() as progress, running(progress=progress):
        progress("Testing")
        checks = run_checks()
    show_list("Self-test:", (f"{name}: {'ok' if ok else 'FAILED'}" for name, ok in checks.items()))
    return 0 if all(checks.values()) else 1


def _show_pairs(pairs: dict[str, str]) -> None:
    for name, value in pairs.items():
        print(f"{name + ':':<10}{value}")


def _classes(sizes: dict[str, int], most: int = 8) -> str:
    shown = ", ".join(f"{name} ({size:,})" for name, size in list(sizes.items())[:most])
    return shown if len(sizes) <= most else f"{shown} and {len(sizes) - most:,} more"
