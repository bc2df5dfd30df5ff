"""Test and time gpuclust on a GPU: ``python -m bench.gpu_check``.

Runs from a plain checkout, with no network. Each part has a process and a time limit of its own,
and each row of the Markdown table is saved as soon as it is measured.
"""

import argparse
import os
import re
import sys
import time
import tomllib
from importlib.util import find_spec
from pathlib import Path

from bench.gpu_check.supervise import EMULATE_VARIABLE, rows_of
from bench.measure import QUICK_VARIABLE, ROOT

PARTS = (
    *("self-test", "matrix", "tests", "memcheck", "racecheck", "stability", "biclustering"),
    *("memory", "small", "commands", "large", "sweep"),
)
"""Most valuable first."""
ONCE_FOR_EACH_MATRIX = ("matrix", "commands")
COLUMNS = ("Work", "cupy, s", "numpy, s", "Result", "Target")


def missing_packages():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = [re.match(r"\w+", requirement)[0] for requirement in declared]
    return [name for name in ("cupy", *names, "pytest", "hypothesis") if find_spec(name) is None]


def parse(words):
    parser = argparse.ArgumentParser(prog="python -m bench.gpu_check", description=__doc__)
    add = parser.add_argument
    add("--matrix", type=Path, action="append", default=[], metavar="FILE",
        help="run both analyses with both presets on this file too; may be repeated")  # fmt: skip
    add("--minutes", type=float, default=8, help="skip what does not fit in this (default 8)")
    add(
        "--row-seconds",
        type=float,
        default=150,
        help="stop a part that is silent for so long (150)",
    )
    add("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    add("--emulate", action="store_true", help="use the tests' emulator, on tiny simulated inputs")
    add("--out", type=Path, default=Path("gpu-check.md"), help="default gpu-check.md")
    arguments = parser.parse_args(words)
    if absent := [str(path) for path in arguments.matrix if not path.exists()]:
        parser.error(f"there is no file {', '.join(absent)}")
    if missing := missing_packages():
        parser.error(f"these packages are missing: {', '.join(missing)}")
    return arguments


def parts(arguments):
    """Each part's title, and the words that run it."""
    files = [str(path.resolve()) for path in arguments.matrix]
    for name in arguments.only:
        if name in ONCE_FOR_EACH_MATRIX:
            yield from ((f"{name} {Path(file).name}", [name, file]) for file in files)
        else:
            yield name, [name, *files]


def main(words=None):
    """The exit status: 1 if anything failed or hung. A missed target or a skip is no failure."""
    arguments = parse(words)
    started, flag = time.monotonic(), "1" * arguments.emulate
    environment = os.environ | {EMULATE_VARIABLE: flag, QUICK_VARIABLE: flag}
    environment["GPUCLUST_BACKEND"] = "numpy" if arguments.emulate else "cupy"

    def run(words):
        command = [sys.executable, "-m", "bench.gpu_check.parts", *words]
        return rows_of(
            command, environment, started + 60 * arguments.minutes, arguments.row_seconds
        )

    with arguments.out.open("w") as file:

        def write(text):
            for stream in (file, sys.stdout):
                print(text, file=stream, flush=True)

        machine, *_ = run(["machine"])
        write(f"# GPU check\n\n{machine.result}\n")
        if machine.state != "done":
            return 1
        write(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        undone = {"failed": [], "skipped": []}
        for title, words in parts(arguments):
            for row in run(words):
                label = row.label or f"the part `{title}`"
                if row.state == "done":
                    write(f"| {' | '.join([label, *row.times, row.result, row.target])} |")
                    continue
                undone[row.state].append(f"{label} ({row.result})")
                if row.state == "failed":
                    write(f"| {label} | | | **failed**: {row.result} | |")
        write(f"\nThe check took {(time.monotonic() - started) / 60:.1f} minutes.")
        for state, items in undone.items():
            listed = "".join(f"\n- {item}" for item in items)
            write(
                f"\n{state.capitalize()}:\n{listed}"
                if items
                else f"\n{state.capitalize()}: nothing."
            )
    return int(bool(undone["failed"]))


if __name__ == "__main__":
    sys.exit(main())
