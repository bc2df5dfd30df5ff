"""Runs one section of the benchmark, saving each row as it is measured."""

import signal
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

import gpuclust
from bench import matrices
from bench.measure import analysed, reason

LONGEST_ROW = 900


def warm_up():
    """Compile and load the code, so that no row pays for it."""
    for missing in (0, 0.05):
        gpuclust.cluster_stability(matrices.cohort(24, 200, missing), replicates=2)
    for preset in ("default", "paper"):
        gpuclust.find_biclusters(matrices.compendium(300, 24)[0], preset=preset)
    analysed("stability --replicates 2", matrices.written(matrices.cohort(24, 200)))
    return ()


def measured(row, width, deadline):
    """A row's cells, or why there are none, and whether it was measured."""
    try:
        if (left := int(min(deadline - time.time(), LONGEST_ROW))) < 1:
            _out_of_time()
        signal.alarm(left)
        return list(row()), True
    except Exception as error:
        traceback.print_exc()
        return [""] * (width - 1) + [f"**not measured**: {reason(error)}"], False
    finally:
        signal.alarm(0)


def _out_of_time(*_):
    raise RuntimeError("out of time")


def main(name, path, deadline):
    signal.signal(signal.SIGALRM, _out_of_time)
    complete = True
    with Path(path).open("w") as file:

        def write(text):
            for stream in (file, sys.stdout):
                print(text, file=stream, flush=True)

        measured(warm_up, 1, float(deadline))
        for table in import_module(f"bench.{name}").tables():
            write(f"\n## {table.title}\n\n{table.method}\n")
            write(f"| {' | '.join(table.columns)} |\n{'|---' * len(table.columns)}|")
            for label, row in table.rows:
                cells, done = measured(row, len(table.columns) - 1, float(deadline))
                write(f"| {' | '.join([label, *cells])} |")
                complete &= done
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
