"""numexpr: one expression for each result, compiled ahead so that a call parses nothing."""

from collections.abc import Iterator

import numexpr
import numpy as np
from numexpr.necompiler import getType

from benchmarks.cases import Array, Call, Case
from benchmarks.transcript import Dialect, operand_names, transcribe


def evaluated(case: Case) -> Iterator[tuple[str, Call]]:
    names = operand_names(len(case.operands))
    given = dict(zip(names, case.operands, strict=True))

    def name_number(value: float) -> str:  # a literal would turn float32 work into float64
        name = f"c{len(given)}"
        given[name] = np.array(value, case.dtype)
        return name

    dialect = Dialect(
        {"maximum": "where({0} > {1}, {0}, {1})"},  # its own returns float64
        find=lambda name: name if name in numexpr.expressions.functions else None,
        number=name_number,
        has_variables=False,
    )
    assignments, results = transcribe(case.workload.formula, names, dialect)
    kind = getType(case.operands[0])
    programs = {}
    for result, text in assignments.items():
        inputs, _ = numexpr.necompiler.getExprNames(text, {})
        programs[result] = numexpr.NumExpr(text, [(name, kind) for name in inputs])

    def call() -> tuple[Array, ...]:
        values = dict(given)
        for result, program in programs.items():
            values[result] = program(*map(values.get, program.input_names), ex_uses_vml=False)
        return tuple(map(values.get, results))

    yield "numexpr", call
