"""A look at the data without analysing it, as ``gpuclust inspect`` prints it."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuclust.data.distortions import find_distortions
from gpuclust.data.labels import is_measurement, sample_annotations
from gpuclust.data.matrix import as_matrix
from gpuclust.data.normalisation import LARGEST_PANEL, comparable_values
from gpuclust.data.prepare import uninformative_genes, usable_samples
from gpuclust.data.survey import survey
from gpuclust.data.transforms import choose_transform
from gpuclust.errors import InputError
from gpuclust.runtime.execution import running


def inspect_matrix(data: Any, *, labels: Any = None) -> dict[str, Any]:
    """Describe `data`, and say what could distort an analysis of it.

    Parameters
    ----------
    data, labels
        As for an analysis.

    Returns
    -------
    dict
        Plain data: the numbers of ``samples``, ``genes`` and ``missing`` values; the ``lowest``
        and ``highest`` value; ``labels``, the size of each class in each column;
        ``measurements``, the other columns of the labels; ``steps``, what was set aside and what
        transform "auto" would do; and ``findings``.
    """
    with running():
        matrix = as_matrix(data)
        classes, findings = sample_annotations(matrix, labels)
        seen = survey(matrix)
        steps = list(matrix.notes)
        try:
            usable, of_usable, empty = usable_samples(matrix, seen)
        except InputError as error:
            findings.append(f"It cannot be analysed: {error}.")
        else:
            transform = choose_transform("auto", usable, of_usable)
            account = comparable_values(usable, of_usable, transform, LARGEST_PANEL + 1)[1]
            steps += [account, *uninformative_genes(usable, of_usable, dropped=False)]
            findings += empty + find_distortions(usable, of_usable, transform)
    columns = {} if classes is None else dict(classes.items())
    return {
        "samples": len(matrix.samples),
        "genes": len(matrix.genes),
        "missing": int(np.sum(seen.gene_missing)),
        "lowest": seen.lowest,
        "highest": seen.highest,
        "labels": {
            name: column.value_counts().to_dict()
            for name, column in columns.items()
            if not is_measurement(column)
        },
        "measurements": [name for name, column in columns.items() if is_measurement(column)],
        "steps": steps,
        "findings": findings,
    }
