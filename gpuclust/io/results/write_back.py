"""Writing a result back into the AnnData that it came from."""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.biclustering.result import BiclusterResult
from gpuclust.data.names import as_text, tell_apart
from gpuclust.errors import InputError
from gpuclust.phrases import listed
from gpuclust.result import Result

# Tables that go to obs, obsm or varm, or came from there, are not repeated in uns.
_PLACED_ELSEWHERE = ("run", "membership", "members", "labels")


def add_to_anndata(adata: Any, result: Result, *, key: str | None = None) -> None:
    """Write `result` into `adata`, in place, matching samples and genes by name.

    For clusters, ``obs[key]`` is each sample's cluster or "outlier", and ``obs[key_confidence]``
    and so on are the other columns of ``membership``. ``obsm[key]`` is 1 where a sample is in a
    cluster, and ``varm[key]`` holds the effects of each cluster's marker genes. When genes were
    clustered, obs and var change places.

    For biclusters, ``obsm[key]`` and ``varm[key]`` hold each member's sign, one column a bicluster,
    and ``obs[key]`` counts a sample's biclusters.

    ``uns[key]`` holds the record of the run and the remaining tables.

    Parameters
    ----------
    adata : AnnData
        The data that was analysed, or data that includes it. Other samples get missing values.
    result
        From any analysis, or from `load`.
    key
        The name of the entries, which replace any of that name. By default ``"gpuclust"`` for
        clusters and ``"gpuclust_biclusters"`` for biclusters.
    """
    samples, genes = as_text(adata.obs_names), tell_apart(as_text(adata.var_names))[0]
    if isinstance(result, BiclusterResult):
        key = key or "gpuclust_biclusters"
        _check_names(result.conditions, samples)
        signs = sign_matrix(result, "condition", samples).set_axis(adata.obs_names)
        adata.obs[key] = (signs != 0).sum(axis=1)
        adata.obsm[key] = signs
        adata.varm[key] = sign_matrix(result, "gene", genes).set_axis(adata.var_names)
    else:
        key = key or "gpuclust"
        if hasattr(result, "membership"):
            sides = [("obs", samples), ("var", genes)]
            clustered, other = (
                sides[::-1] if result.run.parameters.get("axis") == "genes" else sides
            )
            _add_clusters(adata, result, key, *clustered)
            _add_markers(adata, result, key, *other)
    adata.uns[key] = _record(result)


def sign_matrix(result: BiclusterResult, axis: str, names: pd.Index) -> pd.DataFrame:
    """`names` x biclusters: the sign of each member on that `axis`, and 0 for the rest."""
    members = result.members[result.members["axis"] == axis]
    numbers = result.biclusters["bicluster"]
    return _spread(members["name"], members["bicluster"], members["sign"], names, numbers, np.int8)


def _spread(
    at: pd.Series, group: pd.Series, value: Any, names: pd.Index, numbers: pd.Series, dtype: Any
) -> pd.DataFrame:
    """A long table as a matrix of `names` x `numbers`, which is 0 where it has no row."""
    matrix = np.zeros((len(names), len(numbers)), dtype)
    rows, columns = names.get_indexer(at), pd.Index(numbers).get_indexer(group)
    known = (rows >= 0) & (columns >= 0)
    matrix[rows[known], columns[known]] = np.broadcast_to(value, len(at))[known]
    return pd.DataFrame(matrix, index=names, columns=[str(number) for number in numbers])


def _add_clusters(adata: Any, result: Any, key: str, side: str, names: pd.Index) -> None:
    membership, index = result.membership, getattr(adata, f"{side}_names")
    _check_names(pd.Index(membership["sample"]), names)
    for name, column in membership.set_index("sample").items():
        if name in ("cluster", "second_cluster") or name.removeprefix("k").isdigit():
            column = _as_classes(column, zero="outlier" if name == "cluster" else "none")
        elif column.dtype == bool:
            column = column.astype("boolean")
        elif column.dtype == object:
            column = column.astype("category")
        title = key if name == "cluster" else f"{key}_{name}"
        getattr(adata, side)[title] = column.reindex(names).array
    if "cluster" in membership:
        sample, cluster = membership["sample"], membership["cluster"]
        numbers = cluster[cluster > 0].drop_duplicates().sort_values()
        inside = _spread(sample, cluster, 1, names, numbers, np.int8)
        getattr(adata, f"{side}m")[key] = inside.set_axis(index)


def _add_markers(adata: Any, result: Any, key: str, side: str, names: pd.Index) -> None:
    slot, markers = getattr(adata, f"{side}m"), getattr(result, "markers", None)
    slot.pop(key, None)  # those of an earlier result would not describe these clusters
    if markers is not None:
        numbers = result.clusters["cluster"]
        effects = _spread(markers.gene, markers.cluster, markers.effect, names, numbers, float)
        slot[key] = effects.set_axis(getattr(adata, f"{side}_names"))


def _as_classes(numbers: pd.Series, zero: str) -> pd.Series:
    """Cluster numbers as categories of text, which scanpy's plots expect."""
    present = sorted(set(numbers), key=lambda number: (number == 0, number))
    titles = [str(number or zero) for number in present]
    return numbers.astype(pd.CategoricalDtype(present)).cat.rename_categories(titles)


def _check_names(analysed: pd.Index, names: pd.Index) -> None:
    if not names.is_unique:
        raise InputError("the AnnData's obs_names are repeated; call obs_names_make_unique()")
    if not analysed.isin(names).any():
        raise InputError(
            f"the result is about {listed(analysed, 3)}, but the AnnData has {listed(names, 3)}; "
            "give the AnnData that was analysed"
        )


def _record(result: Result) -> dict[str, Any]:
    """The rest of the result, in the types that an h5ad file can hold."""
    run = asdict(result.run)
    record = {name: list(v) if isinstance(v, tuple) else v for name, v in run.items()}
    for field in fields(result):
        value = getattr(result, field.name)
        value = getattr(value, "table", value)
        if field.name not in _PLACED_ELSEWHERE and isinstance(value, pd.DataFrame | int | float):
            record[field.name] = _without_gaps(value) if isinstance(value, pd.DataFrame) else value
    record["parameters"] = _without_none(run["parameters"])
    return _without_none(record)


def _without_gaps(table: pd.DataFrame) -> pd.DataFrame:
    """An h5ad file has no place for missing text, such as the symbol of a gene that has none."""
    text = [title for title, dtype in table.dtypes.items() if dtype.kind == "O"]
    return table.assign(**{title: table[title].where(table[title].notna(), "") for title in text})


def _without_none(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if value is not None}
