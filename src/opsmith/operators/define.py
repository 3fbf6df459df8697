"""Making a public function, and the operator behind it, from a formula."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from opsmith.fusion import Compiled
from opsmith.graph.node import Node
from opsmith.graph.operator import Operator
from opsmith.interop.numpy.promotion import apply, as_operand, float_dtype
from opsmith.interop.numpy.ufuncs import OPERATORS, call_ufunc

Formula: TypeAlias = Callable[..., Node]
Function: TypeAlias = Callable[..., Any]


def public(function: Function) -> Function:
    """Export a function of tracers. It may read nothing that could change but its arguments."""
    code = inspect.unwrap(function).__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    arity = len(names) if names in (("x",), ("x1", "x2")) else 0
    wrapper = Compiled(function, is_closed=True, arity=arity).wrapper
    wrapper.__module__ = "opsmith"
    return wrapper


def ufunc(original: np.ufunc, *formulas: Formula, **traits: bool) -> Function:
    """Our version of a NumPy ufunc, with its dtypes: a formula for each of its results."""
    name = original.__name__
    operators = OPERATORS[name] = tuple(
        Operator(f"{name}_{position}" if position else name, formula, **traits)
        for position, formula in enumerate(formulas)
    )

    def unary(x: Any) -> Any:
        return call_ufunc(original, x)

    def binary(x1: Any, x2: Any) -> Any:
        return call_ufunc(original, x1, x2)

    function: Function = unary if original.nin == 1 else binary
    function.__doc__ = f"Elementwise `numpy.{name}`, with its dtypes and special values."
    return _exported(function, operators[0])


def floating(
    formula: Formula, summary: str = "", *, scipy_name: str = "", is_costly: bool = True
) -> Function:
    """A function of floats that NumPy lacks. It takes integers as float64."""
    operator = Operator(formula.__name__.lstrip("_"), formula, is_costly)
    if scipy_name:
        OPERATORS[scipy_name] = (operator,)

    @functools.wraps(formula, assigned=(), updated=())
    def function(*args: Any, **kwargs: Any) -> Any:
        operands = operands_of(formula, args, kwargs)
        return apply(operator, operands, [float_dtype(operands)] * (len(operands) + 1))

    function.__doc__ = summary or formula.__doc__
    return _exported(function, operator)


def operands_of(formula: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """An operand for each of the formula's parameters, in order."""
    call = inspect.signature(formula).bind(*args, **kwargs)
    call.apply_defaults()
    return [as_operand(value, name) for name, value in call.arguments.items()]


def _exported(function: Function, operator: Operator) -> Function:
    function.__name__ = function.__qualname__ = operator.name
    wrapper = public(function)
    vars(wrapper)["operator"] = operator
    return wrapper
