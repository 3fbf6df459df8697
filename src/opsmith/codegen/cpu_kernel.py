"""The CPU loops around an elementwise expression.

A kernel knows nothing of shapes, strides or threads. It gets an array of pointers, inputs and
then outputs. Each points at a contiguous run, or at one value if that input is uniform.

    fast(pointers, start, stop, stream)   whole blocks; returns where it met a rare value, or stop
    careful(pointers, start, stop)        whole vectors, right for every value
    facts                                 lanes in a vector, lanes in a block, cost of an element
"""

from typing import NamedTuple

from opsmith.codegen import x86
from opsmith.codegen.builder import Function, Module, Value, scalar_type, vector_type, word
from opsmith.codegen.expression import Emitter
from opsmith.codegen.lowering import lower
from opsmith.codegen.targets import CACHE_LINE, PREFETCH_BYTES, Target
from opsmith.graph.dtypes import BOOL, INT64
from opsmith.graph.node import Node, describe, walk
from opsmith.graph.primitives import eager_args

# Time in units of one vector instruction, for primitives that take several.
_COSTS = {"const": 0, "bitcast": 0, "div": 8, "sqrt": 10, "rem": 100, "repeat": 200}
_QUICK_TO_COMPILE = 850  # instructions, which take LLVM about 30 ms


class KernelSpec(NamedTuple):
    """All that shapes a kernel's code, beside the target. Its nodes have no shapes."""

    outputs: tuple[Node, ...]
    uniform: tuple[bool, ...]  # for each input

    def __str__(self) -> str:
        return f"{describe(self.outputs)}\nuniform {self.uniform}"


def emit_kernel(spec: KernelSpec, target: Target) -> str:
    return str(_KernelWriter(spec, target).module)


class _KernelWriter:
    def __init__(self, spec: KernelSpec, target: Target) -> None:
        self.module = Module(target)
        self.overrides = x86.overrides(target)
        self.input_count = len(spec.uniform)
        self.results = lower(spec.outputs, target.primitives)

        varying = _varying(self.results, spec.uniform)
        self.loads = [node for node in walk(self.results) if node.op == "load" and node in varying]
        used = [arg for node in walk(self.results) if node in varying for arg in node.args]
        self.uniforms = [
            node
            for node in dict.fromkeys([*used, *self.results])
            if node not in varying and node.op != "const"
        ]
        self.hot = walk(self.results, {*self.uniforms, *self.loads}, eager_args)

        busy = [node for node in (*self.loads, *self.hot, *self.results) if node.op != "const"]
        self.lanes = target.register_bytes // _lane_bytes(busy)
        cost = sum(_COSTS.get(node.op, 1) * max(node.dtype.itemsize, 4) for node in busy)
        self.copies = _interleaving(self.hot, len(walk(self.results)))

        if any(node.op != "load" for node in self.uniforms):
            self._write_uniforms()
        self._write_fast()
        self._write_careful()
        self.module.table([self.lanes, self.lanes * self.copies, cost], INT64, "facts")

    def _write_uniforms(self) -> None:
        """Work that is the same for every element happens once, in one lane."""
        function = Function(self.module, "uniforms", "internal void", pointers="ptr", values="ptr")
        loads = [node for node in walk(self.uniforms) if node.op == "load"]
        known = {
            node: function.load(vector_type(node.dtype, 1), _pointer(function, node.attr))
            for node in loads
        }
        values = Emitter(function, 1, self.overrides, known, careful=True).evaluate(self.uniforms)
        for position, value in enumerate(values):
            slot = function.offset(function.parameters[1], word(position), "i64")
            function.store(function.unpack(value)[0], slot)
        function.do("ret void")

    def _broadcast_uniforms(self, function: Function) -> dict[Node, Value]:
        if all(node.op == "load" for node in self.uniforms):
            places = [_pointer(function, node.attr) for node in self.uniforms]
        else:
            values = function.slot(f"[{len(self.uniforms)} x i64]")
            function.invoke("void", "@uniforms", function.parameters[0], values)
            places = [function.offset(values, word(i), "i64") for i in range(len(self.uniforms))]
        return {
            node: function.shuffle(
                function.pack([function.load(scalar_type(node.dtype), place)]), [0] * self.lanes
            )
            for node, place in zip(self.uniforms, places, strict=True)
        }

    def _begin(self, name: str, **more: str) -> tuple[Function, dict[Node, Value], list[Value]]:
        """A loop function, its uniform values, and the pointers of `loads` and then `results`."""
        function = Function(
            self.module, name, "i64", pointers="ptr", start="i64", stop="i64", **more
        )
        positions = [node.attr for node in self.loads]
        positions += range(self.input_count, self.input_count + len(self.results))
        uniforms = self._broadcast_uniforms(function)
        return function, uniforms, [_pointer(function, position) for position in positions]

    def _read(
        self, function: Function, pointers: list[Value], index: Value
    ) -> tuple[dict[Node, Value], list[Value]]:
        """The inputs' vectors at `index`, and the addresses of the outputs' there."""
        nodes = (*self.loads, *self.results)
        addresses = [
            function.offset(pointer, index, scalar_type(node.dtype))
            for node, pointer in zip(nodes, pointers, strict=True)
        ]
        inputs = {
            node: function.load(vector_type(node.dtype, self.lanes), address)
            for node, address in zip(self.loads, addresses, strict=False)
        }
        return inputs, addresses[len(self.loads) :]

    def _write_fast(self) -> None:
        function, uniforms, pointers = self._begin("fast", stream="i64")
        _, start, stop, stream = function.parameters
        streams = function.compare("ne", stream, word(0))
        with function.loop(start, stop, self.lanes * self.copies) as index:
            self._prefetch(function, pointers, index)
            emitters, addresses = [], []
            for copy in range(self.copies):
                position = function.binary("add", index, word(copy * self.lanes))
                inputs, places = self._read(function, pointers, position)
                known = uniforms | inputs
                emitters.append(Emitter(function, self.lanes, self.overrides, known, careful=False))
                addresses += places
            for node in self.hot:  # in lockstep, so that each vector fills the others' latency
                for emitter in emitters:
                    emitter.emit(node)
            _leave_on_alarm(function, emitters, index)
            values = [emitter.values[node] for emitter in emitters for node in self.results]
            self._store(function, values, addresses, streams)
        function.do(f"ret {stop}")

    def _prefetch(self, function: Function, pointers: list[Value], index: Value) -> None:
        for node, pointer in zip(self.loads, pointers, strict=False):
            block = function.offset(pointer, index, scalar_type(node.dtype))
            for line in range(0, node.dtype.itemsize * self.lanes * self.copies, CACHE_LINE):
                function.prefetch(block, PREFETCH_BYTES + line)

    def _store(
        self, function: Function, values: list[Value], addresses: list[Value], streams: Value
    ) -> None:
        """Store a block, past the cache if `streams`: the caller has then aligned the outputs."""
        bypass, ordinary, after = map(function.fresh, ("stream", "store", "after"))
        sizes = [node.dtype.itemsize * self.lanes for node in self.results] * self.copies
        function.branch(streams, bypass, ordinary)
        function.start(bypass)
        for value, address, size in zip(values, addresses, sizes, strict=True):
            hint = ", !nontemporal !{i32 1}" if size >= 16 else ""
            function.do(f"store {value}, {address}, align {min(size, 64)}{hint}")
        function.jump(after)
        function.start(ordinary)
        for value, address in zip(values, addresses, strict=True):
            function.store(value, address)
        function.jump(after)
        function.start(after)

    def _write_careful(self) -> None:
        function, uniforms, pointers = self._begin("careful")
        _, start, stop = function.parameters
        with function.loop(start, stop, self.lanes) as index:
            inputs, addresses = self._read(function, pointers, index)
            emitter = Emitter(function, self.lanes, self.overrides, uniforms | inputs, careful=True)
            for value, address in zip(emitter.evaluate(self.results), addresses, strict=True):
                function.store(value, address)
        function.do(f"ret {stop}")


