"""Native code between a Python call and its kernel, as a CPython builtin.

A route is a list of checks, and what to do when a call passes them all: launch a kernel, or
call back into Python. Checks yield the call's values in order: `out`, the keyword arguments,
the positional ones, and then whatever else the function reads.
"""

from enum import IntEnum

from opsmith.codegen.native_types import (
    Array,
    PyObject,
    Record,
    address_of,
    call_address,
    native,
    stack,
    view,
)
from opsmith.runtime.c_api import (
    HEADER,
    LOW_HALF,
    ArrayFields,
    DTypeFields,
    Py_DecRef,
    Py_IncRef,
    PyArray_NewFromDescr,
    PyArray_Return,
    PyBytes_AsString,
    PyDataMem_SetHandler,
    PyErr_Clear,
    PyErr_ExceptionMatches,
    PyEval_RestoreThread,
    PyEval_SaveThread,
    PyLong_AsLongLongAndOverflow,
    PyObject_RichCompareBool,
    PyObject_Vectorcall,
    PyTuple_GetItem,
    PyTuple_New,
    PyTuple_SetItem,
    PyTuple_Size,
)
from opsmith.runtime.sharing import Split

FREE = -1  # in a shape: the extent that may change from call to call
OUT, KEYWORDS, FIRST_ARGUMENT = 0, 1, 2  # among the values
_PY_EQ = 2
_RAISED = -1


class Test(IntEnum):
    """What a value must be, beyond being of exactly the right type."""

    TYPE = 0
    SAME = 1
    EQUAL = 2
    INTEGER = 3  # of 64 bits
    SCALAR = 4  # a float or a NumPy scalar
    ARRAY = 5  # of a dtype, a shape and strides
    FLAT = 6  # contiguous, of a dtype, and shaped like the other flat arrays


class Check(Record):
    test: int
    type: PyObject
    # After the arguments, a value is `reader(base, key)`, or `base` where there is no reader.
    reader: PyObject = 0
    base: PyObject = 0  # or none, for the earlier value at `base_index`
    base_index: int = 0
    key: PyObject = 0
    key_index: int = 0
    expected: PyObject = 0
    bits: int = 0
    mask: int = 0  # of a number's bits that must equal `bits`, or of the flags that an array needs
    dtype_code: int = 0
    ndim: int = 0
    shape: Array[int]
    strides: Array[int]


class Result(Record):
    source: int  # the value to write to, or -1 for a new array
    dtype: PyObject
    strides: Array[int]


class Launch(Record):
    walk: int
    nest: int
    input_count: int
    sources: Array[int]  # the value behind each input
    layouts: Array[int]  # for each operand, equal where two step through memory alike
    result_count: int
    results: Array[Result]
    returns_tuple: int
    array_type: PyObject
    ndim: int
    shape: Array[int]
    size: int  # in elements, to be multiplied by the free extent
    memory_handler: PyObject
    releases_gil: int
    split: Split


class Route(Record):
    argument_count: int
    check_count: int
    checks: Array[Check]
    least_free: int
    most_free: int
    generation: int
    launch: Launch
    fallback: PyObject  # takes the values; for when there is no launch, or `out` overlaps


class Table(Record):
    generation: Array[int]
    miss: PyObject
    ordinary_error: PyObject
    most_checks: int
    route_count: int
    routes: Array[Route]


class Frame(Record):
    values: Array[int]
    data: Array[int]  # where each value's elements are
    integers: Array[int]
    fetched: int
    free: int
    flat_shape: Array[int]


