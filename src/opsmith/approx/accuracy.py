"""The accuracy that a formula promises. The tests and `docs/accuracy.md` read it from here."""

from collections.abc import Callable
from typing import TypeVar

from opsmith.graph.node import Node

Formula = TypeVar("Formula", bound=Callable[..., Node])


def within_ulps(bound: float) -> Callable[[Formula], Formula]:
    """Set `formula.ulps`: its greatest error in float32 and float64, in units in the last place."""

    def declare(formula: Formula) -> Formula:
        vars(formula)["ulps"] = bound
        return formula

    return declare
