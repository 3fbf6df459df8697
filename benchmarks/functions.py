"""Each approximated function alone, from the records that the accuracy tests use."""

from benchmarks.cases import Suite, Workload, uniform
from tests.records import RECORDS

SUITE = Suite(
    [
        Workload(record.name, record.peer, uniform(*record.typical), record.name)
        for record in RECORDS
    ],
    mean_ratio=2,
    least_ratio=1,
)
