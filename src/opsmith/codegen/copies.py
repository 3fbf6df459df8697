"""Loops that move a block of rows between a strided array and a contiguous buffer.

Each is `copy(buffer, array, rows, columns, row_stride, column_stride)`. A gather may write up to
`SLACK` bytes past the buffer's end, and reads only the elements that it is asked for or bytes
between them.
"""

from collections.abc import Callable

from opsmith.codegen.builder import Function, Module, Value, word
from opsmith.codegen.targets import CACHE_LINE, PREFETCH_BYTES, Target
from opsmith.plan.loops import Copy

SLACK = 64


def emit_copy(copy: Copy, target: Target) -> str:
    module = Module(target)
    function = Function(
        module,
        "copy",
        "i64",
        buffer="ptr",
        array="ptr",
        rows="i64",
        columns="i64",
        row_stride="i64",
        column_stride="i64",
    )
    buffer, array, rows, columns, row_stride, stride = function.parameters
    element = f"i{8 * copy.itemsize}"
    with function.loop(word(0), rows, 1) as row:
        packed = function.offset(buffer, function.binary("mul", row, columns), element)
        strided = function.offset(array, function.binary("mul", row, row_stride))
        _Row(function, copy, packed, strided, stride).write(columns)
    function.do("ret i64 0")
    return str(module)


class _Row:
    def __init__(
        self, function: Function, copy: Copy, packed: Value, strided: Value, stride: Value
    ) -> None:
        self.function, self.copy, self.packed, self.strided = function, copy, packed, strided
        self.stride = stride if copy.step is None else word(copy.step * copy.itemsize)
        self.element = f"i{8 * copy.itemsize}"
        self.lanes = function.module.target.register_bytes // copy.itemsize

    def write(self, columns: Value) -> None:
        function, copy = self.function, self.copy
        if copy.step == 0:
            self._repeat(columns)
        elif copy.is_short:
            self._run(word(0), columns, 1, self._move)
        else:
            # A wider step's vector runs on to the next element, so there must be one.
            spare = 1 if (copy.step or 0) > 1 else 0
            lanes, move = (self.lanes, self._shuffle) if copy.step else (8, self._move)
            reach = function.binary("sub", columns, word(spare))
            whole = function.binary("and", reach, word(-lanes))
            self._run(word(0), whole, lanes, move)
            self._run(whole, columns, 1, self._move)

    def _run(self, start: Value, stop: Value, lanes: int, move: Callable[..., None]) -> None:
        function = self.function
        with function.loop(start, stop, lanes) as column:
            packed = function.offset(self.packed, column, self.element)
            strided = function.offset(self.strided, function.binary("mul", column, self.stride))
            move(packed, strided, lanes)

    def _move(self, packed: Value, strided: Value, lanes: int) -> None:
        function = self.function
        places = [
            function.offset(strided, function.binary("mul", self.stride, word(lane)))
            for lane in range(lanes)
        ]
        if self.copy.scatters:
            for lane, place in enumerate(places):
                source = function.offset(packed, word(lane), self.element)
                function.store(function.load(self.element, source), place)
        else:
            elements = [function.load(self.element, place) for place in places]
            function.store(function.pack(elements), packed)

    def _shuffle(self, packed: Value, strided: Value, lanes: int) -> None:
        function, step = self.function, self.copy.step
        assert step
        vector = f"<{lanes * abs(step)} x {self.element}>"
        if self.copy.scatters:
            function.store(function.load(vector, packed), strided)
            return
        for line in range(0, lanes * abs(step) * self.copy.itemsize, CACHE_LINE):
            function.prefetch(strided, (PREFETCH_BYTES + line) * (1 if step > 0 else -1))
        first = 0 if step > 0 else lanes - 1
        loaded = function.load(vector, function.offset(strided, word(-first), self.element))
        function.store(function.shuffle(loaded, range(first, first + lanes * step, step)), packed)

    def _repeat(self, columns: Value) -> None:
        """Store whole vectors of the row's one value; the next row overwrites the excess."""
        function = self.function
        lanes = 16 // self.copy.itemsize if self.copy.is_short else self.lanes
        value = function.pack([function.load(self.element, self.strided)])
        vector = function.shuffle(value, [0] * lanes)
        function.store(vector, self.packed)
        with function.loop(word(lanes), columns, lanes) as column:
            function.store(vector, function.offset(self.packed, column, self.element))
