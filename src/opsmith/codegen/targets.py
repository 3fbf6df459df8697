"""The processors that we emit code for."""

import functools
import os
from typing import NamedTuple

import llvmlite.binding as llvm

CACHE_LINE = 64
# While a loop computes, the processor's own prefetching falls behind. On Zen 5, asking this far
# ahead makes a polynomial over 16M elements twice as fast, and costs nothing in cache.
PREFETCH_BYTES = 3072


class Target(NamedTuple):
    name: str
    triple: str
    cpu: str  # the instruction set, as LLVM names it
    register_bytes: int
    primitives: frozenset[str]  # which of `graph.primitives.OPTIONAL` it has
    tuning: str = "generic"

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")


# Each level: register size, optional primitives, and the features that it adds to the last.
_X86_LEVELS = {
    "x86-64": (16, "", ""),
    "x86-64-v2": (16, "round", "cx16 popcnt sahf sse3 ssse3 sse4.1 sse4.2"),
    "x86-64-v3": (32, "round fma half", "avx avx2 bmi bmi2 f16c fma lzcnt movbe"),
    "x86-64-v4": (
        64,
        "round fma half scale estimate",
        "avx512f avx512bw avx512cd avx512dq avx512vl",
    ),
}
# An unknown name makes LLVM exit the process, so only these reach it.
_X86_MODELS = {
    "x86-64-v2": "nehalem sandybridge",
    "x86-64-v3": "haswell broadwell skylake alderlake znver1 znver2 znver3",
    "x86-64-v4": "skylake-avx512 cascadelake icelake-server sapphirerapids znver4 znver5",
}
_ARM_MODELS = ("aarch64", "apple-m1", "cortex-a72", "neoverse-n1", "neoverse-v1", "neoverse-v2")


def _triple(architecture: str) -> str:
    own: str = llvm.get_process_triple().replace("arm64", "aarch64")
    return own if own.startswith(architecture) else f"{architecture}-unknown-linux-gnu"


def named(name: str) -> Target:
    if name in _ARM_MODELS:
        tuning = "generic" if name == "aarch64" else name
        primitives = frozenset({"round", "fma", "half"})
        return Target(name, _triple("aarch64"), "generic", 16, primitives, tuning)
    for level, (size, optional, _) in _X86_LEVELS.items():
        if name == level or name in _X86_MODELS.get(level, "").split():
            tuning = "generic" if name == level else name
            return Target(name, _triple("x86_64"), level, size, frozenset(optional.split()), tuning)
    known = [*_X86_LEVELS, *" ".join(_X86_MODELS.values()).split(), *_ARM_MODELS]
    raise ValueError(f"unknown CPU {name!r}; use one of {', '.join(known)}")


def runnable_levels() -> list[str]:
    """The instruction sets that this machine can run, the best one last."""
    triple = llvm.get_process_triple()
    if triple.startswith(("aarch64", "arm64")):
        return ["aarch64"]
    if not triple.startswith("x86_64"):
        raise RuntimeError(f"opsmith runs on x86-64 and AArch64, and this machine is {triple}")
    present, levels = llvm.get_host_cpu_features(), []
    for level, (_, _, needs) in _X86_LEVELS.items():
        if not all(present.get(feature) for feature in needs.split()):
            break
        levels.append(level)
    return levels


@functools.cache
def host() -> Target:
    """The target for code that runs here: `OPSMITH_CPU`, or else the best that there is."""
    levels = runnable_levels()
    if choice := os.environ.get("OPSMITH_CPU"):
        target = named(choice)
        if (target.cpu if target.is_x86 else "aarch64") not in levels:
            raise ValueError(f"OPSMITH_CPU={choice} asks for more than this CPU's {levels[-1]}")
        return target
    return named(levels[-1])._replace(tuning=llvm.get_host_cpu_name())
