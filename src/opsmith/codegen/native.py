"""A compiler for the runtime's own plumbing, which is written in a small subset of Python.

Dispatch, threads and allocation must run in nanoseconds and without the GIL, and there is no C
compiler to build them with. In a `@native` function every value is a 64-bit word: an integer,
an address or a Python object's address. Annotations name the `Record` or `Array` that an
address points at, which gives attributes and subscripts their meaning. The subset is
assignment, `if`, `while`, `for ... in range`, `return`, integer operators and calls. `//` and `%`
are for operands that are not negative. Other names are constants, read when compiling.
"""

import ast
import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opsmith.codegen.builder import Function, Module, Value, word
from opsmith.codegen.native_types import SYMBOL_PREFIX, view
from opsmith.codegen.targets import Target

_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "udiv",
    ast.Mod: "urem",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.LShift: "shl",
    ast.RShift: "ashr",
}
_PREDICATES = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "slt",
    ast.LtE: "sle",
    ast.Gt: "sgt",
    ast.GtE: "sge",
}


class _Typed(NamedTuple):
    value: Value
    kind: Any = int


def emit_native(entries: Sequence[Callable[..., Any]], target: Target) -> str:
    """A module with `entries` and all that they call."""
    module, pending = Module(target), list(entries)
    for source in pending:
        _Translator(module, source, pending, "i64" if source in entries else "internal i64")
    return str(module)


@functools.cache
def _definitions(module: Any) -> dict[str, ast.FunctionDef]:
    body = ast.parse(inspect.getsource(module)).body
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}


