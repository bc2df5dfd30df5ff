"""Time gpuclust's numpy backend beside its peers: ``python -m bench [SECTION ...]``.

Each section runs in a process of its own and saves its tables row by row in bench/.work/, where
results.md gathers the latest of every section. Peers that are absent are installed: two with
apt-get, and isa2 with micromamba. GPUCLUST_BENCH_RSCRIPT can name Rscript programs that have them.
"""

import argparse
import os
import subprocess
import sys
import time

from bench.measure import QUICK_VARIABLE, ROOT, WORK, hardware

SECTIONS = (
    "start",
    "versus_stability",
    "large",
    "growth",
    "anatomy",
    "kills",
    "features",
    "versus_biclusters",
    "kernels",
)
# These would hold a BLAS to an old kernel or one core, or have every command recompile Python.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")
UNSET += ("PYTHONDONTWRITEBYTECODE",)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument("--minutes", type=float, default=1e6, help="skip what does not fit in this")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    sections, deadline = arguments.sections or SECTIONS, time.time() + 60 * arguments.minutes

    for name in UNSET:
        os.environ.pop(name, None)
    os.environ["GPUCLUST_BACKEND"] = "numpy"
    os.environ["PYTHONPYCACHEPREFIX"] = str(WORK / "bytecode")
    os.environ[QUICK_VARIABLE] = "1" * arguments.quick
    saved = WORK / ("quick" if arguments.quick else "full")
    saved.mkdir(parents=True, exist_ok=True)
    heading = (
        f"# Benchmark{', at tiny sizes that mean nothing' * arguments.quick}\n\n{hardware()}. "
        "Times are wall-clock seconds on the numpy backend. In process, they are medians where a "
        "run is short enough to repeat. Data is simulated unless it is named.\n"
    )
    print(heading, flush=True)

    failed = []
    for name in sections:
        started = time.time()
        command = [sys.executable, "-m", "bench.section", name, saved / f"{name}.md", str(deadline)]
        if subprocess.run(command, cwd=ROOT).returncode:
            failed.append(name)
        parts = (saved / f"{section}.md" for section in SECTIONS)
        tables = "".join(part.read_text() for part in parts if part.exists())
        (saved / "results.md").write_text(heading + tables)
        print(f"\n{name} took {time.time() - started:.0f} s", file=sys.stderr, flush=True)
    print(f"Saved in {saved / 'results.md'}", file=sys.stderr)
    sys.exit(f"Some rows were not measured, in: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
