"""Finding, installing and calling the peers, which are R packages."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from bench.measure import SCRATCH, WORK, completed
from gpuclust.runtime.machine import usable_cores

VARIABLE = "GPUCLUST_BENCH_RSCRIPT"
"""Rscript programs to try first, separated as in PATH."""
DEBIAN = {"ConsensusClusterPlus": "r-bioc-consensusclusterplus", "pvclust": "r-cran-pvclust"}
PACKAGES = {"dist": "stats", "consensus": "ConsensusClusterPlus", "pvclust": "pvclust"}
PACKAGES |= {"isa": "isa2"}
OWN_R = WORK / "r"


@cache
def find(package):
    """The first Rscript that has `package`, and the versions of both."""
    named = filter(None, os.environ.get(VARIABLE, "").split(os.pathsep))
    ask = f'cat("{package}", format(packageVersion("{package}")), "on R", format(getRversion()))'
    for rscript in (*named, OWN_R / "bin" / "Rscript", "Rscript"):
        with suppress(OSError, RuntimeError):
            return rscript, completed([rscript, "-e", ask])[0]
    raise FileNotFoundError(f"needs R with {package}; {VARIABLE} can name such an Rscript")


def install(*packages):
    """Install those that are absent, and give each one's version, or why there is none."""
    versions = []
    for package in packages:
        try:
            try:
                find(package)
            except FileNotFoundError:
                for command in _installation(package):
                    print("Running:", *command, flush=True)
                    subprocess.run(command, check=True)
            versions.append(find(package)[1])
        except (OSError, subprocess.CalledProcessError) as error:
            versions.append(f"no {package} ({error})")
    return f"Peers: {'; '.join(versions)}."


def _installation(package):
    if package in DEBIAN and shutil.which("apt-get"):
        apt = ["sudo"] * bool(os.geteuid()) + ["apt-get", "--yes", "--no-install-recommends"]
        return [[*apt, "update"], [*apt, "install", DEBIAN[package]]]
    if package not in DEBIAN and shutil.which("micromamba"):
        channel = ["--override-channels", "--channel", "conda-forge"]
        return [["micromamba", "create", "--yes", "--prefix", OWN_R, *channel, "r-isa2"]]
    needed = "apt-get" if package in DEBIAN else "micromamba"
    raise FileNotFoundError(f"installing it needs {needed}; or set {VARIABLE}")


def run(task, values, *numbers, **arrays):
    """The flat arrays that a function of peers.R gives for `values`, samples x genes."""
    rscript, _ = find(PACKAGES[task])
    with tempfile.TemporaryDirectory(dir=SCRATCH) as name:
        folder, script = Path(name), Path(__file__).with_suffix(".R")
        for key, array in {"matrix": values, **arrays}.items():
            np.ascontiguousarray(array, float).tofile(folder / key)
        completed([rscript, script, folder, task, *values.shape[::-1], usable_cores(), *numbers])
        return {path.stem: np.fromfile(path) for path in folder.glob("*.out")}