@native
def dispatch(address: PyObject, argv: Array[int], argc: int) -> PyObject:
    """(out, kwargs or None, args) -> a result, or `miss`. Its self is a table's address as bytes.

    To spare a small call its tuple, it also takes (out, None, *args, None).
    """
    table = view(Array[Table], PyBytes_AsString(address))[0]
    is_packed = argc == FIRST_ARGUMENT + 1
    count = PyTuple_Size(argv[FIRST_ARGUMENT]) if is_packed else argc - FIRST_ARGUMENT - 1
    size = 8 * table.most_checks
    space = stack(64 + 3 * size)
    call = view(Frame, space)
    call.values, call.data = view(Array[int], space + 64), view(Array[int], space + 64 + size)
    call.integers = view(Array[int], space + 64 + 2 * size)
    if FIRST_ARGUMENT + count <= table.most_checks:
        call.values[OUT], call.values[KEYWORDS] = argv[OUT], argv[KEYWORDS]
        for i in range(count):
            at = FIRST_ARGUMENT + i
            call.values[at] = PyTuple_GetItem(argv[FIRST_ARGUMENT], i) if is_packed else argv[at]
    for r in range(table.route_count):
        route = table.routes[r]
        if route.argument_count == count and route.generation == table.generation[0]:
            matched = matches(route, call)
            if matched > 0 and r:  # so that routes in use drift to the front
                table.routes[r], table.routes[r >> 1] = table.routes[r >> 1], route
            result = follow(route, call) if matched > 0 else 0
            for i in range(FIRST_ARGUMENT + count, call.fetched):
                if route.checks[i].reader:
                    Py_DecRef(call.values[i])
            # The function itself will raise a reader's error again, but not an interrupt.
            if matched == _RAISED and PyErr_ExceptionMatches(table.ordinary_error):
                PyErr_Clear()
            elif matched:
                return result
    Py_IncRef(table.miss)
    return table.miss


@native
def matches(route: Route, call: Frame) -> int:
    pair = view(Array[int], stack(16))
    call.fetched, call.free = FIRST_ARGUMENT + route.argument_count, FREE
    call.flat_shape = view(Array[int], 0)
    for i in range(route.check_count):
        check = route.checks[i]
        if i == call.fetched:
            value = check.base if check.base else call.values[check.base_index]
            if check.reader:
                pair[0], pair[1] = value, check.key if check.key else call.values[check.key_index]
                value = PyObject_Vectorcall(check.reader, pair, 2, 0)
                if not value:
                    return _RAISED
            call.values[i] = value
            call.fetched += 1

        value = call.values[i]
        if view(Array[int], value + HEADER)[-1] != check.type:
            return 0
        if check.test >= Test.ARRAY:
            array = view(ArrayFields, value + HEADER)
            if not array_matches(check, array, call):
                return 0
            call.data[i] = array.data
        elif check.test >= Test.INTEGER:
            if check.test == Test.SCALAR:
                call.data[i] = value + HEADER
            else:
                call.data[i], pair[0] = address_of(call.integers) + 8 * i, 0
                call.integers[i] = PyLong_AsLongLongAndOverflow(value, pair)
                if pair[0]:
                    return 0
            if view(Array[int], call.data[i])[0] & check.mask != check.bits:
                return 0
        elif check.test and value != check.expected:
            if check.test == Test.SAME:
                return 0
            is_equal = PyObject_RichCompareBool(value, check.expected, _PY_EQ)
            if is_equal != 1:
                return _RAISED if is_equal else 0
    call.free = 1 if call.free == FREE else call.free
    return route.least_free <= call.free and call.free <= route.most_free


@native
def array_matches(check: Check, array: ArrayFields, call: Frame) -> int:
    if array.ndim & LOW_HALF != check.ndim or array.flags & check.mask != check.mask:
        return 0
    if view(DTypeFields, array.dtype + HEADER).code != check.dtype_code:
        return 0
    if check.test == Test.FLAT:
        if not call.flat_shape:
            call.flat_shape, call.free = array.shape, 1
            for axis in range(check.ndim):
                call.free *= array.shape[axis]
        for axis in range(check.ndim):
            if array.shape[axis] != call.flat_shape[axis]:
                return 0
        return 1
    for axis in range(check.ndim):
        expected = check.shape[axis]
        if expected == FREE:
            if call.free == FREE:
                call.free = array.shape[axis]
            expected = call.free
        if array.shape[axis] != expected:
            return 0
        if expected != 1 and array.strides[axis] != check.strides[axis]:
            return 0
    return 1