class _Translator:
    def __init__(
        self, module: Module, source: Callable[..., Any], pending: list[Any], result: str
    ) -> None:
        tree = _definitions(inspect.getmodule(source))[source.__name__]
        names = [arg.arg for arg in tree.args.args]
        self.function = Function(module, source.__name__, result, **dict.fromkeys(names, "i64"))
        self.globals, self.pending = {"min": min, "max": max, **source.__globals__}, pending
        self.variables: dict[str, _Typed] = {}
        self.loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        for name, parameter in zip(names, self.function.parameters, strict=True):
            self.assign(ast.Name(name), _Typed(parameter, source.__annotations__[name]))
        self.run(tree.body)
        self.function.do("ret i64 0")

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, statement: ast.stmt) -> None:
        function = self.function
        match statement:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(value):
                self.typed(value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, typed in zip(targets, list(map(self.typed, values)), strict=True):
                    self.assign(target, typed)
            case ast.Assign([target], value):
                self.assign(target, self.typed(value))
            case ast.AugAssign(target, op, value):
                self.assign(target, self.typed(ast.BinOp(target, op, value)))
            case ast.If(test, body, otherwise):
                self.choose(test, lambda: self.run(body), lambda: self.run(otherwise))
            case ast.While(test, body):
                self.loop(lambda: self.truth(test), body, lambda: None)
            case ast.For(counter, ast.Call(ast.Name("range"), bounds), body):
                start, stop = [word(0), *map(self.value, bounds)][-2:]
                self.assign(counter, _Typed(start))
                self.loop(
                    lambda: function.compare("slt", self.value(counter), stop),
                    body,
                    lambda: self.statement(ast.AugAssign(counter, ast.Add(), ast.Constant(1))),  # type: ignore[arg-type]
                )
            case ast.Return(value):
                function.do(f"ret {self.value(value) if value else word(0)}")
                function.start(function.fresh("unreachable"))
            case ast.Continue() | ast.Break():
                function.jump(self.loops[-1][isinstance(statement, ast.Break)])
                function.start(function.fresh("unreachable"))
            case _:
                raise SyntaxError(f"not in the native subset: {ast.unparse(statement)}")

    def choose(self, test: ast.expr, *arms: Callable[[], None]) -> None:
        function = self.function
        blocks, after = [function.fresh("then"), function.fresh("else")], function.fresh("after")
        function.branch(self.truth(test), *blocks)
        for block, arm in zip(blocks, arms, strict=True):
            function.start(block)
            arm()
            function.jump(after)
        function.start(after)

    def loop(
        self, test: Callable[[], Value], body: list[ast.stmt], advance: Callable[[], None]
    ) -> None:
        function = self.function
        head, inside, latch, after = map(function.fresh, ("while", "body", "latch", "after"))
        function.jump(head)
        function.start(head)
        function.branch(test(), inside, after)
        function.start(inside)
        self.loops.append((latch, after))
        self.run(body)
        self.loops.pop()
        function.jump(latch)
        function.start(latch)
        advance()
        function.jump(head)
        function.start(after)

    def assign(self, target: ast.expr, typed: _Typed) -> None:
        if isinstance(target, ast.Name) and target.id not in self.variables:
            self.variables[target.id] = _Typed(self.function.slot("i64"), typed.kind)
        self.function.store(typed.value, self.place(target).value)

    def place(self, expression: ast.expr) -> _Typed:
        """The address of a variable, field or item, and the kind of what is there."""
        match expression:
            case ast.Name(name):
                return self.variables[name]
            case ast.Attribute(owner, field):
                base, record = self.typed(owner)
                index = word(list(record.__annotations__).index(field))
                kind = record.__annotations__[field]
            case ast.Subscript(owner, position):
                base, array = self.typed(owner)
                index, (kind,) = self.value(position), typing.get_args(array)
        pointer = self.function.convert("inttoptr", base, "ptr")
        return _Typed(self.function.offset(pointer, index, "i64"), kind)

    def constant(self, expression: ast.expr) -> Any:
        """What a global name, or an attribute or subscript of one, means. Otherwise None."""
        match expression:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self.variables:
                return int if name == "int" else self.globals[name]
            case ast.Attribute(owner, name) if (found := self.constant(owner)) is not None:
                return getattr(found, name)
            case ast.Subscript(owner, item) if (found := self.constant(owner)) is not None:
                return found[self.constant(item)]
        return None

    def value(self, expression: ast.expr) -> Value:
        return self.typed(expression).value

    def truth(self, expression: ast.expr) -> Value:
        return self.function.compare("ne", self.value(expression), word(0))

    def typed(self, expression: ast.expr) -> _Typed:
        function = self.function
        if (known := self.constant(expression)) is not None:
            return _Typed(word(int(known)))
        match expression:
            case ast.Name() | ast.Attribute() | ast.Subscript():
                place, kind = self.place(expression)
                return _Typed(function.load("i64", place), kind)
            case ast.BinOp(left, op, right):
                a, b = self.value(left), self.value(right)
                return _Typed(function.binary(_OPERATORS[type(op)], a, b))
            case ast.UnaryOp(ast.USub(), operand):
                return _Typed(function.binary("sub", word(0), self.value(operand)))
            case ast.UnaryOp(ast.Not(), operand):
                return self.typed(ast.Compare(operand, [ast.Eq()], [ast.Constant(0)]))
            case ast.Compare(left, [op], [right]):
                holds = function.compare(_PREDICATES[type(op)], self.value(left), self.value(right))
                return _Typed(function.convert("zext", holds, "i64"))
            case ast.BoolOp(op, [first, *others]):
                rest = ast.BoolOp(op, others) if len(others) > 1 else others[0]
                is_and = isinstance(op, ast.And)
                arms = (rest, ast.Constant(0)) if is_and else (ast.Constant(1), rest)
                return self.typed(ast.IfExp(first, *arms))
            case ast.IfExp(test, if_true, if_false):
                result = ast.Name(function.fresh("choice"))
                self.choose(
                    test,
                    lambda: self.assign(result, self.typed(if_true)),
                    lambda: self.assign(result, self.typed(if_false)),
                )
                return self.typed(result)
            case ast.Call(callee, args):
                return self.call(self.constant(callee), args)
        raise SyntaxError(f"not in the native subset: {ast.unparse(expression)}")

    def call(self, callee: Any, args: list[ast.expr]) -> _Typed:
        function = self.function
        if callee is view:
            return _Typed(self.value(args[1]), self.constant(args[0]))
        if callee in (min, max):
            name = f"llvm.s{callee.__name__}.i64"
            return _Typed(function.call("i64", name, *map(self.value, args)))
        result = callee.__annotations__["return"]
        if callee.role == "intrinsic":
            places = [self.place(args[0]).value] if callee.takes_place else []
            operands = [*places, *map(self.value, args[len(places) :])]
            return _Typed(callee.emit(function, *operands) or word(0), result)
        operands = list(map(self.value, args))
        if callee.role == "native":
            if callee not in self.pending:
                self.pending.append(callee)
            return _Typed(function.invoke("i64", f"@{callee.__name__}", *operands), result)
        returned = function.call(callee.result, SYMBOL_PREFIX + callee.__name__, *operands)
        return _Typed(function.convert("sext", returned, "i64"), result)
