"""Runs the tests again at AVX2 and at baseline x86-64, where this CPU has something better."""

import os
import subprocess
import sys

from opsmith.codegen.targets import runnable_levels

# These name their targets themselves, or do not depend on one.
SKIPPED = ["targets", "explain", "docs", "demo", "disk_cache", "staleness", "errors"]


def main():
    ignored = [f"--ignore=tests/test_{name}.py" for name in SKIPPED]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *ignored]
    runs = {
        level: subprocess.Popen(
            command, env=os.environ | {"OPSMITH_CPU": level}, stdout=subprocess.PIPE, text=True
        )
        for level in runnable_levels()[:-1]
        if level in ("x86-64", "x86-64-v3")
    }
    for level, run in runs.items():
        print(f"OPSMITH_CPU={level}\n{run.communicate()[0]}")
    return any(run.returncode for run in runs.values())


if __name__ == "__main__":
    sys.exit(main())
