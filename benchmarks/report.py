"""Results as text: Markdown, padded so that it also reads well in a terminal."""

from collections.abc import Sequence
from statistics import geometric_mean

from benchmarks.cases import Suite, format_size
from benchmarks.result import Result

Row = tuple[str, str, str, str]  # a measure, our figure, a rival's and the target


def format_seconds(seconds: float) -> str:
    for unit, scale in ("ns", 1e9), ("µs", 1e6), ("ms", 1e3):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def format_ratio(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 2 else 1 if ratio < 10 else 0}f}"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def describe(result: Result) -> str:
    """Every time behind one ratio."""
    peers = sorted(result.peers.items(), key=lambda peer: peer[1])
    return (
        f"{result.name:<19} {result.dtype} {format_size(result.size):>3}"
        f"  ours {format_seconds(result.ours):>7}  out= {format_seconds(result.ours_into_out):>7}"
        f"  floor {format_seconds(result.floor):>7}  "
        + ", ".join(f"{name} {format_seconds(seconds)}" for name, seconds in peers)
        + "  (other processes were busy)" * result.was_disturbed
    )


def _cell(result: Result) -> str:
    text = format_ratio(result.ratio)
    return (f"**{text}**" if result.ratio < 1 else text) + "†" * result.is_at_floor


def _row(results: Sequence[Result]) -> list[str]:
    into_out = geometric_mean(each.ratio * each.ours / each.ours_into_out for each in results)
    over_floor = geometric_mean(each.ours / each.floor for each in results)
    libraries = [each.fastest_peer.split()[0] for each in results]
    return [
        results[0].name,
        *map(_cell, results),
        format_ratio(geometric_mean(each.ratio for each in results)),
        format_ratio(into_out),
        format_ratio(over_floor),
        ", ".join(sorted(dict.fromkeys(libraries), key=libraries.count, reverse=True)),
    ]


def _spread(results: Sequence[Result]) -> str:
    worst = min(results, key=lambda result: result.ratio)
    return (
        f"geometric mean {geometric_mean(result.ratio for result in results):.2f}, "
        f"minimum {worst.ratio:.2f} ({worst.name}, {worst.dtype}, {format_size(worst.size)})"
    )


def _summary(suite: Suite, results: Sequence[Result]) -> str:
    others = [result for result in results if not result.is_at_floor]
    lines = [f"All {len(results)} cases: {_spread(results)}."]
    if len(others) < len(results):
        rest = f" The other {len(others)}: {_spread(others)}." if others else ""
        lines.append(f"At the floor: {len(results) - len(others)}.{rest}")
    if suite.mean_ratio:
        is_met = [
            geometric_mean(result.ratio for result in group) >= suite.mean_ratio
            for group in (results, others or results)
        ]
        outcome = (
            "met only by those off the floor" if is_met == [False, True] else verdict(is_met[0])
        )
        lines.append(f"Target, a geometric mean of {suite.mean_ratio}: {outcome}.")
    short = sum(result.ratio < suite.least_ratio for result in others)
    outcome = verdict(not short) + (f" by {short}" if short else "")
    lines.append(f"Target, each case at least {suite.least_ratio} or at the floor: {outcome}.")
    if disturbed := sum(result.was_disturbed for result in results):
        lines.append(f"Other processes were busy during {disturbed} of the cases.")
    return "\n".join(f"- {line}" for line in lines)


def ratios(suite: Suite, results: Sequence[Result]) -> str:
    by_name: dict[str, list[Result]] = {}
    for result in results:
        by_name.setdefault(result.name, []).append(result)
    columns = [f"f{each.dtype[-2:]} {format_size(each.size)}" for each in by_name[results[0].name]]
    header = ["", *columns, "Mean", "With `out=`", "Time ÷ floor", "Fastest peers"]
    return f"{_summary(suite, results)}\n\n{table([header, *map(_row, by_name.values())])}"
