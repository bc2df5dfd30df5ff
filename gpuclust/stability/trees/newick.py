"""A tree as Newick text."""

import re
from collections.abc import Sequence

import numpy as np


def newick(tree: np.ndarray, leaves: Sequence[str], labels: Sequence[str] | None = None) -> str:
    """Newick text for a SciPy linkage matrix, with one label for each merge."""
    nodes = {leaf: _quoted(str(name)) for leaf, name in enumerate(leaves)}
    heights = np.concatenate([np.zeros(len(leaves)), tree[:, 2]])
    for merge, children in enumerate(tree[:, :2].astype(int), start=len(leaves)):
        branches = (f"{nodes.pop(c)}:{heights[merge] - heights[c]:.6g}" for c in children)
        nodes[merge] = f"({','.join(branches)}){labels[merge - len(leaves)] if labels else ''}"
    return nodes.popitem()[1] + ";"


def _quoted(name: str) -> str:
    # Unquoted, an underscore would be read back as a space.
    return name if re.fullmatch(r"[A-Za-z0-9.-]+", name) else "'" + name.replace("'", "''") + "'"
