"""Measure each function's worst error, and rewrite its row in `docs/accuracy.md`.

Run it with `make accuracy`. It exits with an error if any function exceeds its bound.
"""

import argparse
import math
import re
import sys
from pathlib import Path

import numpy as np

from tests.records import RECORDS
from tests.ulps import FLOATS, bound, float32_screen, operands_for, worst, worst_screened

PAGE = Path(__file__).parents[1] / "docs/accuracy.md"
CHUNK = 2**20
PAIR_CHUNKS = 16
FLOAT64_SAMPLES = 20_000


def _float32_chunks(record, stride):
    """Every `stride`th float32 for one operand, and seeded samples for two."""
    if len(record.typical) > 1:
        yield from (operands_for(record, FLOATS[0], CHUNK, seed) for seed in range(PAIR_CHUNKS))
        return
    bits = np.arange(CHUNK, dtype=np.uint32) * stride
    for _ in range(math.ceil(2**32 / (CHUNK * stride))):
        yield [bits.view(np.float32)]
        bits += CHUNK * stride


def worst_in_float32(record, stride):
    screen, suspects = float32_screen(record), []
    for operands in _float32_chunks(record, stride):
        at = screen(*operands).argmax()
        suspects.append([operand[at] for operand in operands])
    return worst_screened(record, list(np.array(suspects).T), screen)


def _row(record, findings):
    cells = [f"`{record}`", bound(record)]
    for error, point in findings:
        cells += [f"{math.ceil(100 * error) / 100:.2f}", ", ".join(map(str, point))]
    return f"| {' | '.join(map(str, cells))} |"


def _write_row(record, row):
    """The table ends the page, so a new function's row is appended."""
    page = PAGE.read_text("utf-8")
    page, found = re.subn(rf"(?m)^\| `{record}` \| \d.*$", row, page)
    PAGE.write_text(page if found else f"{page}{row}\n", "utf-8")


def main():
    records = {record.name: record for record in RECORDS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the functions to measure; by default, all")
    parser.add_argument(
        "--stride", type=int, default=1, help="try every so many float32, and leave the page alone"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in records]:
        parser.error(f"no record for {', '.join(unknown)}; choose from {', '.join(records)}")
    if not 1 <= options.stride < 2**32 // CHUNK:
        parser.error(f"--stride must be from 1 to {2**32 // CHUNK - 1}")

    failures = []
    for record in map(records.get, options.names or records):
        findings = [
            worst_in_float32(record, options.stride),
            worst(record, operands_for(record, FLOATS[1], FLOAT64_SAMPLES)),
        ]
        print(row := _row(record, findings), flush=True)
        if options.stride == 1:
            _write_row(record, row)
        if any(error > bound(record) for error, _ in findings):
            failures.append(record.name)
    if failures:
        sys.exit(f"beyond their bounds: {', '.join(failures)}")


if __name__ == "__main__":
    main()
