"""A call that no route serves, made ready for tracing."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from opsmith.interop.numpy.promotion import as_array


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # a builtin may have no signature
        return []


def takes_out(parameters: list[inspect.Parameter]) -> bool:
    return any(parameter.name == "out" for parameter in parameters)


class Request:
    """The arguments, with lists of numbers made arrays. Our own functions take any sequence."""

    def __init__(
        self,
        function: Callable[..., Any],
        parameters: list[inspect.Parameter],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        out: Any,
        is_closed: bool,
    ) -> None:
        self.function, self.out, self.is_closed = function, out, is_closed
        self.has_own_out = takes_out(parameters)
        names = [own.name for own in parameters if own.kind <= own.POSITIONAL_OR_KEYWORD]
        names += [f"argument {i + 1}" for i in range(len(names), len(args))]
        self.names = names[: len(args)]
        self.lists: dict[int, list[Any]] = {}  # by the id of the array made from each
        self.args = tuple(map(self._prepared, args, self.names))
        self.kwargs = {name: self._prepared(value, name) for name, value in kwargs.items()}

    def _prepared(self, value: Any, name: str) -> Any:
        if self.is_closed:
            is_array_like = isinstance(value, (list, tuple, range))
        else:
            is_array_like = type(value) is list and _holds_only_numbers(value)
        if not is_array_like:
            return value
        array = as_array(value, name)
        self.lists[id(array)] = value
        return array


def _holds_only_numbers(items: list[Any] | tuple[Any, ...]) -> bool:
    kinds = set(map(type, items))
    if kinds <= {list, tuple}:
        return bool(items) and all(map(_holds_only_numbers, items))
    return all(issubclass(kind, (int, float, np.number, np.bool_)) for kind in kinds)
