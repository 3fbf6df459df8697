"""The one emitter of primitives. It knows LLVM, and nothing of any processor."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from opsmith.codegen.builder import (
    Function,
    Value,
    lanes_of,
    literal,
    scalar_type,
    vector_type,
)
from opsmith.graph.dtypes import BOOL, DType
from opsmith.graph.node import Node, walk
from opsmith.graph.primitives import carried_state, eager_args

# A target's own code for a primitive, or None to leave this node to the portable code.
Override: TypeAlias = Callable[[Function, Node, Sequence[Value]], Value | None]

_WORTH_A_CALL = 40  # nodes
# For floats, signed integers and unsigned integers.
_OPCODES = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "sdiv", "udiv"),
    "rem": (None, "srem", "urem"),
    "and": (None, "and", "and"),
    "or": (None, "or", "or"),
    "xor": (None, "xor", "xor"),
    "shl": (None, "shl", "shl"),
    "shr": (None, "ashr", "lshr"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
}
_INTRINSICS = {
    "abs": "fabs",
    "sqrt": "sqrt",
    "fma": "fma",
    "copysign": "copysign",
    "floor": "floor",
    "ceil": "ceil",
    "trunc": "trunc",
    "rint": "roundeven",
    "byteswap": "bswap",
    "popcount": "ctpop",
}


class Emitter:
    """Emits nodes for one vector of elements, each node once.

    A careful emitter computes the unusual side of a `rare` node whenever a lane needs it.
    Any other skips that side, and lists the condition in `alarms` for its caller to test.
    """

    def __init__(
        self,
        function: Function,
        lanes: int,
        overrides: Mapping[str, Override],
        values: Mapping[Node, Value],
        careful: bool,
    ) -> None:
        self.function = function
        self.lanes = lanes
        self.overrides = overrides
        self.values = dict(values)
        self.careful = careful
        self.alarms: dict[Node, Value] = {}

    def evaluate(self, roots: Sequence[Node]) -> list[Value]:
        for node in walk(roots, self.values, eager_args):
            self.emit(node)
        return [self.values[root] for root in roots]

    def emit(self, node: Node) -> None:
        """Emit a node whose arguments are ready."""
        args = [self.values[arg] for arg in eager_args(node)]
        override = self.overrides.get(node.op)
        value = override and override(self.function, node, args)
        self.values[node] = value or self._portable(node, args)

    def any_lane(self, mask: Value) -> Value:
        return self.function.call("i1", f"llvm.vector.reduce.or.v{self.lanes}i1", mask)

    def _portable(self, node: Node, args: list[Value]) -> Value:
        function, op, result = self.function, node.op, vector_type(node.dtype, self.lanes)
        if op in _OPCODES:
            opcode = _OPCODES[op]["fiu".find(node.args[0].dtype.kind)]  # booleans are unsigned
            return function.compute(result, f"{opcode} {args[0]}, {args[1].name}")
        match op:
            case "const":
                return Value(result, f"splat ({literal(node.value, node.dtype)})")
            case "neg":
                return function.compute(result, f"fneg {args[0]}")
            case "abs" if node.dtype.kind == "i":
                return self._intrinsic("abs", node.dtype, *args, Value("i1", "false"))
            case "select":
                return self._select(*args)
            case "bitcast":
                return function.convert("bitcast", args[0], result)
            case "convert":
                return function.convert(
                    _conversion(node.args[0].dtype, node.dtype), args[0], result
                )
            case "lookup":
                return self._lookup(node, args[0])
            case "rare":
                return self._rare(node, *args)
            case "repeat":
                return self._repeat(node, args)
        return self._intrinsic(_INTRINSICS[op], node.dtype, *args)

    def _intrinsic(self, name: str, dtype: DType, *args: Value) -> Value:
        element = f"{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"
        return self.function.call(args[0].type, f"llvm.{name}.v{self.lanes}{element}", *args)

    def _select(self, mask: Value, if_true: Value, if_false: Value) -> Value:
        return self.function.compute(if_true.type, f"select {mask}, {if_true}, {if_false}")

    def _lookup(self, node: Node, index: Value) -> Value:
        function, element = self.function, scalar_type(node.dtype)
        table = function.module.table(node.attr, node.dtype)
        last = Value(index.type, f"splat ({lanes_of(index)[1]} {len(node.attr) - 1})")
        positions = function.unpack(function.binary("and", index, last))
        return function.pack(
            [function.load(element, function.offset(table, at, element)) for at in positions]
        )

    def _nested(self, values: Mapping[Node, Value]) -> Emitter:
        """An emitter for a branch or a loop body, whose values are of no use after it."""
        return Emitter(self.function, self.lanes, self.overrides, {**self.values, **values}, True)

    def _rare(self, node: Node, mask: Value, usual: Value) -> Value:
        function = self.function
        if not self.careful:
            self.alarms[node.args[0]] = mask
            return usual
        before = function.block
        with function.when(self.any_lane(mask)):
            unusual = self._unusual(node.args[1])
            mixed, inside = self._select(mask, unusual, usual), function.block
        merge = f"phi {usual.type} [{usual.name}, %{before}], [{mixed.name}, %{inside}]"
        return function.compute(usual.type, merge)

    def _unusual(self, root: Node) -> Value:
        """A long branch is a function, which all the sines of a formula, say, then share."""
        needed = walk([root], self.values)
        if len(needed) < _WORTH_A_CALL:
            return self._nested({}).evaluate([root])[0]
        used = (arg for node in needed for arg in node.args if arg in self.values)
        given = [node for node in dict.fromkeys(used) if node.op != "const"]
        result, module = vector_type(root.dtype, self.lanes), self.function.module
        types = {f"given{i}": self.values[node].type for i, node in enumerate(given)}
        callee = Function(module, "unusual", f"internal {result}", **types)
        known = dict(zip(given, callee.parameters, strict=True))
        (value,) = Emitter(callee, self.lanes, self.overrides, known, True).evaluate([root])
        callee.do(f"ret {value}")
        return self.function.invoke(
            result, module.share(callee), *map(self.values.__getitem__, given)
        )

    def _repeat(self, node: Node, starts: list[Value]) -> Value:
        function, count = self.function, node.attr
        head, body, latch, after = map(function.fresh, ("repeat", "body", "latch", "after"))
        before, following = function.block, [function.fresh("%next") for _ in starts]
        function.jump(head)
        function.start(head)
        state = [
            function.compute(v.type, f"phi {v.type} [{v.name}, %{before}], [{name}, %{latch}]")
            for v, name in zip(starts, following, strict=True)
        ]
        inner = self._nested(dict(zip(carried_state(node.args[:count]), state, strict=True)))
        (active,) = inner.evaluate([node.args[count]])
        function.branch(self.any_lane(active), body, after)
        function.start(body)
        updates = inner.evaluate(node.args[count + 1 :])
        function.jump(latch)
        function.start(latch)
        for name, new, old in zip(following, updates, state, strict=True):
            function.do(f"{name} = select {active}, {new}, {old}")
        function.jump(head)
        function.start(after)
        return state[0]


def _conversion(source: DType, result: DType) -> str:
    grows = source == BOOL or result.itemsize > source.itemsize
    if source.kind == "f" and result.kind == "f":
        return "fpext" if grows else "fptrunc"
    if source.kind == "f":
        return "fptosi" if result.kind == "i" else "fptoui"
    if result.kind == "f":
        return "sitofp" if source.kind == "i" else "uitofp"
    return ("sext" if source.kind == "i" else "zext") if grows else "trunc"
