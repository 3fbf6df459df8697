"""From a traced graph to a sequence of steps, each a kernel or a library call."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from opsmith.graph.dtypes import is_narrow_float
from opsmith.graph.node import Node, rewrite, walk

# Hoisting pays once it saves this many costly operations: about the price of one more step.
_WORTH_HOISTING = 16_384
# A hoisted value is a temporary, so it must be this small or a sixteenth of what it feeds.
_SMALL = 65_536


class KernelStep(NamedTuple):
    """`body` computes `outputs`, with shapes dropped and `inputs` numbered from zero."""

    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]
    body: tuple[Node, ...]


class LibraryStep(NamedTuple):
    call: Node

    @property
    def inputs(self) -> tuple[Node, ...]:
        return self.call.args


def plan_steps(outputs: Sequence[Node]) -> list[KernelStep | LibraryStep]:
    """As few kernels as library calls, hoisting and differing shapes allow.

    The steps that make `outputs` come last, so a library call that raises has written nothing.
    """
    order = walk(outputs)
    stored = {arg for node in order if node.op == "library" for arg in node.args}
    stored = {node for node in stored | _hoisted(order) if node.op not in ("input", "result")}

    # A node's stage is the number of steps that must follow one another before it.
    stage: dict[Node, int] = {}
    for node in order:
        waits = [stage[arg] + (arg in stored or arg.op == "library") for arg in node.args]
        stage[node] = max(waits, default=0)

    steps: list[KernelStep | LibraryStep] = []
    ready = {node for node in order if node.op == "input"}
    by_stage: dict[int, list[Node]] = {}
    for node in order:
        if node in stored or node.op == "library":
            by_stage.setdefault(stage[node], []).append(node)
    for _, due in sorted(by_stage.items()):
        computed = [node for node in due if node.op != "library"]
        steps += _kernels(computed, ready)
        steps += [LibraryStep(node) for node in due if node.op == "library"]
        # A stored narrow float has been rounded, so kernels compute it again.
        ready.update(node for node in computed if not is_narrow_float(node.dtype))
    return steps + _kernels(outputs, ready)


def _hoisted(order: list[Node]) -> set[Node]:
    """Costly values that a broadcast would repeat. Kernels hoist single values themselves."""
    cost: dict[Node, int] = {}
    hoisted = set()
    for node in order:
        size, total = math.prod(node.shape), int(node.op == "call" and node.attr.is_costly)
        for arg in node.args:
            own = math.prod(arg.shape)
            is_small = own > 1 and (own <= _SMALL or 16 * own <= size)
            saves = cost[arg] * (size - own) >= _WORTH_HOISTING
            if is_small and saves and not is_narrow_float(arg.dtype):
                hoisted.add(arg)
            else:
                total += cost[arg]
        cost[node] = 0 if node.op in ("library", "result") else min(total, 16)
    return hoisted


def _kernels(targets: Sequence[Node], ready: set[Node]) -> list[KernelStep | LibraryStep]:
    """A kernel for each shape among `targets`."""
    steps: list[KernelStep | LibraryStep] = []
    for shape in dict.fromkeys(node.shape for node in targets):
        outputs = tuple(node for node in targets if node.shape == shape)

        def is_given(node: Node) -> bool:
            return node in ready or node.op == "result"

        needed = walk(outputs, children=lambda node: () if is_given(node) else node.args)
        inputs = tuple(filter(is_given, needed))
        numbered = {node: Node("input", node.dtype, attr=i) for i, node in enumerate(inputs)}
        body = rewrite(outputs, lambda old, args: Node(old.op, old.dtype, args, old.attr), numbered)
        steps.append(KernelStep(inputs, outputs, body))
    return steps
