"""The two kinds of number that the compiled filter runs on, and the memory that holds them.

With one lane a number is a float. With more it is a dual number in a SIMD register: the value, then its
derivatives by several parameters. So one filter gives both the evidence and its gradient. `lanes` is always
a tuple of that length, since a tuple's length is known when a function is compiled.

The loops work on bare pointers: slices of arrays would cost more than the arithmetic on these tiny matrices.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

_FLAGS = ("contract", "reassoc", "nsz")
_INDEX = ir.IntType(32)
STACKED = 16  # how many numbers `on_stack` holds

# Numba supplies the first argument of an intrinsic, which its own annotations do not say.
intrinsic: Callable[[Any], Any] = extending.intrinsic


class Dual(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Dual{lanes}")


@register_model(Dual)
class DualModel(models.PrimitiveModel):
    def __init__(self, manager: Any, dual: Dual) -> None:
        super().__init__(manager, dual, ir.VectorType(ir.DoubleType(), dual.lanes))


def _kind(lanes: Any) -> Any:
    return types.float64 if len(lanes) == 1 else Dual(len(lanes))


def _with_first(builder: Any, vector: Any, first: Any) -> Any:
    return builder.insert_element(vector, first, _INDEX(0))


def _first_everywhere(builder: Any, vector: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, vector.type.count), None))


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=_FLAGS)


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b, flags=_FLAGS)


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    """The product rule. The first lane would count the value twice, so one of the two terms leaves it out."""
    slopes = _with_first(builder, a, ir.DoubleType()(0))
    first = builder.fmul(_first_everywhere(builder, a), b, flags=_FLAGS)
    return _add(builder, first, builder.fmul(slopes, _first_everywhere(builder, b), flags=_FLAGS))


def _define(symbol: Any, emit: Any) -> None:
    type_callable(symbol)(lambda context: lambda a, b: a if isinstance(a, Dual) and a == b else None)
    lower_builtin(symbol, Dual, Dual)(lambda context, builder, signature, arguments: emit(builder, *arguments))


_define(operator.add, _add)
_define(operator.iadd, _add)
_define(operator.sub, _subtract)
_define(operator.isub, _subtract)
_define(operator.mul, _multiply)


@intrinsic
def value(typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(arguments[0], _INDEX(0)) if isinstance(number, Dual) else arguments[0]

    return types.float64(number), emit


@intrinsic
def constant(typing: Any, lanes: Any, level: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = context.get_constant_null(signature.return_type)
        return _with_first(builder, zero, arguments[1]) if len(lanes) > 1 else arguments[1]

    return _kind(lanes)(lanes, types.float64), emit


@intrinsic
def chained(typing: Any, number: Any, result: Any, slope: Any) -> Any:
    """f(number) by the chain rule, given f's result and its slope."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, first, factor = arguments
        if not isinstance(number, Dual):
            return first
        factors = _first_everywhere(builder, _with_first(builder, vector, factor))
        return _with_first(builder, builder.fmul(vector, factors), first)

    return number(number, types.float64, types.float64), emit


@intrinsic
def gathered(typing: Any, lanes: Any, column: Any, offsets: Any) -> Any:
    """The number whose lanes lie at these offsets from the pointer `column`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = context.get_constant_null(signature.return_type)
        for lane in range(len(lanes)):
            offset = builder.load(builder.gep(arguments[2], [_INDEX(lane)]))
            found = builder.load(builder.gep(arguments[1], [offset]))
            number = builder.insert_element(number, found, _INDEX(lane)) if len(lanes) > 1 else found
        return number

    return _kind(lanes)(lanes, column, offsets), emit


@intrinsic
def pointer(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def numbers(typing: Any, lanes: Any, array: Any) -> Any:
    """A pointer to the floats of an `aligned` array, taken `lanes` at a time."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[1]).data
        return builder.bitcast(data, context.get_value_type(signature.return_type))

    return types.CPointer(_kind(lanes))(lanes, array), emit


@intrinsic
def after(typing: Any, start: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]], inbounds=True)

    return start(start, types.intp), emit


@intrinsic
def on_stack(typing: Any, like: Any) -> Any:
    """Room for a few numbers. Where every index into it is a constant, they end up in registers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(like.dtype), size=STACKED)

    return like(like), emit
