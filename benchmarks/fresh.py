"""Runs a measurement in a new process, with a kernel cache of the caller's choosing."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.cases import Formula


def run_code(code: str, cache: str | None = None) -> Any:
    """What the code prints, as JSON. The cache starts empty unless a folder is given."""
    with tempfile.TemporaryDirectory() as empty:
        output = subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parents[1],
            # An installed package has bytecode, so imports are timed with it.
            env=os.environ | {"OPSMITH_CACHE_DIR": cache or empty, "PYTHONDONTWRITEBYTECODE": ""},
        )
    return json.loads(output)


def run(function: Formula, *arguments: str, cache: str | None = None) -> Any:
    module = function.__module__
    call = f"{module}.{function.__name__}(*{arguments!r})"
    return run_code(f"import json, {module}; print(json.dumps({call}))", cache)
