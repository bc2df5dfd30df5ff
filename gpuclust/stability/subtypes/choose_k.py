"""The first of the paper's two stages: estimate k, and set the outliers aside."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from gpuclust.errors import InputError
from gpuclust.phrases import counted
from gpuclust.stability.cohort import Cohort
from gpuclust.stability.subtypes.ben_hur import ben_hur_similarity, steadiest_k
from gpuclust.stability.subtypes.consolidation import ward_tree_around
from gpuclust.stability.subtypes.factors import hiding_factors, without_factors
from gpuclust.stability.subtypes.gaps import separations
from gpuclust.stability.subtypes.groups import find_groups
from gpuclust.stability.subtypes.neighbours import FEWEST_SAMPLES
from gpuclust.stability.subtypes.structure import REFERENCE_SAMPLES, Structure, find_structure
from gpuclust.stability.trees.partitions import renumbered, without_strays
from gpuclust.stability.trees.resampling import Subsampler, subsample
from gpuclust.stability.wording import METHOD_FAILS

K_RULES = ("reference", "ben-hur")
MOST_STRAY_CUTS = 200
PLAIN_SEPARATION = 2.5
EVEN_NOISE = 0.1


@dataclass(frozen=True)
class Choice:
    """The `cohort` as clustered, its `core` of `kept` samples, their `labels` and `tree`."""

    cohort: Cohort
    core: Cohort
    kept: np.ndarray
    labels: np.ndarray
    tree: np.ndarray | None
    structure: Structure
    similarity: pd.DataFrame | None


def choose_k(cohort: Cohort, max_k: int, rule: str, with_similarity: bool) -> Choice:
    """Estimate k by `rule`. Under either rule, data that is no better than the reference has 1."""
    if len(cohort.names) < FEWEST_SAMPLES:
        raise InputError(
            f"{len(cohort.names)} {cohort.settings['axis']} are too few to estimate the number of "
            f"clusters, which takes {FEWEST_SAMPLES}; give k"
        )
    # Only the method that the structure is sought with may have its data or clusters mended.
    ours = (cohort.method.metric, cohort.method.linkage, rule) == ("euclidean", "ward", "reference")
    structure, groups = _search(cohort, max_k)
    # Where structure dominates and divides, its strong components are finer subtypes, not factors.
    may_be_hidden = (structure.noisy or groups.max() < 1) and not _stand_clear(structure, groups)
    if ours and may_be_hidden and cohort.settings["scale"] == "robust":
        unchanged = cohort, structure, groups
        cohort, structure, groups = _behind_factors(cohort, structure, max_k) or unchanged
    similarity = None
    if with_similarity or rule == "ben-hur":
        similarity = ben_hur_similarity(cohort, structure.core, max_k)
    mended = ours and structure.noisy and groups.max() > 0
    if groups.max() > 0 and not mended:
        if rule == "ben-hur":
            # Shedding one stray after another is steady too, so only real clusters are counted.
            k = steadiest_k(similarity)
            cut = Subsampler(cohort.method, range(k, k + 1))
            groups = without_strays(cut(cohort.input(), structure.core)[0])
        groups = _method_groups(cohort, structure.place >= 0, max(2, int(groups.max()) + 1))
    kept = groups >= 0
    core = cohort.only(kept)
    if mended:
        core = _levelled(core, structure, structure.place[kept])
    labels, tree = core.cluster(int(groups.max()) + 1)
    if mended and not np.array_equal(labels, wanted := renumbered(groups[kept])):
        labels, tree = wanted, ward_tree_around(core.method.levelled(core.input()), wanted)
        cohort.prepared.steps.append(
            "Moved each sample to the cluster with the nearest mean, and grew the tree around "
            "those clusters, because noise makes up most of the distances."
        )
    return Choice(cohort, core, kept, labels, tree, structure, similarity)


def _levelled(core: Cohort, structure: Structure, place: np.ndarray) -> Cohort:
    """Have every tree level the noise as the search did, if it is uneven or replicates share it."""
    noise = structure.noise
    assert noise is not None
    if len(np.unique(place)) == len(place) and (noise / noise.mean()).std() <= EVEN_NOISE:
        return core
    wanted = squareform(structure.distances[np.ix_(place, place)], checks=False) ** 2
    wanted[wanted == 0] = 2 * np.median(noise)
    squared = np.square(core.distances)
    core.prepared.steps.append("Levelled the samples' own noise in the distances of every tree.")
    return replace(core, method=replace(core.method, levelling=(wanted - squared) / squared.sum()))


def _search(cohort: Cohort, max_k: int) -> tuple[Structure, np.ndarray]:
    structure = find_structure(*cohort.for_reference(), max_k, cohort.rng("reference"))
    return structure, find_groups(structure, max_k, cohort.rng("gaps"))


def _stand_clear(structure: Structure, groups: np.ndarray) -> bool:
    apart = separations(structure.distances, groups[structure.core]).min()
    return bool(PLAIN_SEPARATION < apart < np.inf)


def _behind_factors(
    cohort: Cohort, structure: Structure, max_k: int
) -> tuple[Cohort, Structure, np.ndarray] | None:
    """Search again without continuous factors, if that leaves groups that all stand clear."""
    rng = cohort.rng("factors")
    tested = subsample(rng, np.arange(len(structure.core)), REFERENCE_SAMPLES)
    factors = hiding_factors(structure.distances[np.ix_(tested, tested)], rng)
    if not factors.size:
        return None
    cohort = replace(cohort, values=without_factors(cohort.values, structure.core[tested], factors))
    structure, groups = _search(cohort, max_k)
    if not _stand_clear(structure, groups):
        return None
    removed = counted(factors.shape[1], "continuous factor")
    cohort.prepared.steps.append(f"Removed {removed} that varied within the clusters and hid them.")
    cohort.prepared.findings.append(
        f"The clusters were hidden by {removed}, now removed. Scores and markers are of what "
        "is left; give k to cluster the data as it is."
    )
    return cohort, structure, groups


def _method_groups(cohort: Cohort, kept: np.ndarray, k: int) -> np.ndarray:
    """The method's own `k` clusters of the `kept` samples, with strays left out."""
    chosen = np.flatnonzero(kept)
    # Some linkages spend their first cuts on strays, so cut until k clusters are left.
    deepest = k + min(len(chosen) // 5, MOST_STRAY_CUTS) if cohort.method.is_tree else k
    cuts = Subsampler(cohort.method, range(k, min(deepest, len(chosen)) + 1))(
        cohort.input(), chosen
    )
    groups = max(map(without_strays, cuts), key=lambda groups: min(k, groups.max() + 1))
    if groups.max() > 0:
        return groups
    cohort.prepared.findings.append(METHOD_FAILS)
    return np.where(kept, 0, -1)
