"""Times opsmith against its peers. docs/benchmarks.md gives the method."""

import argparse
import importlib
import itertools
import sys
from typing import Any

from benchmarks import comparison, page, report
from benchmarks.cases import DTYPES, SIZES, Suite, parse_size
from benchmarks.peers import PEERS

_COMPARISONS = ["chains", "functions", "box_cox", "layouts"]
_SUITES = [*_COMPARISONS, "overheads", "memory"]


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="suite", help=f"{', '.join(_SUITES)}; all by default")
    add("--only", nargs="+", metavar="TEXT", help="the rows with this name, or else containing it")
    add("--sizes", nargs="+", type=parse_size, help="numbers of elements, such as 1000, 64K or 1M")
    add("--dtypes", nargs="+", choices=DTYPES)
    add("--peers", nargs="*", choices=PEERS, help="with no names, only opsmith and the floor")
    add("--write", action="store_true", help="update these suites in docs/benchmarks.md")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(_SUITES):
        parser.error(f"no suite named {', '.join(unknown)}: choose from {', '.join(_SUITES)}")
    filters = options.only, options.sizes, options.dtypes, options.peers
    if options.write and any(each is not None for each in filters):
        parser.error("--write publishes whole suites, so it takes no filter")
    return options


def _select(rows: dict[str, Any], texts: list[str] | None) -> list[Any]:
    return [
        row
        for name, row in rows.items()
        if any(text == name if text in rows else text in name for text in texts or rows)
    ]


def _run_comparison(name: str, options: argparse.Namespace) -> str | None:
    suite: Suite = importlib.import_module(f"benchmarks.{name}").SUITE
    workloads = _select({workload.name: workload for workload in suite.workloads}, options.only)
    peers = [
        peer for peer in suite.peers or PEERS if options.peers is None or peer in options.peers
    ]
    results = []
    for workload, dtype in itertools.product(workloads, options.dtypes or DTYPES):
        for result in comparison.compare(workload, dtype, options.sizes or SIZES, peers):
            print(report.describe(result), file=sys.stderr)
            results.append(result)
    if options.write and name == "chains":
        page.write_chart(results)
    has_ratios = results and all(result.peers for result in results)
    return report.ratios(suite, results) if has_ratios else None


def _run_measures(name: str, options: argparse.Namespace) -> str | None:
    measures = _select(importlib.import_module(f"benchmarks.{name}").MEASURES, options.only)
    rows = [row for measure in measures for row in measure()]
    return report.table([["", "opsmith", "Beside", "Target"], *rows]) if rows else None


def main() -> None:
    options = _parse_options()
    comparison.settle_allocator()
    for name in options.suites or _SUITES:
        run = _run_comparison if name in _COMPARISONS else _run_measures
        if text := run(name, options):
            print(f"\n## {name}\n\n{text}\n", flush=True)
            if options.write:
                page.write_section(name, text)
                page.write_section("machine", page.describe_machine())


if __name__ == "__main__":
    main()
