"""Running a graph's steps in order."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsmith.graph.node import Node
from opsmith.plan.steps import KernelStep, LibraryStep, plan_steps
from opsmith.runtime.dispatch import FIRST_ARGUMENT, Test
from opsmith.runtime.guards import Guard, operand_test
from opsmith.runtime.launch import Work
from opsmith.runtime.routes import MISS, Routes, make_route


class _KernelRunner:
    """Calls one kernel body on operands of any layout: its inputs, then any outputs to fill."""

    def __init__(self, body: tuple[Node, ...], input_count: int) -> None:
        self.body, self.input_count = body, input_count
        self.routes = Routes()

    def __call__(self, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        while (results := self.routes.dispatch(None, None, operands)) is MISS:
            self._learn(operands)
        return results  # type: ignore[no-any-return]

    def _learn(self, operands: tuple[Any, ...]) -> None:
        guards = [Guard(None, Test.SAME)] * FIRST_ARGUMENT
        guards += [Guard(operand, operand_test(operand)) for operand in operands]
        first_output = FIRST_ARGUMENT + self.input_count
        targets = range(first_output, len(guards)) or [None] * len(self.body)
        work = Work(self.body, range(FIRST_ARGUMENT, first_output), targets, returns_tuple=True)
        self.routes.add(make_route(guards, len(operands), self._through_copies, work))

    def _through_copies(self, *values: Any) -> tuple[Any, ...]:
        operands = values[FIRST_ARGUMENT:]
        return _copied(self(operands[: self.input_count]), operands[self.input_count :])


_runner = functools.lru_cache(maxsize=256)(_KernelRunner)


def _copied(results: Sequence[Any], outs: Sequence[Any]) -> tuple[Any, ...]:
    for result, out in zip(results, outs, strict=True):
        np.copyto(out, result)
    return tuple(outs)


class Program:
    """The steps that compute `outputs` from a call's values, which `input` nodes index."""

    def __init__(self, outputs: tuple[Node, ...]) -> None:
        self.outputs = outputs
        self.steps = plan_steps(outputs)
        self.inputs = {node for step in self.steps for node in step.inputs if node.op == "input"}
        # The last kernels make the outputs, one kernel for each shape.
        self._first_final = len(self.steps) - len({node.shape for node in outputs})
        self._runners: list[Callable[[tuple[Any, ...]], Any]] = [
            _runner(step.body, len(step.inputs))
            if isinstance(step, KernelStep)
            else functools.partial(_call_library, step.call)
            for step in self.steps
        ]
        last_use = {_holder(node): i for i, step in enumerate(self.steps) for node in step.inputs}
        self._finished: list[list[Node]] = [[] for _ in self.steps]
        for node, position in last_use.items():
            self._finished[position].append(node)

    def run(self, values: Sequence[Any], outs: Sequence[Any] = ()) -> tuple[Any, ...]:
        if outs and len(self.steps) - self._first_final > 1:
            # One kernel's `out` could be the next one's input.
            arrays = [values[node.attr] for node in self.inputs]
            if any(np.may_share_memory(out, array) for out in outs for array in arrays):
                return _copied(self.run(values), outs)
        known = {node: values[node.attr] for node in self.inputs}
        results = list(outs or self.outputs)
        for position, (step, runner) in enumerate(zip(self.steps, self._runners, strict=True)):
            operands = tuple(
                [known[n.args[0]][n.attr] if n.op == "result" else known[n] for n in step.inputs]
            )
            if isinstance(step, LibraryStep):
                known[step.call] = runner(operands)
            elif position < self._first_final:
                known.update(zip(step.outputs, runner(operands), strict=True))
            else:
                shape = step.outputs[0].shape
                places = [i for i, node in enumerate(self.outputs) if node.shape == shape]
                given = tuple([outs[i] for i in places]) if outs else ()
                for place, result in zip(places, runner(operands + given), strict=True):
                    results[place] = result
            for node in self._finished[position]:
                del known[node]
        return tuple(results)


program_for = functools.lru_cache(maxsize=256)(Program)


def _holder(node: Node) -> Node:
    """The node under which a step's input is kept: a library call holds all its results."""
    return node.args[0] if node.op == "result" else node


def _call_library(call: Node, operands: tuple[Any, ...]) -> tuple[Any, ...]:
    # A Python number stands for a value of its node's dtype, which its own type may not say.
    typed = [
        node.dtype.type(operand) if type(operand) in (int, float) else operand
        for node, operand in zip(call.args, operands, strict=True)
    ]
    with np.errstate(all="ignore"):
        results = call.attr.function(*typed)
    return results if isinstance(results, tuple) else (results,)