def _pointer(function: Function, position: int) -> Value:
    return function.load("ptr", function.offset(function.parameters[0], word(position), "ptr"))


def _leave_on_alarm(function: Function, emitters: list[Emitter], index: Value) -> None:
    """Return before storing, so that the careful loop finds the inputs intact even in place."""
    masks = [mask for emitter in emitters for mask in emitter.alarms.values()]
    if not masks:
        return
    alarm = masks[0]
    for mask in masks[1:]:
        alarm = function.binary("or", alarm, mask)
    leave, stay = function.fresh("rare"), function.fresh("usual")
    function.branch(emitters[0].any_lane(alarm), leave, stay)
    function.start(leave)
    function.do(f"ret {index}")
    function.start(stay)


def _varying(results: tuple[Node, ...], uniform: tuple[bool, ...]) -> set[Node]:
    """The nodes whose value differs from element to element."""
    varying: set[Node] = set()
    for node in walk(results):
        is_source = node.op == "carried" or (node.op == "load" and not uniform[node.attr])
        if is_source or not varying.isdisjoint(node.args):
            varying.add(node)
    return varying


def _lane_bytes(nodes: list[Node]) -> int:
    """The element size that fills a register: the narrowest float, or else the widest integer."""
    floats = [node.dtype.itemsize for node in nodes if node.dtype.kind == "f"]
    integers = [node.dtype.itemsize for node in nodes if node.dtype != BOOL]
    return max(min(floats), 4) if floats else max(integers, default=8)


def _interleaving(hot: list[Node], total: int) -> int:
    """Vectors in a block. More hide more latency, but each is more code to compile."""
    hot = [node for node in hot if node.op != "const"]
    if len(hot) <= 10:  # the processor overlaps such short blocks by itself
        return 4
    depths: dict[Node, int] = {}
    for node in hot:
        depths[node] = 1 + max((depths.get(arg, 0) for arg in eager_args(node)), default=0)
    is_one_chain = 2 * max(depths.values()) > len(hot)  # with nothing else to overlap
    least = 4 if is_one_chain and len(hot) <= 4000 else 2
    # A lookup is a permute and a blend for every register or two of its table.
    size = sum(1 + len(node.attr) // 8 if node.op == "lookup" else 1 for node in hot)
    return next((n for n in (8, 4) if n * size + total <= _QUICK_TO_COMPILE), least)
