"""A folder with one file for each sample, or one subfolder for each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from gpuclust.data.matrix import Matrix, check_fits, named_matrix
from gpuclust.errors import InputError
from gpuclust.io.readers.layout.names import matching
from gpuclust.io.readers.text import OPENERS, reading
from gpuclust.phrases import counted, listed

_ABOUT_FOLDER = re.compile(r"(?i)(read_?me|manifest|annotations|metadata|sample_?sheet)\b")
_CHOOSE = "move it away, or choose the files with --samples PATTERN"


def read_folder(
    folder: Path, pattern: str | None, read: Callable[[Path, str | None], Matrix]
) -> Matrix:
    """Join the files' samples by gene. `read` takes a file and a pattern for its column.

    `pattern` chooses among the files or, if it matches none, among the columns of each.
    """
    found = sorted(path.relative_to(folder) for at in ("*", "*/*") for path in folder.glob(at))
    found = [p for p in found if (folder / p).is_file() and not re.search(r"(^|/)\.", p.as_posix())]
    files = [path for path in found if not _ABOUT_FOLDER.match(path.name)]
    if pattern is not None:
        with suppress(InputError):
            files = [files[at] for at in matching([path.as_posix() for path in files], pattern)]
            pattern = None

    def sample(file: Path) -> Matrix:
        with reading(folder / file, shown=file) as path:
            matrix = read(path, pattern)
            if len(matrix.samples) > 1:
                raise InputError("it has several samples; give this file itself as the matrix")
            return matrix

    files = _of_one_kind(folder, files, sample)
    first, names = sample(files[0]), _sample_names(files)
    check_fits((len(files), len(first.genes)), float, "give fewer files")
    columns = {}
    for file in files:
        try:
            one = sample(file) if columns else first
        except InputError as error:
            raise InputError(f"{error}. If it is not a sample, {_CHOOSE}") from None
        same = one.genes.equals(first.genes)
        if not same and 2 * one.genes.isin(first.genes).sum() <= max(one.shape[1], first.shape[1]):
            raise InputError(f"{file} has other genes than {files[0]}; {_CHOOSE}")
        columns[file] = pd.Series(one.values[0], first.genes if same else one.genes)
    table = pd.concat(columns.values(), axis=1)
    notes = [f"Read {counted(len(files), 'file')} as one sample each, from {first.samples[0]!r}."]
    if skipped := sorted(set(found) - set(files)):
        notes.append(f"Did not read {listed(skipped)}.")
    if short := [file for file in files if len(columns[file]) < len(table)]:
        notes.append(f"Some genes are absent from {listed(short)}, and are missing values there.")
    samples = pd.Index(names, dtype=object)
    notes += first.notes
    return named_matrix(table.to_numpy().T, samples, table.index, None, notes, first.symbols)


def _of_one_kind(folder: Path, files: list[Path], sample: Callable[[Path], Matrix]) -> list[Path]:
    """Of the files with the same extension, the largest set that holds samples."""
    kinds = defaultdict(list)
    for file in files:
        kinds[(file.with_suffix("") if file.suffix in OPENERS else file).suffix].append(file)
    causes = []
    for kind in sorted(kinds.values(), key=lambda k: -sum((folder / f).stat().st_size for f in k)):
        try:
            sample(kind[0])
        except InputError as error:
            causes.append(f" ({error})")
        else:
            if len(kind) > 1:
                return kind
    raise InputError(
        f"this folder has neither a matrix.mtx nor a file for each sample{''.join(causes[:1])}"
    )


def _sample_names(files: list[Path]) -> list[str]:
    """The names of the files' own folders, or else their paths without the ending they share."""
    if len({file.parent for file in files}) == len(files):
        return [file.parent.name or file.stem for file in files]
    paths = [
        (file.with_suffix("") if file.suffix in OPENERS else file).as_posix() for file in files
    ]
    endings = (paths[0][found.start() :] for found in re.finditer(r"[._-]", paths[0]))
    ending = next((end for end in endings if all(path.endswith(end) for path in paths)), "")
    return [path.removesuffix(ending) for path in paths]
