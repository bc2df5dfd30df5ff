"""What compute-sanitizer watches: ``python -m bench.gpu_check.workload TOOL [MATRIX ...]``."""

import sys

import gpuclust
from gpuclust import backends
from gpuclust.cli.self_test import run_checks

GENES = {"memcheck": 1500, "racecheck": 100}
"""How many of a matrix's genes each tool has time for."""


def main(tool, *files):
    backend = backends.active()
    backend.xp.cuda.set_allocator(None)  # Inside CuPy's pool, an overrun would go unseen.
    backend.cycles_per_launch //= 10  # So that searches pause and resume.
    passed = all(run_checks().values())
    for file in files:
        data = gpuclust.read_matrix(file)
        data = data.iloc[:, :: -(-data.shape[1] // GENES[tool])]
        for preset in ("default", "paper"):
            gpuclust.cluster_stability(data, 4, preset=preset, replicates=2, verdict=False)
            gpuclust.find_biclusters(data, preset=preset)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
