"""Rewrites a NumPy formula as source text for a peer, so that each formula is written once.

It shares no code with opsmith's tracer: a fault there must not reach the peers too.
"""

import hashlib
import importlib.util
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from numpy.lib.mixins import NDArrayOperatorsMixin

from benchmarks.cases import Formula, as_tuple
from benchmarks.composites import COMPOSITES

_GENERATED = Path(__file__).parents[1] / "build" / "benchmarks"
_OPERATORS = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / {1})",
    "negative": "(-{0})",
    "power": "({0} ** {1})",
    "equal": "({0} == {1})",
    "greater": "({0} > {1})",
    "less": "({0} < {1})",
    "absolute": "abs({0})",
}


class UnsupportedError(Exception):
    """The peer has no such function."""


class Term(NDArrayOperatorsMixin):
    """A NumPy function applied to terms and numbers, or else an operand's text."""

    def __init__(self, name: str, *arguments: "Term | float") -> None:
        self.name, self.arguments = name, arguments

    def __array_ufunc__(self, ufunc: Formula, method: str, *arguments: Any) -> "Term":
        return Term(ufunc.__name__, *arguments)

    def __array_function__(self, function: Formula, types: Any, arguments: Any, _: Any) -> "Term":
        return Term(function.__name__, *arguments)


@dataclass(frozen=True)
class Dialect:
    templates: Mapping[str, str]  # for the functions that the peer spells its own way
    find: Callable[[str], str | None]  # the peer's name for any other function
    number: Callable[[float], str] = repr
    has_variables: bool = True  # without them, only results are named

    def spell(self, term: Term, spell_term: Callable[[Term], str]) -> str:
        texts = [
            spell_term(argument) if isinstance(argument, Term) else self.number(argument)
            for argument in term.arguments
        ]
        if term.name == "power" and isinstance(term.arguments[1], int):
            texts[1] = str(term.arguments[1])  # every peer turns a literal power into products
        if template := self.templates.get(term.name) or _OPERATORS.get(term.name):
            return template.format(*texts)
        if function := self.find(term.name):
            return f"{function}({', '.join(texts)})"
        raise UnsupportedError(term.name)

    def has(self, name: str) -> bool:
        return name in self.templates or self.find(name) is not None


def _uses(terms: Sequence[Any], seen: set[int]) -> Iterator[Term]:
    for term in terms:
        if isinstance(term, Term):
            yield term
            if id(term) not in seen:
                seen.add(id(term))
                yield from _uses(term.arguments, seen)


def function_names(formula: Formula, arity: int) -> set[str]:
    results = as_tuple(formula(*map(Term, operand_names(arity))))
    return {term.name for term in _uses(results, set()) if term.arguments}


def _expand(term: Any, dialect: Dialect, done: dict[int, Term]) -> Any:
    """The term, with any composite function that the peer lacks written out."""
    if not isinstance(term, Term):
        return term
    if id(term) not in done:
        is_lacking = term.name in COMPOSITES and not dialect.has(term.name)
        build = COMPOSITES[term.name] if is_lacking else partial(Term, term.name)
        done[id(term)] = build(*(_expand(argument, dialect, done) for argument in term.arguments))
    return done[id(term)]


def transcribe(
    formula: Formula, operands: Sequence[str], dialect: Dialect
) -> tuple[dict[str, str], list[str]]:
    """(the text of each variable, in order of assignment; the variables that are results).

    Values used once stay unnamed, so an eager peer frees its temporaries as early as it can.
    """
    expand = partial(_expand, dialect=dialect, done={})
    results = list(map(expand, as_tuple(formula(*map(Term, operands)))))
    uses = Counter(map(id, _uses(results, set())))
    names: dict[int, str] = {}
    assignments: dict[str, str] = {}

    def spell(term: Term) -> str:
        if not term.arguments:
            return term.name
        if id(term) not in names:
            text = dialect.spell(term, spell)
            is_shared = dialect.has_variables and uses[id(term)] > 1
            if not is_shared and not any(term is result for result in results):
                return text
            names[id(term)] = f"v{len(names)}"
            assignments[names[id(term)]] = text
        return names[id(term)]

    return assignments, [spell(result) for result in results]


def operand_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def load_source(lines: Sequence[str], variant: str = "") -> ModuleType:
    """Import the lines from a file, which Numba needs for its cache. Each variant has its own."""
    source = "\n".join([f"# {variant}", *lines, ""])
    name = "peer_" + hashlib.sha256(source.encode()).hexdigest()[:16]
    if name not in sys.modules:
        path = _GENERATED / f"{name}.py"
        if not path.exists():
            _GENERATED.mkdir(parents=True, exist_ok=True)
            path.write_text(source)
        spec = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def translate(
    formula: Formula, arity: int, dialect: Dialect, header: str, variant: str = ""
) -> Formula:
    """The formula as a function over another library's whole arrays."""
    operands = operand_names(arity)
    assignments, results = transcribe(formula, operands, dialect)
    lines = [
        header,
        f"def formula({', '.join(operands)}):",
        *(f"    {name} = {text}" for name, text in assignments.items()),
        f"    return {', '.join(results)}",
    ]
    return load_source(lines, variant).formula
