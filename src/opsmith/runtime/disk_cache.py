"""Object code kept between runs. A damaged entry or an unusable folder costs only a recompile."""

import contextlib
import functools
import hashlib
import os
import stat
import threading
from pathlib import Path

import llvmlite
import platformdirs

MOST_ENTRIES = 4096


@functools.cache
def _compiler_identity() -> bytes:
    """Changes with any edit or upgrade of the code that makes kernels."""
    package = Path(__file__).parents[1]
    files = [
        (entry.name, entry.stat().st_size, entry.stat().st_mtime_ns)
        for folder in ("approx", "codegen", "graph", "operators", "plan", "runtime")
        for entry in os.scandir(package / folder)
        if entry.name.endswith(".py")
    ]
    return repr((sorted(files), llvmlite.__version__, object.__basicsize__)).encode()


def key_for(description: str) -> str:
    return hashlib.sha256(_compiler_identity() + description.encode()).hexdigest()


def _folder() -> Path:
    """The cache folder. It holds code that we run, so nobody else may be able to write there."""
    root = os.environ.get("OPSMITH_CACHE_DIR") or platformdirs.user_cache_dir("opsmith")
    folder = Path(root, "kernels")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if os.name == "posix" and (
        status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    ):
        raise PermissionError(f"others can write to {folder}")
    return folder


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    try:
        entry = (_folder() / key).read_bytes()
    except OSError:
        return None
    checksum, code = entry[:32], entry[32:]
    return code if checksum == _checksum(key, code) else None


def write(key: str, code: bytes) -> None:
    with contextlib.suppress(OSError):
        folder = _folder()
        draft = folder / f"{key}.{os.getpid()}.{threading.get_ident()}"
        draft.write_bytes(_checksum(key, code) + code)
        draft.replace(folder / key)
        if key.startswith("00"):  # one write in 256
            entries = sorted(folder.iterdir(), key=lambda entry: -entry.stat().st_mtime)
            for entry in entries[MOST_ENTRIES:]:
                entry.unlink()
