"""Saves a result of each kind with the gpuclust that is imported: ``python make.py ARCHIVE``.

Run it once for each released format, with that release's commit on PYTHONPATH.
format1.tar.xz is from commit f74c9a3. The data is simulated.
"""

import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import gpuclust
from gpuclust.cli import run

COMMANDS = """
stability matrix.tsv --labels labels.tsv --replicates 10 --out stability
stability matrix.tsv --preset paper -k 3 --no-verdict --replicates 10 --out scores
bicluster matrix.tsv --labels labels.tsv --batch study --gene-sets sets.gmt --out default
annotate default --gene-sets sets.gmt --runs 5
bicluster matrix.tsv --preset paper --control --max-biclusters 8 --gene-sets sets.gmt --out paper
annotate paper --gene-sets sets.gmt --runs 5
consensus matrix.tsv --replicates 20 --max-k 4 --out consensus
bootstrap matrix.tsv --replicates 20 --out bootstrap
noise matrix.tsv -k 3 --replicates 5 --out noise
"""


def write_inputs():
    """Three groups of twelve samples with forty genes each, and an outlier."""
    values = np.random.default_rng(0).normal(size=(400, 37))
    for group in range(3):
        values[40 * group : 40 * group + 40, 12 * group : 12 * group + 12] += 4
    values[:, 36] *= 4
    values[5, 7] = np.nan
    genes = ["=1+1", "007", *(f"gene{n}" for n in range(2, 400))]
    samples = pd.Index([f"s{n}" for n in range(37)], name="sample")
    pd.DataFrame(values.round(2), genes, samples).to_csv("matrix.tsv", sep="\t")
    labels = {"type": ["ABCC"[n // 12] for n in range(37)], "study": [*"xy" * 18, "x"]}
    pd.DataFrame(labels, samples).to_csv("labels.tsv", sep="\t")
    sets = ("\t".join([f"set{n}", "", *genes[n : n + 34]]) for n in range(0, 400, 40))
    Path("sets.gmt").write_text("\n".join(sets) + "\n")


def main(archive):
    archive = Path(archive).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        for line in COMMANDS.strip().splitlines():
            assert run([*line.split(), "--quiet"]) == 0
        matrix = gpuclust.read_matrix("matrix.tsv")
        gpuclust.estimate_k(matrix).save("k")
        gpuclust.random_graph_control(matrix, max_biclusters=8).save("control")
        with tarfile.open(archive, "w:xz") as packed:
            for saved in sorted(Path().glob("*/run.json")):
                packed.add(saved.parent)


if __name__ == "__main__":
    main(*sys.argv[1:])
