"""The peers. Each is imported only when asked for, since some take seconds to load."""

import pkgutil
from collections.abc import Iterator, Sequence
from contextlib import suppress

from benchmarks.cases import Call, Case
from benchmarks.transcript import UnsupportedError

# Each of these yields (name, call) for every way that the peer's expert might do a case.
PEERS = {
    "numpy": "with_numpy:formula",
    "scipy": "with_numpy:scipy_built_in",
    "numexpr": "with_numexpr:evaluated",
    "numba": "with_numba:loops",
    "torch": "with_torch:eager",
    "torch.compile": "with_torch:compiled",
    "jax": "with_jax:jitted",
}


def contenders(case: Case, peers: Sequence[str]) -> Iterator[tuple[str, Call]]:
    for peer in peers:
        with suppress(UnsupportedError):
            yield from pkgutil.resolve_name(f"{__name__}.{PEERS[peer]}")(case)
