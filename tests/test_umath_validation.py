"""Check against the reference values that NumPy installs for its own tests."""

import csv
from pathlib import Path

import numpy as np
import pytest

from tests.records import RECORDS
from tests.ulps import FLOATS, bound, ours

FOLDER = Path(np.__file__).parent / "_core/tests/data"
FILES = {record: FOLDER / f"umath-validation-set-{record}.csv" for record in RECORDS}
COVERED = [record for record, path in FILES.items() if path.exists()]


def _columns(record, dtype):
    """(inputs, outputs), which the file gives as bit patterns."""
    rows = csv.reader(FILES[record].read_text().splitlines())
    bits = [[int(cell, 16) for cell in row[1:3]] for row in rows if row[:1] == [f"np.{dtype}"]]
    return np.array(bits, f"u{dtype.itemsize}").view(dtype).T


def _ranks(values):
    """Integers that count the floats from zero."""
    sizes = abs(values).view(f"i{values.itemsize}")
    return np.where(np.signbit(values), -sizes, sizes)


def test_numpy_ships_the_files():
    assert len(COVERED) >= 20


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("record", COVERED, ids=str)
def test_agrees_with_numpys_reference(record, dtype):
    x, expected = _columns(record, dtype)
    actual, is_finite = ours(record)(x), np.isfinite(expected)
    np.testing.assert_array_equal(actual[~is_finite], expected[~is_finite])
    steps = abs(_ranks(actual[is_finite]) - _ranks(expected[is_finite]))
    assert steps.max() <= bound(record), x[is_finite][steps.argmax()]
