"""The demo runs, and its own checks against NumPy pass."""

import runpy
from pathlib import Path


def test_demo_checks_and_times_both_examples(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "demo.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.count("matches NumPy") == 2
    assert printed.count("times as fast") == 2
