"""Two bit instructions that Numba does not name, for use in compiled functions."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """The number of set bits of an int64."""
    return types.int64(types.int64), lambda _, builder, __, given: builder.ctpop(*given)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit of an int64 that is not 0."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.cttz(*given, context.get_constant(types.boolean, True))

    return types.int64(types.int64), generate
