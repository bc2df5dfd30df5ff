"""Every public function checks its options in one way, and its help tells the truth about them."""

import ast
import inspect
import re

import numpy as np
import pytest

import gpuclust
from gpuclust import InputError
from gpuclust.biclustering.options import PRESETS as BICLUSTER_PRESETS
from gpuclust.stability.options import PRESETS as STABILITY_PRESETS

FUNCTIONS = {
    name: function
    for name in gpuclust.__all__
    if inspect.isfunction(function := getattr(gpuclust, name))
}
PRESETS = {"cluster_stability": STABILITY_PRESETS, "find_biclusters": BICLUSTER_PRESETS}
STATED = re.compile(r"(?m)^(\w+) : .*?(?:, default (.+?))?(?:, paper (.+))?$")


def keywords(function):
    return inspect.signature(function).parameters


def call(function, **options):
    """Options are checked before the data is looked at, so it need not be usable."""
    required = [name for name, its in keywords(function).items() if its.default is its.empty]
    return function(**dict.fromkeys(required, 2) | options)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        (name, option)
        for name, function in FUNCTIONS.items()
        for option, parameter in keywords(function).items()
        if parameter.kind is parameter.KEYWORD_ONLY
        and parameter.annotation in (int, float, int | None, float | None)
    ],
)
def test_true_and_nan_are_numbers_nowhere(name, option):
    for value in (True, np.True_, np.nan, "2", -1):
        with pytest.raises(InputError, match=f"^{option} must be a"):
            call(FUNCTIONS[name], **{option: value})


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_is_in_the_signature_and_no_other_is_taken(name):
    assert all(its.kind is not its.VAR_KEYWORD for its in keywords(FUNCTIONS[name]).values())
    with pytest.raises(TypeError, match="unexpected keyword argument 'colour'"):
        call(FUNCTIONS[name], colour=1)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_docstring_gives_the_real_defaults(name):
    parameters, presets = keywords(FUNCTIONS[name]), PRESETS.get(name, {"default": {}, "paper": {}})
    stated = {option: both for option, *both in STATED.findall(inspect.getdoc(FUNCTIONS[name]))}
    for option in stated.keys() & parameters.keys():
        default, paper = (ast.literal_eval(text or "None") for text in stated[option])
        if default is not None or option in presets["paper"]:
            assert default == presets["default"].get(option, parameters[option].default), option
            assert (default if paper is None else paper) == presets["paper"].get(option, default)
    assert {option for option, value in presets["paper"].items() if value} <= stated.keys()


def test_numpy_numbers_are_taken_as_plain_ones():
    data = np.random.default_rng(0).normal(size=(8, 20))
    options = {"replicates": np.int32(2), "top_genes": np.int64(10), "verdict": np.False_}
    result = gpuclust.cluster_stability(data, np.int64(2), **options)
    assert result.k == 2
    assert {name: result.run.parameters[name] for name in options} == options
