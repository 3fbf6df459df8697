"""The times measured for one case."""

import math
from dataclasses import dataclass

FLOOR_MARGIN = 1.15


@dataclass(frozen=True)
class Result:
    name: str
    dtype: str
    size: int
    ours: float  # seconds, like the fields below
    ours_into_out: float
    floor: float
    peers: dict[str, float]
    was_disturbed: bool  # by other processes, which cost threaded peers far more than their share

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__, default="")

    @property
    def ratio(self) -> float:
        return min(self.peers.values(), default=math.nan) / self.ours

    @property
    def is_at_floor(self) -> bool:
        return self.ours <= FLOOR_MARGIN * self.floor
