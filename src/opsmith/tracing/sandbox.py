"""Finding out everything that a function reads, so that its trace is never stale.

The function runs as a clone whose globals, cells and arguments are stand-ins, and each read adds
a guard. At the first thing that no guard can cover, the run is abandoned. It has had no effect
by then, so the caller can run the real function in its place.
"""

import builtins
import functools
import inspect
import math
import operator
from collections.abc import Callable, Iterator
from types import (
    CellType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NoReturn

from opsmith.graph.dtypes import is_supported
from opsmith.interop.numpy.arrays import BINARY_OPERATORS
from opsmith.interop.numpy.numbers import TracedNumber, deriving, is_kernel_number
from opsmith.interop.numpy.promotion import ARRAY_TYPES
from opsmith.interop.numpy.writes import inline
from opsmith.runtime.dispatch import Test
from opsmith.runtime.guards import Guard, operand_test
from opsmith.tracing import purity
from opsmith.tracing.trace import Trace

_MOST_READS = 512
_ABSENT = object()


class Unguardable(BaseException):
    """Holds the reason. Not an `Exception`, so that the function's handlers let it pass."""


def _length(container: Any, _: None) -> int:
    return len(container)


def _keys(mapping: Any, _: None) -> tuple[Any, ...]:
    return tuple(mapping)


def _free_variable(function: Any, index: int) -> Any:
    return function.__closure__[index].cell_contents


def _global(namespace: dict[str, Any], name: str) -> Any:
    return namespace.get(name, _ABSENT)


def items_of(trace: Trace, position: int, convert: Callable[[int], Any]) -> Any:
    """The tuple, list or dict at `position`, rebuilt from `convert` of each item's position."""
    container, name = trace.guards[position].value, trace.names[position]
    is_mapping = isinstance(container, dict)
    outline = _keys if is_mapping else _length
    trace.guards[position].test = Test.TYPE
    trace.watch(Guard(outline(container, None), Test.EQUAL, outline, base_index=position), name)
    items = []
    for key in container if is_mapping else range(len(container)):
        guard = Guard(container[key], Test.TYPE, operator.getitem, base_index=position, key=key)
        items.append(convert(trace.watch(guard, f"{name}[{key!r}]" if name else str(key))))
    return refilled(container, items)


def refilled(container: Any, items: list[Any]) -> Any:
    """A tuple, list or dict like `container`, with these items in place of its values."""
    if isinstance(container, dict):
        return dict(zip(container, items, strict=True))
    return getattr(type(container), "_make", type(container))(items)


class Sandbox:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._count = 0
        self._read: dict[Any, Any] = {}
        self._copies: list[tuple[Any, Any, str]] = []

    def give_up(self, reason: str) -> NoReturn:
        self.trace.reason = self.trace.reason or reason  # in case something swallows the error
        raise Unguardable(reason)

    def finish(self) -> None:
        """The real lists and dicts must change if the function has changed their copies."""
        for copy, before, name in self._copies:
            if _identities(copy) != _identities(before):
                self.give_up(f"it changes {name}")

    def root(self, value: Any, name: str = "") -> Any:
        """The stand-in for an object that is the same at every call."""
        if purity.is_known(value):
            return value
        return Watched(self, value, None, name or getattr(value, "__name__", "the function"))

    def stand_in(self, position: int) -> Any:
        """Choose the guard for the value at `position`, and what the function gets for it."""
        trace = self.trace
        guard, name = trace.guards[position], trace.names[position]
        value, kind = guard.value, type(guard.value)
        self._count += 1
        if self._count > _MOST_READS:
            self.give_up(f"it reads more than {_MOST_READS} values")
        if kind in ARRAY_TYPES and is_supported(value.dtype):
            tracer = trace.array_type(trace, trace.input(position))
            tracer.name = name
            return tracer
        if purity.is_tuple(value):
            return items_of(trace, position, self.stand_in)
        # The function gets a dict's real keys, so they must hold nothing that could change.
        if kind is list or (kind is dict and all(map(purity.is_key, value))):
            copy = items_of(trace, position, self.stand_in)
            self._copies.append((copy, copy.copy(), name))
            return copy

        if is_kernel_number(value):
            if trace.has_changed(name, value):
                return TracedNumber(trace, position)
            guard.test, guard.is_pinned = operand_test(value), True
        elif kind is int or purity.is_constant(value):
            guard.test = Test.EQUAL
        elif purity.is_known(value) or getattr(compiled_behind(value), "is_closed", False):
            guard.test = Test.SAME
            return deriving(value) if getattr(value, "__self__", None) is math else value
        elif _is_lasting(value):
            guard.test = Test.SAME
            return self.root(value, name)
        else:  # any object of this class will do, if what the function reads of it is the same
            guard.test = Test.TYPE
            return Watched(self, value, position, name)
        return value

    def watch(self, reader: Any, base: Any, position: int | None, key: Any, name: str) -> int:
        """Guard `reader(base, key)` as the same object. The base is fixed, or at `position`."""
        place = {"base": base} if position is None else {"base_index": position}
        return self.trace.watch(Guard(reader(base, key), Test.SAME, reader, key=key, **place), name)

    def read(self, reader: Any, base: Any, position: int | None, key: Any, name: str) -> Any:
        """The stand-in for `reader(base, key)`, the same one each time."""
        path = (id(base) if position is None else position, key)
        if path not in self._read:
            self._read[path] = base, self.stand_in(self.watch(reader, base, position, key, name))
        return self._read[path][1]

    def attribute(self, owner: Any, position: int | None, name: str, key: str) -> Any:
        if not (isinstance(owner, ModuleType) or _is_plain_attribute(owner, key)):
            self.give_up(f"it reads {name}.{key}, which is computed")
        if not hasattr(owner, key):
            self.give_up(f"it looks for {name}.{key}, which is missing")
        return self.read(getattr, owner, position, key, f"{name}.{key}")

    def callable(self, value: Any, position: int | None, name: str) -> Any:
        """What to call in place of `value`."""

        def part(key: str) -> Any:
            return self.read(getattr, value, position, key, name)

        if compiled := compiled_behind(value):
            function = self.root(compiled.function, name)
            return functools.partial(inline, function, compiled.has_own_out)
        if type(value) is FunctionType:
            return self._clone(value, position, name)
        if type(value) is MethodType:
            owner = self.read(
                getattr, value, position, "__self__", name.rpartition(".")[0] or "self"
            )
            return functools.partial(part("__func__"), owner)
        if type(value) is functools.partial:
            return functools.partial(part("func"), *part("args"), **part("keywords"))
        if type(inspect.getattr_static(type(value), "__call__", None)) is FunctionType:
            return self.attribute(value, position, name, "__call__")
        self.give_up(f"it calls {name}, which may give something new each time")

    def _clone(self, function: FunctionType, position: int | None, name: str) -> FunctionType:
        path = (id(function) if position is None else position, None)
        if path not in self._read:
            if door := purity.side_door(function.__code__):
                self.give_up(f"{name} {door}")
            self.watch(getattr, function, position, "__code__", name)  # which reloaders replace
            cells = tuple(self._cells(function, position))
            if position is not None:
                self.watch(getattr, function, position, "__globals__", name)
            namespace = _Globals(self, function.__globals__)
            clone = FunctionType(function.__code__, namespace, function.__name__, None, cells)
            for key in ("__defaults__", "__kwdefaults__"):
                if getattr(function, key):
                    defaults = self.read(getattr, function, position, key, f"{name}.{key}")
                    setattr(clone, key, defaults)
            self._read[path] = function, clone
        return self._read[path][1]  # type: ignore[no-any-return]

    def _cells(self, function: FunctionType, position: int | None) -> Iterator[CellType]:
        for index, variable in enumerate(function.__code__.co_freevars):
            if position is None:
                cell = (function.__closure__ or ())[index]
                yield CellType(self.read(getattr, cell, None, "cell_contents", variable))
            else:
                yield CellType(self.read(_free_variable, function, position, index, variable))


def _is_lasting(value: Any) -> bool:
    """Whether later calls are likely to meet this very object, unlike a lambda made for each."""
    if type(value) is FunctionType:
        return "<" not in value.__qualname__ or compiled_behind(value) is not None
    return isinstance(value, (ModuleType, type))


def compiled_behind(value: Any) -> Any:
    """The workings of a fused function. A wrapper around one may have copied the attribute."""
    compiled = vars(value).get("compiled") if type(value) is FunctionType else None
    return compiled if getattr(compiled, "wrapper", None) is value else None


def _identities(container: Any) -> list[int]:
    values = container.values() if isinstance(container, dict) else ()
    return [id(item) for item in (*container, *values)]


def _is_plain_attribute(owner: Any, key: str) -> bool:
    """Whether reading it runs none of the user's code."""
    if isinstance(type(owner).__getattribute__, FunctionType):
        return False
    found = inspect.getattr_static(owner, key, _ABSENT)
    if found is _ABSENT:
        return not hasattr(type(owner), "__getattr__")
    plain = (FunctionType, staticmethod, classmethod, MemberDescriptorType)
    is_name = type(found) is GetSetDescriptorType and key == "__name__"
    return is_name or isinstance(found, plain) or not hasattr(type(found), "__get__")


class _Globals(dict[str, Any]):
    """A clone's globals, which guards only those that the function gets as far as reading."""

    def __init__(self, sandbox: Sandbox, real: dict[str, Any]) -> None:
        super().__init__(__builtins__=builtins)
        self.sandbox, self.real = sandbox, real

    def __missing__(self, name: str) -> Any:
        if name in self.real:
            return self.sandbox.read(operator.getitem, self.real, None, name, name)
        self.sandbox.watch(_global, self.real, None, name, name)  # which could come to hide it
        self[name] = self.sandbox.root(vars(builtins)[name], name)
        return self[name]


class Watched:
    """Stands for an object whose attributes may be read, and which may be called."""

    __slots__ = ("_parts",)

    def __init__(self, sandbox: Sandbox, value: Any, position: int | None, name: str) -> None:
        object.__setattr__(self, "_parts", (sandbox, value, position, name))

    def __getattribute__(self, key: str) -> Any:
        sandbox, value, position, name = object.__getattribute__(self, "_parts")
        return type(value) if key == "__class__" else sandbox.attribute(value, position, name, key)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        sandbox, *where = object.__getattribute__(self, "_parts")
        return sandbox.callable(*where)(*args, **kwargs)


def _unguardable(self: Watched, *_: Any, **__: Any) -> None:
    sandbox, value, _, name = object.__getattribute__(self, "_parts")
    sandbox.give_up(f"it uses {name}, a {type(value).__name__}, beyond reading its attributes")


_SPECIAL_METHODS = (
    "bool eq ne lt le gt ge hash repr str format setattr delattr len iter contains getitem "
    "setitem delitem float int index enter exit instancecheck array array_ufunc neg pos abs invert "
    "round next reversed matmul rmatmul divmod rdivmod"
)
for _name in (*_SPECIAL_METHODS.split(), *BINARY_OPERATORS, *(f"r{op}" for op in BINARY_OPERATORS)):
    setattr(Watched, f"__{_name}__", _unguardable)
