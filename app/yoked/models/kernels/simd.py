"""A vector of eight floats for Numba, which has no such type of its own.

Spelling the vectors out makes the kernel several times faster than leaving them to the compiler,
and needs no fast-math. LLVM maps them to whatever the processor has. Nothing here checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 8

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)

# Callers do not pass an intrinsic's first argument, which Numba's own annotation overlooks.
_instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)  # type: ignore[no-untyped-call]


_vector = _VectorType()


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), order))


@_instruction
def vectors_of(_: Any, array: Any) -> Any:
    """A pointer into a contiguous float32 array, which the caller must keep alive.

    Passing the array itself around would count references at every step.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.bitcast(data, _VECTOR.as_pointer())

    return types.CPointer(_vector)(array), generate  # type: ignore[no-untyped-call]


@_instruction
def load(_: Any, vectors: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.gep(arguments[0], [arguments[1]], inbounds=True), align=4)

    return _vector(vectors, types.intp), generate


@_instruction
def store(_: Any, vectors: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.gep(arguments[0], [arguments[1]], inbounds=True)
        builder.store(arguments[2], address, align=4)
        return context.get_dummy_value()

    return types.void(vectors, types.intp, _vector), generate


@_instruction
def forget_loads(_: Any) -> Any:
    """Makes later loads read memory again. Keeping more vectors than fit in registers is slower."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)
        return context.get_dummy_value()

    return types.void(), generate


@_instruction
def repeat(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), arguments[0], _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    return _vector(types.float32), generate


@_instruction
def add(_: Any, a: Any, b: Any) -> Any:
    return _vector(a, b), lambda context, builder, signature, arguments: builder.fadd(*arguments)


@_instruction
def multiply(_: Any, a: Any, b: Any) -> Any:
    return _vector(a, b), lambda context, builder, signature, arguments: builder.fmul(*arguments)


@_instruction
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        function = builder.module.declare_intrinsic(f"llvm.fmuladd.v{LANES}f32", fnty=kind)
        return builder.call(function, arguments)

    return _vector(a, b, c), generate


@_instruction
def where_positive(_: Any, test: Any, value: Any) -> Any:
    """`value` in the lanes where `test` is above zero, and zero in the others."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.Constant(_VECTOR, None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zero), arguments[1], zero)

    return _vector(test, value), generate


@_instruction
def first_lane(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(arguments[0], _INDEX(0))

    return types.float32(vector), generate


@_instruction
def sum_lanes(_: Any, vector: Any) -> Any:
    """The sum of all lanes, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = arguments[0]
        for distance in (4, 2, 1):
            partners = [lane ^ distance for lane in range(LANES)]
            total = builder.fadd(total, _shuffle(builder, total, partners))
        return total

    return _vector(vector), generate
