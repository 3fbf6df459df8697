"""The vocabulary of native functions: their data, and the operations that Python lacks.

`codegen.native` describes the subset and compiles it.
"""

import ctypes
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeAlias, TypeVar, cast, dataclass_transform

from opsmith.codegen.builder import Function, Value, word

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# Symbols are shared by every user of LLVM in the process.
SYMBOL_PREFIX = "opsmith."
# The address of a Python object. To put one in a record, wrap it in `reference`.
PyObject: TypeAlias = int


class Words:
    """Memory that Python fills for native code. It keeps alive all that it points at."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = list(items)
        self._words = (ctypes.c_int64 * len(self._items))(*self._items)

    def __index__(self) -> int:
        return ctypes.addressof(self._words)


class Array(Words, Generic[T]):
    def __getitem__(self, index: int) -> T:
        return cast(T, self._items[index])

    def __setitem__(self, index: int, item: T) -> None:
        self._items[index], self._words[index] = item, cast(int, item)


@dataclass_transform(kw_only_default=True)
class Record(Words):
    """A word for each annotated field, in order. A field with a default starts as zero."""

    def __init__(self, **fields: Any) -> None:
        super().__init__([fields.get(name, 0) for name in type(self).__annotations__])
        vars(self).update(fields)


class _Reference:
    def __init__(self, target: object) -> None:
        self.target = target

    def __index__(self) -> int:
        return id(self.target)


def reference(target: object) -> PyObject:
    """The address of `target`, as a word that keeps it alive."""
    return cast(PyObject, _Reference(target))


def view(kind: type[T], address: int) -> T:
    """`address`, as a pointer to `kind`."""
    raise NotImplementedError("only native code can do this")


def native(function: F) -> F:
    """Mark a function that is compiled, and never run by Python."""
    vars(function).update(role="native")
    return function


def external(result: str = "i64") -> Callable[[F], F]:
    """Mark the declaration of a C function that takes words and returns that LLVM type."""

    def declare(function: F) -> F:
        vars(function).update(role="external", result=result)
        return function

    return declare


def _intrinsic(takes_place: bool = False) -> Callable[[Callable[..., Any]], Callable[..., int]]:
    """Make an emitter callable from native code. A place is a field or an item, not its value."""

    def define(emit: Callable[..., Any]) -> Callable[..., int]:
        vars(emit).update(role="intrinsic", emit=emit, takes_place=takes_place)
        return emit

    return define


def _pointer(function: Function, address: Value) -> Value:
    return function.convert("inttoptr", address, "ptr")


@_intrinsic()
def call_address(function: Function, address: Value, *args: Value) -> Value:
    return function.invoke("i64", _pointer(function, address).name, *args)


@_intrinsic()
def address_of(function: Function, pointer: Value) -> Value:
    """A record or an array as a plain word."""
    return pointer


@_intrinsic()
def stack(function: Function, size: Value) -> Value:
    """`size` bytes on a cache line's boundary, which last until the function returns."""
    return function.convert(
        "ptrtoint", function.compute("ptr", f"alloca i8, {size}, align 64"), "i64"
    )


@_intrinsic(takes_place=True)
def atomic_load(function: Function, place: Value) -> Value:
    return function.compute("i64", f"load atomic i64, {place} seq_cst, align 8")


@_intrinsic(takes_place=True)
def atomic_add(function: Function, place: Value, amount: Value) -> Value:
    """Add, and return what was there."""
    return function.compute("i64", f"atomicrmw add {place}, {amount} seq_cst")


@_intrinsic(takes_place=True)
def exchange(function: Function, place: Value, new: Value) -> Value:
    """Store, and return what was there."""
    return function.compute("i64", f"atomicrmw xchg {place}, {new} seq_cst")


@_intrinsic(takes_place=True)
def replace_if(function: Function, place: Value, expected: Value, new: Value) -> Value:
    """Store if `expected` is there, and say whether it was."""
    pair = function.compute("{i64, i1}", f"cmpxchg {place}, {expected}, {new} seq_cst seq_cst")
    return function.convert("zext", function.compute("i1", f"extractvalue {pair}, 1"), "i64")


@_intrinsic()
def pause(function: Function) -> None:
    """Idle for some tens of cycles while spinning."""
    if function.module.target.is_x86:
        function.call("void", "llvm.x86.sse2.pause")
    else:
        function.call("void", "llvm.aarch64.isb", Value("i32", "15"))


@_intrinsic()
def finish_streaming(function: Function) -> None:
    """Order non-temporal stores, which x86's ordinary fences do not."""
    if function.module.target.is_x86:
        function.call("void", "llvm.x86.sse.sfence")


@_intrinsic()
def float_mode(function: Function) -> Value:
    """This thread's rounding and flush-to-zero settings."""
    if not function.module.target.is_x86:
        return function.call("i64", "llvm.aarch64.get.fpcr")
    slot = function.slot("i64")
    function.store(word(0), slot)
    function.call("void", "llvm.x86.sse.stmxcsr", slot)
    return function.load("i64", slot)


@_intrinsic()
def set_float_mode(function: Function, mode: Value) -> None:
    if function.module.target.is_x86:
        slot = function.slot("i64")
        function.store(mode, slot)
        function.call("void", "llvm.x86.sse.ldmxcsr", slot)
    else:
        function.call("void", "llvm.aarch64.set.fpcr", mode)
