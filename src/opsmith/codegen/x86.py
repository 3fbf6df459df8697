"""Primitives that AVX2 and AVX-512 do better than portable IR can ask for."""

from collections.abc import Callable, Sequence

from opsmith.codegen.builder import Function, Value, lanes_of, literal, vector_type
from opsmith.codegen.expression import Override
from opsmith.codegen.targets import Target
from opsmith.graph.dtypes import FLOAT32
from opsmith.graph.node import Node

_CURRENT_ROUNDING = Value("i32", "4")
# getmant's immediates, for [1, 2) and [0.75, 1.5). Both give NaN for a negative argument.
_BINADE, _CENTRED = Value("i32", str(0b1100)), Value("i32", str(0b1111))


def overrides(target: Target) -> dict[str, Override]:
    if target.cpu == "x86-64-v4":
        return {
            "scale": _masked("mask.scalef"),
            "exponent": _masked("mask.getexp"),
            "mantissa": _masked("mask.getmant", _BINADE),
            "centred_mantissa": _masked("mask.getmant", _CENTRED),
            "rsqrt_estimate": _masked("rsqrt14", rounds=False),
            "lookup": _lookup_avx512,
        }
    return {"lookup": _lookup_avx2} if target.cpu == "x86-64-v3" else {}


def _by_register(
    function: Function, node: Node, args: Sequence[Value], emit: Callable[..., Value]
) -> Value:
    """Apply `emit`, which wants exactly one register of each argument, to vectors of any size."""
    lanes = lanes_of(args[0])[0]
    width = function.module.target.register_bytes // node.dtype.itemsize
    if lanes == width:
        return emit(*args)
    parts = [
        emit(*(function.shuffle(arg, [(at + i) % lanes for i in range(width)]) for arg in args))
        for at in range(0, lanes, width)
    ]
    while len(parts) > 1:
        joined = range(2 * lanes_of(parts[0])[0])
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [function.shuffle(a, joined, b) for a, b in pairs]
    return function.shuffle(parts[0], range(lanes))


def _masked(name: str, *immediates: Value, rounds: bool = True) -> Override:
    def override(function: Function, node: Node, args: Sequence[Value]) -> Value:
        suffix, mask = ("ps", "i16") if node.dtype.itemsize == 4 else ("pd", "i8")

        def emit(*registers: Value) -> Value:
            kind = registers[0].type
            unmasked = Value(kind, "zeroinitializer"), Value(mask, "-1")
            rounding = [_CURRENT_ROUNDING] if rounds else []
            intrinsic = f"llvm.x86.avx512.{name}.{suffix}.512"
            return function.call(kind, intrinsic, *registers, *immediates, *unmasked, *rounding)

        return _by_register(function, node, args, emit)

    return override


def _table_registers(node: Node, register_bytes: int) -> list[Value]:
    width = register_bytes // node.dtype.itemsize
    items = [literal(number, node.dtype) for number in node.attr]
    return [
        Value(vector_type(node.dtype, width), f"<{', '.join(items[at : at + width])}>")
        for at in range(0, len(items), width)
    ]


def _choose(function: Function, index: Value, bit: int, parts: list[Value]) -> Value:
    """Each lane from the part that its index's bits, from `bit` up, name."""
    lanes, element = lanes_of(index)
    while len(parts) > 1:
        # Blends read a lane's top bit.
        distance = Value(index.type, f"splat ({element} {int(element[1:]) - 1 - bit})")
        on_top = function.binary("shl", index, distance)
        mask = function.compute(f"<{lanes} x i1>", f"icmp slt {on_top}, zeroinitializer")
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [function.compute(a.type, f"select {mask}, {b}, {a}") for a, b in pairs]
        bit += 1
    return parts[0]


def _lookup_avx512(function: Function, node: Node, args: Sequence[Value]) -> Value:
    tables = _table_registers(node, 64)
    kind, is_single = tables[0].type, node.dtype.itemsize == 4

    def emit(index: Value) -> Value:
        if len(tables) == 1:
            name = f"llvm.x86.avx512.permvar.{'sf' if is_single else 'df'}.512"
            return function.call(kind, name, tables[0], index)
        name = f"llvm.x86.avx512.vpermi2var.{'ps' if is_single else 'pd'}.512"
        pairs = zip(tables[::2], tables[1::2], strict=True)
        parts = [function.call(kind, name, low, index, high) for low, high in pairs]
        return _choose(function, index, 5 if is_single else 4, parts)

    return _by_register(function, node, args, emit)


def _lookup_avx2(function: Function, node: Node, args: Sequence[Value]) -> Value | None:
    """Permute each register's worth of a float32 table, and blend: four times a gather's speed.

    For float64, the portable code's four loads measured up to twice as fast as either.
    """
    if node.dtype != FLOAT32:
        return None
    tables = _table_registers(node, 32)

    def emit(index: Value) -> Value:
        parts = [function.call(part.type, "llvm.x86.avx2.permps", part, index) for part in tables]
        return _choose(function, index, 3, parts)

    return _by_register(function, node, args, emit)
