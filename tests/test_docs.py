"""The examples in the docs run, and the reference is complete."""

import doctest
import re
from pathlib import Path

import pytest

import opsmith as ops

ROOT = Path(__file__).parents[1]
FILES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("src/**/*.py")]


@pytest.mark.parametrize(
    "path", [path for path in FILES if ">>> " in path.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples(path):
    if path.suffix == ".md":
        outcome = doctest.testfile(str(path), module_relative=False, encoding="utf-8")
    else:
        name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
        outcome = doctest.testmod(__import__(name, fromlist=["*"]))
    assert outcome.attempted
    assert not outcome.failed


def test_the_reference_names_every_function():
    words = re.findall(r"\w+", (ROOT / "docs/reference.md").read_text("utf-8"))
    assert {getattr(ops, name).__name__ for name in ops.__all__} - set(words) == set()
