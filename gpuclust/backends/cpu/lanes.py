"""SIMD values for Numba.

Numba vectorises simple loops, but will not keep a tile of sums in registers across a loop, which
is what makes the inner loops here run near the processor's peak. A value is WIDTH doubles, or
MASK_WIDTH 32-bit integers, one for each low bit of a mask. LLVM maps them to any instruction set.

This rests on Numba's internals, so pyproject.toml bounds its version. With the quickest plain loops
instead, on one AVX2 core, the paper's bicluster search of the lymphoma data takes 1.5 times as long
(14.4 s against 9.4 s), and scores at 500 x 10,000 take 1.0 (Manhattan) to 1.24 times (maximum).
"""

import operator
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDTH = 16 if "+avx512f" in _FEATURES else 8
"""Four values and their operands must fit in the registers. Numba's cache is kept by processor."""
MASK_WIDTH = 16
_INT32 = ir.IntType(32)
_MASK = ir.VectorType(ir.IntType(1), MASK_WIDTH)
_BITS = ir.IntType(MASK_WIDTH)


class _Lanes(types.Type):
    def __init__(self, real: bool) -> None:
        self.real, self.count = real, WIDTH if real else MASK_WIDTH
        super().__init__("RealLanes" if real else "IntegerLanes")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.DoubleType() if self.real else _INT32, self.count)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


_reals, _integers = _Lanes(True), _Lanes(False)


def _typed(signature: Any, build: Any) -> Any:
    """An intrinsic's definition, where `build` needs only the builder and the arguments."""
    return signature, lambda context, builder, _, arguments: build(builder, *arguments)


def _address(context: Any, builder: Any, array: Any, arguments: Any, lanes: _Lanes) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_data_type(array.dtype), lanes.count)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer()), vector


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The lanes at a flat `offset` of a C-contiguous float64, int32 or int16 array."""
    lanes = _reals if array.dtype == types.float64 else _integers

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, stored = _address(context, builder, array, arguments, lanes)
        value = builder.load(address, align=2, typ=stored)
        return value if stored == lanes.vector else builder.sext(value, lanes.vector)

    return lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes at a flat `offset` of a C-contiguous float64 or int32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, arguments, lanes)[0], align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line at a flat `offset`, which may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments, _reals)[0]
        address = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(_INT32, (0, 2, 1)))

    return types.void(array, types.intp), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in every lane."""
    lanes, scalar = (_reals, number) if number == types.float64 else (_integers, types.int32)

    def build(builder: Any, value: Any) -> Any:
        first = builder.insert_element(lanes.vector(ir.Undefined), value, _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, lanes.count)(None))

    return _typed(lanes(scalar), build)


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    """The absolute values of real lanes."""
    return _typed(a(a), lambda builder, x: _call(builder, f"llvm.fabs.v{WIDTH}f64", x.type, x))


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` for real lanes, fused where the processor can."""
    name = f"llvm.fmuladd.v{WIDTH}f64"
    return _typed(a(a, b, c), lambda builder, *x: _call(builder, name, a.vector, *x))


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """The larger of two lanes, and the second where the first is NaN."""
    compare = "fcmp_ordered" if a.real else "icmp_signed"
    return _typed(a(a, b), lambda do, x, y: do.select(getattr(do, compare)(">", x, y), x, y))


@intrinsic
def only(_: Any, mask: Any, a: Any) -> Any:
    """The integer lanes whose bit is set in `mask`, and 0 in the others."""

    def build(do: Any, bits: Any, x: Any) -> Any:
        return do.select(do.bitcast(do.trunc(bits, _BITS), _MASK), x, x.type(None))

    return _typed(a(types.int64, a), build)


@intrinsic
def where_above(_: Any, a: Any, b: Any) -> Any:
    """The mask of the integer lanes in which `a` exceeds `b`."""

    def build(do: Any, x: Any, y: Any) -> Any:
        return do.zext(do.bitcast(do.icmp_signed(">", x, y), _BITS), ir.IntType(64))

    return _typed(types.int64(a, b), build)


@intrinsic
def largest(_: Any, a: Any) -> Any:
    """The largest of the integer lanes."""
    name = f"llvm.vector.reduce.smax.v{MASK_WIDTH}i32"
    return _typed(types.int32(a), lambda builder, x: _call(builder, name, _INT32, x))


def _overload(symbol: Any, real: str, integer: str) -> None:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return _typed(a(a, b), lambda do, x, y: getattr(do, real if a.real else integer)(x, y))

    def implementation(a, b):  # type: ignore[no-untyped-def]
        return (lambda a, b: operation(a, b)) if isinstance(a, _Lanes) and a == b else None

    overload(symbol)(implementation)


_overload(operator.add, "fadd", "add")
_overload(operator.sub, "fsub", "sub")
_overload(operator.mul, "fmul", "mul")
_overload(operator.truediv, "fdiv", "sdiv")
