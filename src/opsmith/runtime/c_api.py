"""What native code uses of CPython, NumPy and the C library: functions and object layouts."""

# mypy: disable-error-code="empty-body"

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opsmith.codegen.native_types import Array, PyObject, Record, external

T = TypeVar("T")

HEADER = object.__basicsize__  # an object's own fields follow, and its type is the word before
LOW_HALF = 0xFFFF_FFFF  # a C int that shares its word with padding
C_CONTIGUOUS, WRITEABLE = 0x1, 0x400


class ArrayFields(Record):
    """An ndarray after its header, unchanged throughout NumPy 2."""

    data: int
    ndim: int
    shape: Array[int]
    strides: Array[int]
    base: PyObject
    dtype: PyObject
    flags: int


class DTypeFields(Record):
    scalar_type: PyObject
    code: int  # kind, character, byte order and type number: equal for equal dtypes
    flags: int
    itemsize: int


def field_of(target: object, record: type[Record], name: str) -> ctypes.c_int64:
    """A field of a live object, as Python sees native code see it."""
    offset = HEADER + 8 * list(record.__annotations__).index(name)
    return ctypes.c_int64.from_address(id(target) + offset)


@external("void")
def Py_IncRef(target: PyObject) -> None: ...
@external("void")
def Py_DecRef(target: PyObject) -> None: ...
@external("void")
def PyErr_Clear() -> None: ...
@external("i32")
def PyErr_ExceptionMatches(kind: PyObject) -> int: ...
@external()
def PyBytes_AsString(target: PyObject) -> int: ...
@external()
def PyTuple_New(size: int) -> PyObject: ...
@external()
def PyTuple_Size(target: PyObject) -> int: ...
@external()
def PyTuple_GetItem(target: PyObject, index: int) -> PyObject: ...
@external("i32")
def PyTuple_SetItem(target: PyObject, index: int, item: PyObject) -> int: ...
@external()
def PyLong_AsLongLongAndOverflow(target: PyObject, overflow: Array[int]) -> int: ...
@external("i32")
def PyObject_RichCompareBool(a: PyObject, b: PyObject, comparison: int) -> int: ...
@external()
def PyObject_Vectorcall(f: PyObject, args: Array[int], count: int, names: int) -> PyObject: ...
@external()
def PyEval_SaveThread() -> int: ...
@external("void")
def PyEval_RestoreThread(state: int) -> None: ...
@external()
def PyThread_allocate_lock() -> int: ...
@external("i32")
def PyThread_acquire_lock_timed(lock: int, microseconds: int, interruptible: int) -> int: ...
@external("void")
def PyThread_release_lock(lock: int) -> None: ...
@external()
def PyArray_Return(array: PyObject) -> PyObject: ...
@external()
def PyArray_NewFromDescr(
    kind: PyObject,
    dtype: PyObject,
    ndim: int,
    shape: Array[int],
    strides: Array[int],
    data: int,
    flags: int,
    owner: PyObject,
) -> PyObject: ...
@external()
def PyDataMem_SetHandler(handler: PyObject) -> PyObject: ...
@external()
def memmove(destination: int, source: int, size: int) -> int: ...
@external()
def memset(destination: int, byte: int, size: int) -> int: ...


# Places in NumPy's table of functions, which NumPy 2 only ever appends to.
_NUMPY_SLOTS = {
    "PyArray_Return": 76,
    "PyArray_NewFromDescr": 94,
    "PyDataMem_SetHandler": 304,
    "PyDataMem_DefaultHandler": 306,
}


def python_function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    """A private binding, since attributes of `ctypes.pythonapi` are shared by all its users."""
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def capsule_pointer(capsule: object, name: bytes | None) -> int:
    read = python_function(
        "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    )
    return int(read(capsule, name))


@functools.cache
def addresses() -> dict[str, int]:
    """Where each function above is in this process. Cached code refers to them only by name."""
    capsule = sys.modules["numpy._core._multiarray_umath"]._ARRAY_API
    numpy_table = ctypes.cast(capsule_pointer(capsule, None), ctypes.POINTER(ctypes.c_int64))
    if ctypes.CFUNCTYPE(ctypes.c_uint)(numpy_table[0])() != 0x2000000:
        raise RuntimeError(f"opsmith needs the binary interface of NumPy 2, not {np.__version__}'s")
    found = {name: numpy_table[slot] for name, slot in _NUMPY_SLOTS.items()}
    for name, declared in list(globals().items()):
        if getattr(declared, "role", None) == "external" and name not in found:
            function = getattr(ctypes, name, None) or getattr(ctypes.pythonapi, name)
            found[name] = ctypes.cast(function, ctypes.c_void_p).value
    return found


def keep_forever(target: T) -> T:
    """Leak `target`, for threads and arrays that may use it while the interpreter shuts down."""
    python_function("Py_IncRef", None, ctypes.py_object)(target)
    return target
