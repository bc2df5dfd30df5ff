"""The options of a biclustering run, and the presets that fill them in."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from gpuclust.backends.seam import MAX_DEGREE, MAX_SEED_SIZE
from gpuclust.data.prepare import DataOptions, TopGenes
from gpuclust.data.transforms import TransformName
from gpuclust.errors import InputError
from gpuclust.options import Chance, Count, Number, Preset, Whole, with_preset

Scale = Literal["genes", "center", "none"]
SeedSize = Annotated[int, Whole(2, MAX_SEED_SIZE)]


class Options(DataOptions, total=False):
    """Keywords that `find_biclusters` documents. None means the preset's value."""

    scale: Scale | None
    min_values: Count | None
    max_degree: Annotated[int, Whole(2, MAX_DEGREE)] | None
    min_seed_size: SeedSize | None
    max_seed_size: SeedSize | None
    seeds_kept: Count | None
    overlap: Annotated[float, Number(at_least=0, at_most=1, hint="0.3 for 30%")] | None
    max_biclusters: Count | None
    signed: bool | None
    threshold: Annotated[float, Number(above=0)] | None
    weighting: Literal["likelihood", "binomial"] | None
    null: Literal["max-entropy", "monte-carlo"] | None
    p_c: Chance | Literal["auto"] | None


@dataclass(frozen=True)
class Settings:
    """What a run uses. None is a setting that has no part in it."""

    preset: Preset
    transform: TransformName
    top_genes: TopGenes
    scale: Scale
    max_degree: int
    min_seed_size: int
    max_seed_size: int
    seeds_kept: int
    overlap: float
    max_biclusters: int
    min_values: int | None = None
    signed: bool | None = None
    threshold: float | None = None
    weighting: str | None = None
    null: str | None = None
    p_c: float | Literal["auto"] | None = None


_PAPER: dict[str, Any] = {
    "transform": "none",
    "top_genes": "all",
    "scale": "genes",
    "min_values": None,
    "signed": True,
    "threshold": 1.0,
    "weighting": "likelihood",
    "null": "max-entropy",
    "p_c": 0.9,
    "max_degree": 40,
    "min_seed_size": 4,
    "max_seed_size": 6,
    "seeds_kept": 20,
    "overlap": 0.3,
    "max_biclusters": 500,
}
_DEFAULT: dict[str, Any] = {
    "transform": "auto",
    "top_genes": "all",
    "scale": "center",  # the search scales genes itself, and pools what it learns of their noise
    "min_values": None,
    "max_degree": 12,
    "min_seed_size": 3,
    "max_seed_size": 4,
    "seeds_kept": 1,
    "overlap": 0.4,
    "max_biclusters": 100,
}
# A preset accepts exactly the options that it lists.
PRESETS: dict[str, dict[str, Any]] = {"default": _DEFAULT, "paper": _PAPER}


def settings_of(preset: Preset | None, options: Options) -> Settings:
    """The preset's settings, overridden by what is given."""
    chosen = with_preset(PRESETS, {"preset": preset, **options})
    if chosen.get("weighting") == "binomial":
        for name in ("null", "p_c"):
            if options.get(name) is not None:
                raise InputError(
                    f"{name} has no meaning with binomial weighting: "
                    "leave it out, or use likelihood weighting"
                )
            chosen[name] = None
    settings = Settings(**chosen)
    if not settings.min_seed_size <= settings.max_seed_size <= settings.max_degree:
        raise InputError(
            f"min_seed_size ({settings.min_seed_size}), max_seed_size ({settings.max_seed_size}) "
            f"and max_degree ({settings.max_degree}) must each be no larger than the next"
        )
    return settings
