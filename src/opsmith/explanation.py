"""`explain`: what a call would run."""

import functools
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opsmith.codegen import targets
from opsmith.codegen.cpu_kernel import KernelSpec, emit_kernel
from opsmith.fusion import Compiled
from opsmith.graph.node import Node, describe, rewrite
from opsmith.plan.steps import KernelStep
from opsmith.runtime import jit
from opsmith.runtime.launch import Work, layouts_of, spec_for
from opsmith.runtime.program import program_for
from opsmith.tracing.capture import Capture
from opsmith.tracing.sandbox import compiled_behind


@dataclass(frozen=True)
class KernelReport:
    """One pass over memory. `strategy` names the way in which it walks its operands."""

    spec: KernelSpec
    target: targets.Target
    shape: tuple[int, ...]
    strategy: str

    @functools.cached_property
    def llvm(self) -> str:
        return emit_kernel(self.spec, self.target)

    @functools.cached_property
    def assembly(self) -> str:
        return jit.assembly(self.llvm, self.target)

    def __repr__(self) -> str:
        counts = f"{len(self.spec.uniform)} in, {len(self.spec.outputs)} out"
        return f"kernel for {self.target.name} over {self.shape}: {counts}, {self.strategy} loop"


class Explanation(NamedTuple):
    graph: str
    steps: tuple[KernelReport | str, ...]
    reason: str | None  # why the function is traced at every call, if it is
    pinned: tuple[str, ...]  # what Python needed to know of the arguments

    @property
    def kernels(self) -> list[KernelReport]:
        return [step for step in self.steps if isinstance(step, KernelReport)]

    def __repr__(self) -> str:
        steps = "\n".join(f"{number}. {step}" for number, step in enumerate(self.steps, 1))
        tracing = f"once for each {' and '.join(self.pinned)}" if self.pinned else "once"
        tracing = f"at every call, because {self.reason}" if self.reason else tracing
        graph, steps = (textwrap.indent(text, "  ") for text in (self.graph, steps))
        return f"Graph\n{graph}\nSteps\n{steps}\nTraced {tracing}"


def explain(
    function: Callable[..., Any], /, *args: Any, target: Any = None, **kwargs: Any
) -> Explanation:
    """What `fuse(function)(*args, **kwargs)` would run, on this CPU or on `target`.

    >>> import numpy as np, opsmith as ops
    >>> ops.explain(lambda x: 2 * np.exp(x), np.ones(5), target="x86-64-v3")
    Graph
      v0: float64[5] = input(x)
      v1: float64[5] = exp(v0)
      v2: float64[5] = multiply(float64(2.0), v1)
      return v2
    Steps
      1. kernel for x86-64-v3 over (5,): 1 in, 1 out, flat loop
    Traced once
    """
    if not isinstance(target, str | None):  # a loss function's own parameter, say
        kwargs["target"], target = target, None
    cpu = targets.host() if target is None else targets.named(target)
    compiled = compiled_behind(function) or Compiled(function, is_closed=False)
    out = kwargs.pop("out", None)
    capture = compiled.capture(compiled.request(args, kwargs, out))
    steps = [
        _kernel(step, capture, cpu)
        if isinstance(step, KernelStep)
        else f"library call of {step.call.attr} over {step.call.shape}"
        for step in program_for(capture.outputs).steps
    ]
    graph = describe(_with_names(capture.outputs, capture.trace.names))
    pinned = tuple(
        f"{'shape' if guard.is_array else 'value'} of {name}"
        for guard, name in zip(capture.trace.guards, capture.trace.names, strict=True)
        if guard.is_pinned and name not in capture.trace.numbers.captured
    )
    return Explanation(graph, tuple(steps), capture.trace.reason, pinned)


def _kernel(step: KernelStep, capture: Capture, target: targets.Target) -> KernelReport:
    values = capture.trace.values
    sources = []
    for node in step.inputs:
        sources.append(node.attr if node.op == "input" else len(values))
        if node.op != "input":  # only its layout is looked at, so it gets no pages
            values.append(np.empty(node.shape, node.dtype))
    outs = dict(zip(capture.outputs, capture.targets, strict=False))
    layouts = layouts_of(Work(step.body, sources, [*map(outs.get, step.outputs)], True), values)
    nest = layouts.nest()
    return KernelReport(spec_for(step.body, nest), target, layouts.shape, nest.strategy)


def _with_names(outputs: Sequence[Node], names: Sequence[str]) -> tuple[Node, ...]:
    def named(node: Node, args: tuple[Node, ...]) -> Node:
        attr = names[node.attr] if node.op == "input" else node.attr
        return Node(node.op, node.dtype, args, attr, node.shape)

    return rewrite(outputs, named)
