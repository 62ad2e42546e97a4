"""SIMD vectors for numba, as LLVM vector types. LLVM maps them to whatever the CPU has.

Vectors take the usual operators, lane by lane, and a scalar on the right is broadcast to the
lanes. No operation is fused or reordered, so every CPU gives the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, registry
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# The features that numba compiles for, which NUMBA_CPU_FEATURES may have overridden.
_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2]
HAS_MASKS = "+avx512f" in _FEATURES
LANES = 16 if HAS_MASKS else 8
"""One register with AVX-512, or with AVX2. No result depends on it."""
QUAD = 4
WORD = 64
"""Flags, of one byte each, that `mask_bits` packs into one uint64."""

Vector = Any
"""A value of `VectorType` in compiled code."""

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so numba's costly reference counting (NRT) is turned off.
_KERNEL = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True}
_KERNEL |= {"no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, njit(**_KERNEL)(function))  # type: ignore[call-overload]


def inlined(function: Function) -> Function:
    """Compile a function into each of its callers."""
    return cast(Function, njit(forceinline=True, **_KERNEL)(function))  # type: ignore[call-overload]


trailing_zeros = cast(Callable[[Any], Any], numbers.trailing_zeros)


class VectorType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"{dtype}x{count}")

    @property
    def llvm(self) -> Any:
        if isinstance(self.dtype, types.Float):
            element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        else:
            element = ir.IntType(getattr(self.dtype, "bitwidth", 1))
        return ir.VectorType(element, self.count)

    def of(self, dtype: Any) -> "VectorType":
        return VectorType(dtype, self.count)


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))

_INT32 = ir.IntType(32)


def _primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _shuffle(builder: Any, vector: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(picks))(picks))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    value = context.cast(builder, value, given, wanted.dtype)
    return _shuffle(
        builder, builder.insert_element(wanted.llvm(None), value, _INT32(0)), [0] * wanted.count
    )


def _define_operator(function: Any, on_floats: str, on_ints: str, compares: bool = False) -> None:
    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, VectorType) and (right == left or isinstance(right, types.Number)):
            return left.of(types.boolean) if compares else left
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.args[0]
        left, right = args[0], _broadcast(context, builder, args[1], signature.args[1], kind)
        floats = isinstance(kind.dtype, types.Float)
        if compares:
            compare = builder.fcmp_ordered if floats else builder.icmp_signed
            return compare(on_floats, left, right)
        return getattr(builder, on_floats if floats else on_ints)(left, right)

    type_callable(function)(lambda context: typer)
    lower_builtin(function, VectorType, types.Any)(lower)


for _name, _on_floats, _on_ints in [
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("xor", "", "xor"),
    ("lshift", "", "shl"),
    ("rshift", "", "lshr"),
]:
    _define_operator(getattr(operator, f"__{_name}__"), _on_floats, _on_ints)
    _define_operator(getattr(operator, f"__i{_name}__"), _on_floats, _on_ints)
for _name, _symbol in [("lt", "<"), ("le", "<="), ("gt", ">"), ("eq", "=="), ("ne", "!=")]:
    _define_operator(getattr(operator, _name), _symbol, _symbol, compares=True)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: VectorType) -> Any:
    """The address of `array[index]`, where the last axis holds exactly one vector."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    given = signature.args[1]
    kinds, values = [given], [args[1]]
    if hasattr(given, "types"):  # a tuple
        kinds, values = list(given.types), cgutils.unpack_tuple(builder, args[1])
    offset = context.get_constant(types.intp, 0)
    shape = cgutils.unpack_tuple(builder, array.shape)
    for size, kind, value in zip(shape, kinds, values, strict=False):
        position = context.cast(builder, value, kind, types.intp)
        offset = builder.add(builder.mul(offset, size), position)
    first = builder.gep(array.data, [builder.mul(offset, offset.type(vector.count))])
    return builder.bitcast(first, vector.llvm.as_pointer())


def _loader(count: int) -> Callable[..., Any]:
    def load(_: Any, array: Any, index: Any) -> Any:
        vector = VectorType(array.dtype, count)
        return vector(array, index), lambda context, builder, signature, args: builder.load(
            _address(context, builder, signature, args, vector), align=1, typ=vector.llvm
        )

    return _primitive(load)


