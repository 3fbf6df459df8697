"""What a trace may rely on without guarding its insides: known functions and tame bytecode."""

import builtins
import dis
import enum
import functools
import itertools
import math
import operator
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from opsmith.interop.numpy.functions import FUNCTIONS

# Each of these gives a result that depends on its arguments alone, and changes nothing else.
_PURE_NAMES = {
    builtins: "abs all any bool dict divmod enumerate filter float int isinstance len list map "
    "max min pow range reversed round slice sorted str sum tuple zip",
    functools: "reduce",
    math: " ".join(name for name in dir(math) if callable(getattr(math, name))),
    operator: "add sub mul truediv floordiv mod pow neg abs and_ or_ xor eq ne lt le gt ge",
    np: "arange array asarray dtype errstate eye finfo full iinfo isscalar issubdtype linspace "
    "ndarray ones zeros",
}
_PURE = {id(getattr(home, name)) for home, names in _PURE_NAMES.items() for name in names.split()}
_PURE |= set(map(id, FUNCTIONS))

_SIDE_DOORS = {
    "STORE_GLOBAL": "assigns to the global {}",
    "DELETE_GLOBAL": "deletes the global {}",
    "IMPORT_NAME": "imports {}",
    "LOAD_BUILD_CLASS": "defines a class",
}


def is_constant(value: Any) -> bool:
    """Whether `value` is immutable, and holds nothing that is not."""
    return type(value) in (str, bytes, range) or isinstance(value, np.dtype)


def _is_bare(kind: type) -> bool:
    """Whether a class adds no methods, which could read anything."""
    members = [member for name, member in vars(kind).items() if not name.startswith("_")]
    return not any(isinstance(member, (FunctionType, property)) for member in members)


def is_tuple(value: Any) -> bool:
    """Whether `value` is a tuple, perhaps a named one, and nothing more."""
    kind = type(value)
    is_named = kind.__bases__ == (tuple,) and hasattr(kind, "_make")
    return kind is tuple or (is_named and _is_bare(kind))


def is_known(value: Any) -> bool:
    """Whether being the same object is all that a trace needs of `value`."""
    if value is None or value is ... or type(value) is bool:
        return True
    if isinstance(value, enum.Enum):
        return type(value.value) in (int, float, str) and _is_bare(type(value))
    if isinstance(value, np.ufunc):  # np.frompyfunc wraps any Python at all
        return any("O" not in loop for loop in value.types)
    if isinstance(value, type) and issubclass(value, (np.generic, Exception)):
        return True
    return id(value) in _PURE


@functools.lru_cache(maxsize=1024)
def side_door(code: CodeType) -> str | None:
    """How `code` could get past the stand-ins for its globals and cells, if it could."""
    pending = [code]
    while pending:
        block = pending.pop()
        pending += [inner for inner in block.co_consts if isinstance(inner, CodeType)]
        for before, step in itertools.pairwise(dis.get_instructions(block)):
            if step.opname in _SIDE_DOORS:
                return _SIDE_DOORS[step.opname].format(step.argval)
            if step.opname in ("STORE_DEREF", "DELETE_DEREF") and step.argval in code.co_freevars:
                return f"assigns to the nonlocal {step.argval}"
            if step.opname == "IS_OP" and before.opname != "LOAD_CONST":
                return "compares objects with `is`"
    return None
