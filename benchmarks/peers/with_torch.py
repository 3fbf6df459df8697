"""PyTorch: the formula run eagerly, its own operator where it has one, and `torch.compile`."""

import functools
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks import chains
from benchmarks.cases import Call, Case, Formula
from benchmarks.transcript import Dialect, translate

_BUILT_INS = {
    "gelu": partial(functional.gelu, approximate="tanh"),
    "mish": functional.mish,
    "swiglu": lambda gate, x: functional.silu(gate).mul_(x),
    "logistic_loss": partial(functional.binary_cross_entropy_with_logits, reduction="none"),
    "softplus": functional.softplus,
    "elu": functional.elu,
    "rsqrt": torch.rsqrt,
}


def _find(name: str) -> str | None:
    if hasattr(torch, name):
        return f"torch.{name}"
    return f"torch.special.{name}" if hasattr(torch.special, name) else None


_DIALECT = Dialect(
    {
        "maximum": "torch.clamp_min({0}, {1})",
        "minimum": "torch.clamp_max({0}, {1})",
        "logaddexp": "torch.logaddexp({0}, torch.as_tensor({1}))",
        "expit": "torch.sigmoid({0})",
    },
    _find,
)


def _fused_adam(*operands: Tensor) -> Call:
    """What `torch.optim.Adam(fused=True)` calls. It works in place, so it allocates nothing."""
    weight, grad, mean, square = (operand.clone() for operand in operands)
    state = [weight], [grad], [mean], [square], [], [torch.tensor(float(chains.STEP))]

    def call() -> tuple[Tensor, ...]:
        torch._fused_adam_(
            *state,
            lr=chains.LEARNING_RATE,
            beta1=chains.BETA1,
            beta2=chains.BETA2,
            eps=chains.EPSILON,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )
        return mean, square, weight

    return call


def _tensors(case: Case) -> list[Tensor]:
    return [torch.from_numpy(operand) for operand in case.aligned_operands]


def _translate(case: Case, variant: str = "") -> Formula:
    return translate(case.workload.formula, len(case.operands), _DIALECT, "import torch", variant)


def eager(case: Case) -> Iterator[tuple[str, Call]]:
    if built_in := _BUILT_INS.get(case.workload.name):
        yield "torch built-in", partial(built_in, *_tensors(case))
    if case.workload.formula is chains.adam_step:
        yield "torch built-in", _fused_adam(*_tensors(case))
    yield "torch", partial(_translate(case), *_tensors(case))


_compile = functools.cache(torch.compile)


def compiled(case: Case) -> Iterator[tuple[str, Call]]:
    # Only the length is dynamic, so one kernel serves every size and still knows its row width.
    # A function of its own for each dtype and width keeps Dynamo's guards to one set.
    tensors = _tensors(case)
    for tensor in tensors:
        if tensor.shape == case.shape:
            torch._dynamo.mark_dynamic(tensor, 0)
    function = _translate(case, variant=f"{case.dtype} {case.shape[1:]}")
    yield "torch.compile", partial(_compile(function, fullgraph=True), *tensors)
