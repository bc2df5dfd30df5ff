"""The one way to declare and check options: annotate them, and mark the function `checked`.

``Literal[...]`` gives an option's choices, ``bool`` a flag, and ``Annotated[int, Whole(...)]`` or
``Annotated[float, Number(...)]`` its range. Options that several functions share stand in a
``TypedDict``, taken as ``**options: Unpack[...]``.
"""

import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from gpuclust.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Whole:
    """A whole number from `least` to `most`. True is not a number."""

    least: int
    most: float = math.inf

    def accepts(self, value: Any) -> bool:
        return _is(numbers.Integral, value) and self.least <= value <= self.most

    def __str__(self) -> str:
        end = "up" if self.most == math.inf else f"to {self.most}"
        return f"a whole number from {self.least} {end}"


@dataclass(frozen=True, kw_only=True)
class Number:
    """A finite number within whichever limits are given. A refusal ends with the `hint`."""

    above: float = -math.inf
    at_least: float = -math.inf
    below: float = math.inf
    at_most: float = math.inf
    hint: str = ""

    def accepts(self, value: Any) -> bool:
        if not _is(numbers.Real, value):
            return False
        return self.above < value < self.below and self.at_least <= value <= self.at_most

    def __str__(self) -> str:
        words = "above", "at least", "below", "at most"
        limits = zip(words, (self.above, self.at_least, self.below, self.at_most), strict=True)
        span = " and ".join(f"{word} {limit:g}" for word, limit in limits if math.isfinite(limit))
        return f"a number {span} ({self.hint})" if self.hint else f"a number {span}"


@dataclass(frozen=True)
class _OneOf:
    choices: tuple[str, ...]

    def accepts(self, value: Any) -> bool:
        return isinstance(value, str) and value in self.choices

    def __str__(self) -> str:
        return f"one of {', '.join(self.choices)}" if self.choices[1:] else repr(self.choices[0])


class _Flag:
    def accepts(self, value: Any) -> bool:
        return isinstance(value, bool | np.bool_)

    def __str__(self) -> str:
        return "True or False"


Count = Annotated[int, Whole(1)]
Share = Annotated[float, Number(above=0, at_most=1)]
Chance = Annotated[float, Number(above=0, below=1)]
Preset = Literal["default", "paper"]


def check(name: str, value: Any, annotation: Any) -> Any:
    """`value`, as a plain Python one, if `annotation` allows it. Other annotations allow all."""
    is_union = get_origin(annotation) in (Union, UnionType)
    kinds = get_args(annotation) if is_union else (annotation,)
    rules = [_rule(kind) for kind in kinds if kind is not NoneType]
    if None in rules or (value is None and NoneType in kinds):
        return value
    if not any(rule.accepts(value) for rule in rules):
        raise InputError(f"{name} must be {', or '.join(map(str, rules))}, not {value!r}")
    return value.item() if isinstance(value, np.generic) else value


def checked(function: Function) -> Function:
    """Check each argument against its annotation, and list shared options in the signature."""
    annotations, signature = get_type_hints(function, include_extras=True), _spelled_out(function)
    if shared := _shared_options(function):
        annotations |= get_type_hints(shared, include_extras=True)

    @wraps(function)
    def checking(*arguments: Any, **keywords: Any) -> Any:
        try:
            call = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        for name, value in call.arguments.items():
            call.arguments[name] = check(name, value, annotations[name])
        return function(*call.args, **call.kwargs)

    checking.__signature__ = signature  # type: ignore[attr-defined]
    return checking  # type: ignore[return-value]


def with_preset(presets: Mapping[str, Mapping[str, Any]], options: Mapping[str, Any]) -> dict:
    """The settings of the preset that `options` names, overridden by those that are not None.

    A setting that only another preset lists is refused.
    """
    preset = options.get("preset") or "default"
    settings = {"preset": preset, **presets[preset]}
    for other, names in presets.items():
        for name in names:
            if options.get(name) is None:
                continue
            if name not in settings:
                raise InputError(
                    f"{name} has no meaning for the {preset} preset: leave it out, or use preset "
                    f"{other}"
                )
            settings[name] = options[name]
    return settings


def _is(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _rule(kind: Any) -> Any:
    if get_origin(kind) is Annotated:
        return get_args(kind)[1]
    if get_origin(kind) is Literal:
        return _OneOf(get_args(kind))
    return _Flag() if kind is bool else None


def _shared_options(function: Callable[..., Any]) -> Any:
    """The TypedDict that `function` unpacks, or None."""
    name = inspect.getfullargspec(function).varkw
    return name and get_args(get_type_hints(function)[name])[0]


def _spelled_out(function: Callable[..., Any]) -> inspect.Signature:
    """The signature with a keyword for each shared option, as `help` and notebooks show it."""
    signature, plain = inspect.signature(function), get_type_hints(function)
    parameters = [
        parameter.replace(annotation=plain[name])
        for name, parameter in signature.parameters.items()
        if parameter.kind is not parameter.VAR_KEYWORD
    ]
    if shared := _shared_options(function):
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in get_type_hints(shared).items()
        ]
    return signature.replace(parameters=parameters)
