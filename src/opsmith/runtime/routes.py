"""A function's routes: the calls that it has seen, each widened to all that would run alike."""

import ctypes
import functools
import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from opsmith.codegen.native_types import Array, reference
from opsmith.graph.node import Shape
from opsmith.runtime import c_api, jit, natives, threads
from opsmith.runtime.dispatch import FREE, Check, Route, Table, Test, dispatch
from opsmith.runtime.guards import Guard, bits_of
from opsmith.runtime.launch import NOTHING, Work, layouts_of, make_launch

MISS = object()
MOST_ROUTES = 64
# Up to this size, all calls share one route. Above, each doubling plans threads and memory anew.
_SMALL = 1024
_METH_FASTCALL = 0x80


class _TableAddress(bytes):
    """The dispatcher's self: an address that keeps its table alive."""

    table: Table


class Routes:
    """`routes.dispatch(out, kwargs or None, args)` gives a result, or `MISS`."""

    def __init__(self) -> None:
        self._routes: list[Route] = []
        self.dispatch: Callable[..., Any] = lambda *_: MISS

    def add(self, route: Route) -> None:
        current = [old for old in self._routes if old.generation == route.generation]
        self._routes = routes = [route, *current[: MOST_ROUTES - 1]]
        table = Table(
            generation=threads.generation,
            miss=reference(MISS),
            ordinary_error=reference(Exception),
            most_checks=max(route.check_count for route in routes),
            route_count=len(routes),
            routes=Array(routes),
        )
        address = _TableAddress(struct.pack("q", operator.index(table)))
        address.table = table
        self.dispatch = _builtin_maker()(address, None)  # a new one, as threads may be in the last


@functools.cache
def _builtin_maker() -> Callable[..., Any]:
    name = c_api.keep_forever(ctypes.create_string_buffer(b"dispatch"))
    definition = Array[int]([ctypes.addressof(name), natives.address(dispatch), _METH_FASTCALL, 0])
    anything, pointer = ctypes.py_object, ctypes.c_void_p
    create = c_api.python_function("PyCFunction_NewEx", anything, pointer, anything, pointer)
    return functools.partial(create, operator.index(c_api.keep_forever(definition)))


def make_route(
    guards: Sequence[Guard],
    argument_count: int,
    fallback: Callable[..., Any],
    work: Work | None = None,
) -> Route:
    """A route for calls like the one that `guards` describes.

    Contiguous arrays of one shape may take any shape. Otherwise the first extent may change, if
    it is the outermost loop. Either way every broadcast stays as it was.
    """
    generation = threads.generation[0]
    arrays = [guard for guard in guards if guard.is_array and guard.value.ndim]
    layouts = layouts_of(work, [guard.value for guard in guards]) if work else None
    shapes = [guard.value.shape for guard in arrays]
    shape = layouts.shape if layouts else max(shapes, key=lambda s: (len(s), s), default=())
    size = math.prod(shape)

    is_flat = all(own == shape for own in shapes) and all(
        g.value.flags.c_contiguous for g in arrays
    )
    loose = [g for g in arrays if g.value.ndim == len(shape) and g.value.shape[0] == shape[0]]
    is_outermost = is_flat or layouts is None or layouts.order[:1] == [0]
    if size <= 1 or not is_outermost or any(guard.is_pinned for guard in loose):
        free, is_flat = None, False
    else:
        free = size if is_flat else shape[0] if shape[0] > 1 else None
    changing = {id(guard) for guard in loose} if free else set()
    least, most = _size_class(size, free)
    checks = [_check(guard, id(guard) in changing, is_flat) for guard in guards]
    with jit.lock:  # so that what launches share is made only once
        launch = make_launch(work, layouts, free, is_flat) if work and layouts else NOTHING
    return Route(
        argument_count=argument_count,
        check_count=len(checks),
        checks=Array(checks),
        least_free=least,
        most_free=most,
        generation=generation,
        launch=launch,
        fallback=reference(fallback),
    )


def _size_class(size: int, free: int | None) -> tuple[int, int]:
    """The range of the free extent over which the size stays between two powers of two."""
    if free is None:
        return 1, 1
    unit, top = size // free, max(1 << (size - 1).bit_length(), _SMALL)
    return max(top // 2 // unit + 1 if top > _SMALL else 0, 2), top // unit


def _check(guard: Guard, may_change: bool, is_flat: bool) -> Check:
    value = guard.value
    fields: dict[str, Any] = {"test": guard.test, "type": reference(type(value))}
    if guard.reader:
        fields["reader"] = reference(guard.reader)
    if guard.key_index is not None:
        fields["key_index"] = guard.key_index
    elif guard.reader:
        fields["key"] = reference(guard.key)
    if guard.base_index is not None:
        fields["base_index"] = guard.base_index
    elif guard.base is not None:
        fields["base"] = reference(guard.base)

    if guard.is_array:
        shape: Shape = (FREE, *value.shape[1:]) if may_change else value.shape
        code = c_api.field_of(value.dtype, c_api.DTypeFields, "code").value
        fields |= {
            "dtype_code": code,
            "ndim": value.ndim,
            "mask": c_api.WRITEABLE * guard.is_written,
        }
        if may_change and is_flat:
            fields |= {"test": Test.FLAT, "mask": fields["mask"] | c_api.C_CONTIGUOUS}
        else:
            fields |= {"shape": Array(shape), "strides": Array(value.strides)}
    elif guard.test >= Test.INTEGER and guard.is_pinned:
        itemsize = getattr(value, "itemsize", 8)
        mask = -1 if itemsize == 8 else (1 << 8 * itemsize) - 1
        fields |= {"bits": bits_of(value), "mask": mask}
    elif guard.test in (Test.SAME, Test.EQUAL):
        fields["expected"] = reference(value)
    return Check(**fields)
