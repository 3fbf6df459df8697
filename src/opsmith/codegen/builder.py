"""A thin writer of LLVM IR. Text is several times faster to build than `llvmlite.ir` objects."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from opsmith.codegen.targets import Target
from opsmith.graph.dtypes import DType


class Value(NamedTuple):
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def word(number: int) -> Value:
    return Value("i64", str(number))


def scalar_type(dtype: DType) -> str:
    if dtype.kind == "f":
        return {2: "half", 4: "float", 8: "double"}[dtype.itemsize]
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


def vector_type(dtype: DType, lanes: int) -> str:
    return f"<{lanes} x {scalar_type(dtype)}>"


def lanes_of(vector: Value) -> tuple[int, str]:
    """A vector's length and element type."""
    count, element = vector.type[1:-1].split(" x ")
    return int(count), element


def literal(number: float, dtype: DType) -> str:
    if dtype.kind != "f":
        return f"{scalar_type(dtype)} {int(number)}"
    return f"{scalar_type(dtype)} 0x{struct.pack('>d', number).hex()}"


class Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._shared: dict[str, Function] = {}
        self.declarations: dict[str, str] = {}
        self.functions: list[Function] = []

    def share(self, function: "Function") -> str:
        """The name by which to call a finished function, or its earlier twin in its place."""
        twin = self._shared.setdefault(str(function), function)
        if twin is function:
            function.name += str(len(self._shared))
        else:
            self.functions.remove(function)
        return f"@{twin.name}"

    def table(self, numbers: Sequence[float], dtype: DType, name: str | None = None) -> Value:
        """A constant array. With a name, it is visible outside the module."""
        items = ", ".join(literal(number, dtype) for number in numbers)
        content = f"constant [{len(numbers)} x {scalar_type(dtype)}] [{items}], align 64"
        if content not in self.declarations:
            head = f"@{name} =" if name else f"@table{len(self.declarations)} = private"
            self.declarations[content] = f"{head} {content}"
        return Value("ptr", self.declarations[content].split()[0])

    def __str__(self) -> str:
        target = self.target
        return "\n".join(
            [
                f'target triple = "{target.triple}"',
                *self.declarations.values(),
                *map(str, self.functions),
                f'attributes #0 = {{ nounwind "target-cpu"="{target.cpu}" '
                f'"tune-cpu"="{target.tuning}" "prefer-vector-width"="512" }}\n',
            ]
        )


class Function:
    """A function being written, one instruction after another."""

    def __init__(self, module: Module, name: str, result: str, **parameters: str) -> None:
        self.module = module
        self.parameters = [Value(kind, f"%{label}") for label, kind in parameters.items()]
        self.block = "entry"
        self.name, self._result = name, result
        self._slots: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        module.functions.append(self)

    def __str__(self) -> str:
        header = f"define {self._result} @{self.name}({', '.join(map(str, self.parameters))}) #0 {{"
        return "\n".join([header, "entry:", *self._slots, *self._lines, "}"])

    def fresh(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def do(self, instruction: str) -> None:
        self._lines.append("  " + instruction)

    def compute(self, result: str, instruction: str) -> Value:
        name = self.fresh("%v")
        self._lines.append(f"  {name} = {instruction}")
        return Value(result, name)

    def binary(self, opcode: str, a: Value, b: Value) -> Value:
        return self.compute(a.type, f"{opcode} {a}, {b.name}")

    def compare(self, predicate: str, a: Value, b: Value) -> Value:
        return self.compute("i1", f"icmp {predicate} {a}, {b.name}")

    def convert(self, opcode: str, value: Value, result: str) -> Value:
        if value.type == result:
            return value
        return self.compute(result, f"{opcode} {value} to {result}")

    def call(self, result: str, name: str, *args: Value) -> Value:
        """Call an intrinsic or an outside function."""
        types = ", ".join(arg.type for arg in args)
        self.module.declarations[name] = f"declare {result} @{name}({types})"
        return self.invoke(result, f"@{name}", *args)

    def invoke(self, result: str, callee: str, *args: Value) -> Value:
        instruction = f"call {result} {callee}({', '.join(map(str, args))})"
        if result != "void":
            return self.compute(result, instruction)
        self.do(instruction)
        return word(0)

    def slot(self, kind: str) -> Value:
        """Stack space for one value."""
        name = self.fresh("%slot")
        self._slots.append(f"  {name} = alloca {kind}")
        return Value("ptr", name)

    def offset(self, pointer: Value, index: Value, element: str = "i8") -> Value:
        return self.compute("ptr", f"getelementptr {element}, {pointer}, {index}")

    def load(self, kind: str, pointer: Value) -> Value:
        return self.compute(kind, f"load {kind}, {pointer}, align 1")

    def store(self, value: Value, pointer: Value) -> None:
        self.do(f"store {value}, {pointer}, align 1")

    def prefetch(self, pointer: Value, distance: int) -> None:
        """Start fetching the cache line that many bytes on. No address can make this fault."""
        for_reading, keep_close, as_data = (Value("i32", flag) for flag in "031")
        ahead = self.offset(pointer, word(distance))
        self.call("void", "llvm.prefetch.p0", ahead, for_reading, keep_close, as_data)

    def shuffle(self, a: Value, picks: Iterable[int], b: Value | None = None) -> Value:
        """The lanes `picks` of `a`, whose numbering `b` continues."""
        mask = [f"i32 {pick}" for pick in picks]
        other = b or Value(a.type, "poison")
        instruction = f"shufflevector {a}, {other}, <{len(mask)} x i32> <{', '.join(mask)}>"
        return self.compute(f"<{len(mask)} x {lanes_of(a)[1]}>", instruction)

    def pack(self, scalars: Sequence[Value]) -> Value:
        vector = Value(f"<{len(scalars)} x {scalars[0].type}>", "poison")
        for lane, scalar in enumerate(scalars):
            vector = self.compute(vector.type, f"insertelement {vector}, {scalar}, i32 {lane}")
        return vector

    def unpack(self, vector: Value) -> list[Value]:
        lanes, element = lanes_of(vector)
        return [self.compute(element, f"extractelement {vector}, i32 {i}") for i in range(lanes)]

    def start(self, block: str) -> None:
        self._lines.append(f"{block}:")
        self.block = block

    def jump(self, block: str) -> None:
        self.do(f"br label %{block}")

    def branch(self, condition: Value, if_true: str, if_false: str) -> None:
        self.do(f"br {condition}, label %{if_true}, label %{if_false}")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        then, after = self.fresh("then"), self.fresh("after")
        self.branch(condition, then, after)
        self.start(then)
        yield
        self.jump(after)
        self.start(after)

    @contextmanager
    def loop(self, start: Value, stop: Value, step: int) -> Iterator[Value]:
        """Run the body with an index from `start` while it is below `stop`."""
        body, latch, after = self.fresh("loop"), self.fresh("latch"), self.fresh("after")
        before, following = self.block, self.fresh("%next")
        self.branch(self.compare("slt", start, stop), body, after)
        self.start(body)
        index = self.compute("i64", f"phi i64 [{start.name}, %{before}], [{following}, %{latch}]")
        yield index
        self.jump(latch)
        self.start(latch)
        self.do(f"{following} = add {index}, {step}")
        self.branch(self.compare("slt", Value("i64", following), stop), body, after)
        self.start(after)
