import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from opsmith.fusion import Compiled
from opsmith.runtime import launch


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Tests leave the user's cache alone, unless they are pointed at one."""
    os.environ.setdefault("OPSMITH_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


def _calls_of(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def counted(*args, **kwargs):
        calls.append(name)
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, counted)
    return calls


@pytest.fixture
def traces(monkeypatch):
    """A list that grows whenever a function is traced."""
    return _calls_of(monkeypatch, Compiled, "capture")


@pytest.fixture
def kernels(monkeypatch):
    """A list that grows whenever a kernel is compiled or loaded."""
    launch._kernel.cache_clear()
    return _calls_of(monkeypatch, launch.Kernel, "__init__")


@pytest.fixture
def python():
    """Start a program in a new process. Calling the result waits, and gives what it printed."""

    def start(program, **environment):
        source = "import numpy as np, opsmith as ops\n" + textwrap.dedent(program)
        process = subprocess.Popen(
            [sys.executable, "-c", source],
            cwd=Path(__file__).parents[1],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

        def finish():
            with process:
                try:
                    output, errors = process.communicate(timeout=300)
                finally:
                    process.kill()
            assert process.returncode == 0, errors
            return output.strip()

        return finish

    return start