def _broadcaster(count: int) -> Callable[..., Any]:
    def fill(_: Any, value: Any) -> Any:
        vector = VectorType(types.unliteral(value), count)
        return vector(value), lambda context, builder, _, args: _broadcast(
            context, builder, args[0], value, vector
        )

    return _primitive(fill)


lanes_at, quad_at, word_at = _loader(LANES), _loader(QUAD), _loader(WORD)
"""`lanes_at(array, index)` is `array[index]`, for an array whose last axis has that length."""

lanes_of, quad_of = _broadcaster(LANES), _broadcaster(QUAD)
"""`lanes_of(value)` holds the scalar in every lane."""


@_primitive
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array[index] = vector`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return types.void(array, index, vector), lower


@_primitive
def channels_at(_: Any, array: Any, index: Any) -> Any:
    """Transpose `array[index]`, which is LANES quads, into QUAD vectors of LANES."""
    whole, channel = VectorType(array.dtype, LANES * QUAD), VectorType(array.dtype, LANES)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, whole)
        quads = builder.load(address, align=1, typ=whole.llvm)
        parts = [_shuffle(builder, quads, range(at, whole.count, QUAD)) for at in range(QUAD)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(channel, QUAD)(array, index), lower


@_primitive
def copy_lanes(_: Any, array: Any, source: Any, target: Any) -> Any:
    """`array[target : target + LANES] = array[source : source + LANES]`."""
    vector = VectorType(array.dtype, LANES).llvm

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        read, write = (
            builder.bitcast(builder.gep(data, [at]), vector.as_pointer()) for at in args[1:]
        )
        builder.store(builder.load(read, align=1, typ=vector), write, align=1)

    return types.void(array, types.uint64, types.uint64), lower


@_primitive
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """As `np.where`. Either `yes` or `no` may be a scalar."""
    vector = yes if isinstance(yes, VectorType) else no
    return vector(mask, yes, no), lambda context, builder, _, args: builder.select(
        args[0],
        _broadcast(context, builder, args[1], yes, vector),
        _broadcast(context, builder, args[2], no, vector),
    )


@_primitive
def lane(_: Any, vector: Any, at: Any) -> Any:
    """`vector[at]`."""
    return vector.dtype(vector, types.intp), lambda _, builder, __, args: builder.extract_element(
        *args
    )


@_primitive
def mask_bits(_: Any, mask: Any) -> Any:
    """Pack a comparison into a uint64, with lane 0 in the lowest bit."""
    return types.uint64(mask), lambda _, builder, __, args: builder.zext(
        builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64)
    )


@_primitive
def largest(_: Any, vector: Any) -> Any:
    """The largest lane of a vector of integers."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.smax.v{vector.count}i{vector.dtype.bitwidth}"
        kind = ir.FunctionType(vector.llvm.element, [vector.llvm])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector.dtype(vector), lower


@_primitive
def count_ones(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, args: builder.ctpop(args[0])


@_primitive
def assume(_: Any, fact: Any) -> Any:
    """Let the compiler rely on `fact`. Nothing checks it."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.assume(args[0])

    return types.void(types.boolean), lower


def _converter(instruction: str, dtype: Any) -> Callable[..., Any]:
    def convert(_: Any, vector: Any) -> Any:
        converted = vector.of(dtype)
        return converted(vector), lambda _, builder, __, args: getattr(builder, instruction)(
            args[0], converted.llvm
        )

    return _primitive(convert)


as_float = _converter("sitofp", types.float32)
as_int64 = _converter("zext", types.int64)
float_bits = _converter("bitcast", types.int32)


@inlined
def add_where(mask: Vector, total: Vector, value: Any) -> Vector:
    """Add to the lanes of the mask. Without mask registers, adding 0 to the others is quicker."""
    if HAS_MASKS:
        return where(mask, total + value, total)
    return total + where(mask, lanes_of(value), 0)


@inlined
def smaller(left: Vector, right: Vector) -> Vector:
    return where(left < right, left, right)


@inlined
def larger(left: Vector, right: Vector) -> Vector:
    return where(left > right, left, right)


@inlined
def vectors_for(n_lanes: Any) -> np.uint64:
    return (np.uint64(n_lanes) + np.uint64(LANES - 1)) // np.uint64(LANES)
