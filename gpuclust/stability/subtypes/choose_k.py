"""The first of the paper's two stages: estimate k, and set the outliers aside."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.spatial.distance import squareform

from gpuclust.errors import InputError
from gpuclust.phrases import counted
from gpuclust.randomness import stream
from gpuclust.stability.cohort import Cohort
from gpuclust.stability.subtypes.ben_hur import ben_hur_similarity, steadiest_k
from gpuclust.stability.subtypes.consolidation import ward_tree_around
from gpuclust.stability.subtypes.division import Division, search_groups
from gpuclust.stability.subtypes.factors import hiding_factors, without_factors
from gpuclust.stability.subtypes.gaps import separations
from gpuclust.stability.subtypes.neighbours import FEWEST_SAMPLES
from gpuclust.stability.subtypes.structure import REFERENCE_SAMPLES, Structure
from gpuclust.stability.trees.methods import Method
from gpuclust.stability.trees.partitions import renumbered, without_strays
from gpuclust.stability.trees.resampling import Subsampler, subsample

KRule = Literal["reference", "ben-hur"]
MOST_STRAY_CUTS = 200
PLAIN_SEPARATION = 2.5
EVEN_NOISE = 0.1
METHOD_FAILS = (
    "The data has clusters, but this method only peels off single samples; try Ward linkage."
)


def choose_k(
    cohort: Cohort, method: Method, max_k: int, rule: KRule, seed: int, with_similarity: bool
) -> Division:
    """Estimate k by `rule`. Under either rule, data that is no better than the reference has 1."""
    if len(cohort.names) < FEWEST_SAMPLES:
        raise InputError(
            f"{len(cohort.names)} {cohort.axis} are too few to estimate the number of "
            f"clusters, which takes {FEWEST_SAMPLES}; give k"
        )
    # Only the method that the structure is sought with may have its data or clusters mended.
    ours = (method.metric, method.linkage, rule) == ("euclidean", "ward", "reference")
    steps: list[str] = []
    findings: list[str] = []
    structure, groups = search_groups(cohort, max_k, seed)
    # Where structure dominates and divides, its strong components are finer subtypes, not factors.
    may_be_hidden = (structure.noisy or groups.max() < 1) and not _stand_clear(structure, groups)
    if (
        ours
        and may_be_hidden
        and cohort.robust
        and (found := _behind_factors(cohort, structure, max_k, seed))
    ):
        cohort, structure, groups, removed = found
        steps.append(f"Removed {removed} that varied within the clusters and hid them.")
        findings.append(
            f"The clusters were hidden by {removed}, now removed. Scores and markers are of what "
            "is left; give k to cluster the data as it is."
        )
    similarity = None
    if with_similarity or rule == "ben-hur":
        similarity = ben_hur_similarity(
            cohort, method, structure.core, max_k, stream(seed, "Ben-Hur")
        )
    mended = ours and structure.noisy and groups.max() > 0
    if groups.max() > 0 and not mended:
        if rule == "ben-hur":
            # Shedding one stray after another is steady too, so only real clusters are counted.
            k = steadiest_k(similarity)
            cut = Subsampler(method, range(k, k + 1))
            groups = without_strays(cut(cohort.input(method), structure.core)[0])
        groups = _method_groups(cohort, method, structure.place >= 0, max(2, int(groups.max()) + 1))
        if groups.max() < 1:
            findings.append(METHOD_FAILS)
    kept = groups >= 0
    core = cohort.only(kept)
    if mended and (levelling := _levelling(core, structure, structure.place[kept])) is not None:
        method = replace(method, levelling=levelling)
        steps.append("Levelled the samples' own noise in the distances of every tree.")
    labels, tree = core.cluster(method, int(groups.max()) + 1)
    if mended and not np.array_equal(labels, wanted := renumbered(groups[kept])):
        labels, tree = wanted, ward_tree_around(method.levelled(core.input(method)), wanted)
        steps.append(
            "Moved each sample to the cluster with the nearest mean, and grew the tree around "
            "those clusters, because noise makes up most of the distances."
        )
    return Division(
        cohort, core, method, labels, tree, kept,
        structure=structure, similarity=similarity, steps=tuple(steps), findings=tuple(findings),
    )  # fmt: skip


def _levelling(core: Cohort, structure: Structure, place: np.ndarray) -> np.ndarray | None:
    """What has every tree level the noise as the search did, if it is uneven or shared."""
    noise = structure.noise
    assert noise is not None
    if len(np.unique(place)) == len(place) and (noise / noise.mean()).std() <= EVEN_NOISE:
        return None
    wanted = squareform(structure.distances[np.ix_(place, place)], checks=False) ** 2
    wanted[wanted == 0] = 2 * np.median(noise)
    squared = np.square(core.distances)
    return (wanted - squared) / squared.sum()


def _stand_clear(structure: Structure, groups: np.ndarray) -> bool:
    apart = separations(structure.distances, groups[structure.core]).min()
    return bool(PLAIN_SEPARATION < apart < np.inf)


def _behind_factors(
    cohort: Cohort, structure: Structure, max_k: int, seed: int
) -> tuple[Cohort, Structure, np.ndarray, str] | None:
    """Search again without continuous factors, if that leaves groups that all stand clear."""
    rng = stream(seed, "factors")
    tested = subsample(rng, np.arange(len(structure.core)), REFERENCE_SAMPLES)
    factors = hiding_factors(structure.distances[np.ix_(tested, tested)], rng)
    if not factors.size:
        return None
    cohort = replace(cohort, values=without_factors(cohort.values, structure.core[tested], factors))
    structure, groups = search_groups(cohort, max_k, seed)
    if not _stand_clear(structure, groups):
        return None
    return cohort, structure, groups, counted(factors.shape[1], "continuous factor")


def _method_groups(cohort: Cohort, method: Method, kept: np.ndarray, k: int) -> np.ndarray:
    """The method's own `k` clusters of the `kept` samples, with strays left out."""
    chosen = np.flatnonzero(kept)
    # Some linkages spend their first cuts on strays, so cut until k clusters are left.
    deepest = k + min(len(chosen) // 5, MOST_STRAY_CUTS) if method.is_tree else k
    cuts = Subsampler(method, range(k, min(deepest, len(chosen)) + 1))(cohort.input(method), chosen)
    groups = max(map(without_strays, cuts), key=lambda groups: min(k, groups.max() + 1))
    return groups if groups.max() > 0 else np.where(kept, 0, -1)