@native
def follow(route: Route, call: Frame) -> PyObject:
    launch = route.launch
    if not launch or has_overlap(route, call):
        return PyObject_Vectorcall(route.fallback, call.values, route.check_count, 0)
    inputs, count = launch.input_count, launch.result_count
    bases, arrays = (
        view(Array[int], stack(8 * (inputs + count))),
        view(Array[int], stack(8 * count)),
    )
    if not make_results(launch, call, arrays):
        return 0
    for k in range(inputs):
        bases[k] = call.data[launch.sources[k]]
    for k in range(count):
        bases[inputs + k] = view(ArrayFields, arrays[k] + HEADER).data

    size = launch.size * call.free
    state = PyEval_SaveThread() if launch.releases_gil else 0
    if launch.split:
        call_address(launch.split.share, launch.split, launch.walk, launch.nest, bases, size)
    elif size:
        call_address(launch.walk, launch.nest, bases, 0, size)
    if state:
        PyEval_RestoreThread(state)

    for k in range(count):
        if not launch.ndim and launch.results[k].source < 0:
            arrays[k] = PyArray_Return(arrays[k])  # a scalar, as from a ufunc
    if not launch.returns_tuple:
        return arrays[0]
    together = PyTuple_New(count)
    for k in range(count):
        if together:
            PyTuple_SetItem(together, k, arrays[k])
        else:
            Py_DecRef(arrays[k])
    return together


@native
def make_results(launch: Launch, call: Frame, arrays: Array[int]) -> int:
    """Fill `arrays` with new references. On failure, leave none, and an exception set."""
    shape = call.flat_shape
    if not shape:
        shape = view(Array[int], stack(8 * launch.ndim))
        for axis in range(launch.ndim):
            shape[axis] = call.free if launch.shape[axis] == FREE else launch.shape[axis]
    previous = PyDataMem_SetHandler(launch.memory_handler) if launch.memory_handler else 0
    made = 0
    while made < launch.result_count:
        result = launch.results[made]
        if result.source >= 0:
            arrays[made] = call.values[result.source]
            Py_IncRef(arrays[made])
        else:
            Py_IncRef(result.dtype)
            arrays[made] = PyArray_NewFromDescr(
                launch.array_type, result.dtype, launch.ndim, shape, result.strides, 0, 0, 0
            )
            if not arrays[made]:
                break
        made += 1
    if previous:
        Py_DecRef(PyDataMem_SetHandler(previous))
        Py_DecRef(previous)
    if made < launch.result_count:
        for k in range(made):
            Py_DecRef(arrays[k])
    return made == launch.result_count


@native
def has_overlap(route: Route, call: Frame) -> int:
    """Whether an `out` may share memory with another operand, other than exactly in place."""
    launch = route.launch
    inputs = launch.input_count
    for r in range(launch.result_count):
        target = launch.results[r].source
        for k in range(inputs + r if target >= 0 else 0):
            other = launch.sources[k] if k < inputs else launch.results[k - inputs].source
            if other < 0 or route.checks[other].test < Test.ARRAY:
                continue
            is_alike = k < inputs and launch.layouts[k] == launch.layouts[inputs + r]
            if is_alike and call.data[other] == call.data[target]:
                continue
            a, b = call.values[target], call.values[other]
            if edge(a, -1) < edge(b, 1) and edge(b, -1) < edge(a, 1):
                return 1
    return 0


@native
def edge(value: PyObject, direction: int) -> int:
    """The address of an array's first byte, or of the one after its last."""
    array = view(ArrayFields, value + HEADER)
    address = array.data + (
        view(DTypeFields, array.dtype + HEADER).itemsize if direction > 0 else 0
    )
    for axis in range(array.ndim & LOW_HALF):
        if array.strides[axis] * direction > 0:
            address += array.strides[axis] * (array.shape[axis] - 1)
    return address
