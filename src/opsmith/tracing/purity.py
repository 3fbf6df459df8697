"""What a trace may rely on without guarding its insides: known functions and tame bytecode."""

import builtins
import dis
import enum
import functools
import itertools
import math
import operator
from collections.abc import Iterable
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
    "MATCH_MAPPING": "matches a mapping",
    "MATCH_SEQUENCE": "matches a sequence",
    "LOAD_BUILD_CLASS": "defines a class",
}


def is_constant(value: Any) -> bool:
    """Whether `value` is immutable, and holds nothing that is not."""
    return type(value) in (str, bytes, range) or isinstance(value, np.dtype)


def is_key(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(is_key, value))
    return (
        type(value) in (int, float)
        or is_constant(value)
        or (is_known(value) and not callable(value))
    )


def _public(names: Iterable[str]) -> set[str]:
    return {name for name in names if not name.startswith("_")}


def _is_bare(kind: type, fields: Iterable[str]) -> bool:
    """Whether a class adds only fields: attributes could change, and methods read anything."""
    own = [vars(base) for base in kind.__mro__ if base.__module__ not in ("builtins", "enum")]
    homes = {x.__module__ for names in own for x in names.values() if type(x) is FunctionType}
    return kind.__module__ not in homes and all(_public(names) <= {*fields} for names in own)


def is_tuple(value: Any) -> bool:
    """Whether `value` is a tuple, perhaps a named one, and nothing more."""
    kind = type(value)
    is_named = kind.__bases__ == (tuple,) and hasattr(kind, "_make")
    return kind is tuple or (is_named and _is_bare(kind, value._fields))


def is_known(value: Any) -> bool:
    """Whether being the same object is all that a trace needs of `value`."""
    if value is None or value is ... or type(value) is bool:
        return True
    if isinstance(value, enum.Enum):
        is_plain = type(value.value) in (int, float, str) and not _public(vars(value))
        return is_plain and _is_bare(type(value), type(value).__members__)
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
