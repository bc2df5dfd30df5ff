"""What every result has: a record of the run that made it, a summary, and a way to be saved."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuclust.backends import backend_name
from gpuclust.version import __version__

if TYPE_CHECKING:
    from pathlib import Path

    from gpuclust.data.prepare import Prepared


@dataclass(frozen=True)
class RunInfo:
    """How a result was made.

    Attributes
    ----------
    version, backend
        The gpuclust release and the backend that ran.
    seed, parameters
        Every setting that decides the result, with defaults and presets filled in.
    checksum, shape
        Of the matrix as it was given, samples x genes.
    steps
        What was done to the matrix before the analysis, in plain words.
    findings
        What in the matrix could distort the analysis.
    command
        The command that repeats the run, if a command made it.
    """

    version: str
    backend: str
    seed: int
    parameters: dict[str, Any]
    checksum: str
    shape: tuple[int, int]
    steps: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    command: str | None = None

    @classmethod
    def of(cls, prepared: Prepared, seed: int, parameters: Mapping[str, Any]) -> RunInfo:
        """The record of analysing `prepared`. Parameters are kept as JSON would hold them."""
        return cls(
            version=__version__,
            backend=backend_name(),
            seed=seed,
            parameters=_as_json(parameters),
            checksum=prepared.checksum,
            shape=(int(prepared.shape[0]), int(prepared.shape[1])),
            steps=prepared.steps,
            findings=prepared.findings,
        )

    def noting(
        self, *, steps: Iterable[str] = (), findings: Iterable[str] = (), **parameters: Any
    ) -> RunInfo:
        """This record, with more steps, findings and parameters."""
        return replace(
            self,
            parameters=self.parameters | _as_json(parameters),
            steps=(*self.steps, *steps),
            findings=(*self.findings, *findings),
        )


def _as_json(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(dict(parameters), default=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return getattr(value, "__qualname__", None) or repr(value)


def draw_report(result: Result, path: Path) -> None:
    """Write the page of a result that has one. Only then is Matplotlib imported."""
    from gpuclust import report

    if report.has_report(result):
        report.write_report(result, path)


class Tables:
    """The base of a saved dataclass, whose tables have the same types under every pandas."""

    def __post_init__(self) -> None:
        from gpuclust.data.names import with_object_text

        vars(self).update({name: with_object_text(value) for name, value in vars(self).items()})


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(Tables):
    """The base of every result: a frozen dataclass whose fields are all that is saved."""

    run: RunInfo

    def __init_subclass__(cls) -> None:
        # @dataclass leaves a class's own __repr__ alone, but would shadow an inherited one.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    def summary(self) -> str:
        """The answer in a few lines of plain words."""
        raise NotImplementedError

    def save(
        self, folder: str | os.PathLike[str], *, overwrite: bool = False, report: bool = True
    ) -> Path:
        """Write the result as a folder of tables, which `gpuclust.load` reads back.

        Parameters
        ----------
        folder
            Where to write. The result appears there whole or not at all.
        overwrite
            Replace an earlier result. Files that gpuclust did not write are never removed.
        report
            Also draw ``report.html``, if this kind of result has a report.

        Returns
        -------
        The folder.
        """
        from gpuclust.io.results.folder import save

        return save(self, folder, overwrite=overwrite, draw=draw_report if report else None)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(self.summary())}</pre>'
