"""Picks one frame from each free-running camera, as close together in time as they come."""

from collections import deque
from collections.abc import Sequence
from statistics import median_low

# A set to come is awaited only if it is tighter by this share of a frame period. Without the
# margin, evenly spaced cameras would swap one grouping for another, and lose a set each time.
_WORTH_WAITING = 0.15


class Matcher[T]:
    """Gives a set the moment its last frame is added. No frame is used twice."""

    def __init__(self, periods_ns: Sequence[int], backlog: int = 8) -> None:
        """The periods are only a first guess: each camera's own stamps soon replace them."""
        self._frames: list[deque[tuple[int, T]]] = [deque(maxlen=backlog) for _ in periods_ns]
        self._intervals_ns = [deque([period], maxlen=3) for period in periods_ns]
        self._newest_ns: dict[int, int] = {}

    def add(self, camera: int, stamp_ns: int, frame: T) -> list[tuple[int, T]] | None:
        """Stamps must rise for each camera. Return (stamp, frame) for each, if a set is due."""
        if camera in self._newest_ns:
            self._intervals_ns[camera].append(stamp_ns - self._newest_ns[camera])
        self._newest_ns[camera] = stamp_ns
        self._frames[camera].append((stamp_ns, frame))
        if not all(self._frames):
            return None
        stamps = [[stamp for stamp, _ in frames] for frames in self._frames]
        periods_ns = [median_low(intervals) for intervals in self._intervals_ns]
        expected = [
            [*own, own[-1] + period] for own, period in zip(stamps, periods_ns, strict=True)
        ]
        margin_ns = _WORTH_WAITING * min(periods_ns)
        skew_ns, picks = _tightest(stamps, margin_ns)
        if _tightest(expected, 0)[0] < skew_ns - margin_ns:
            return None
        chosen = []
        for frames, pick in zip(self._frames, picks, strict=True):
            chosen.append(frames[pick])
            for _ in range(pick + 1):
                frames.popleft()
        return chosen


def _tightest(stamps: list[list[int]], margin_ns: float) -> tuple[int, list[int]]:
    """Return the skew and the indices of the newest set that is within a margin of the tightest."""
    picks, sets = [0] * len(stamps), []
    while True:
        times = [own[pick] for own, pick in zip(stamps, picks, strict=True)]
        sets.append((max(times) - min(times), picks.copy()))
        earliest = times.index(min(times))
        picks[earliest] += 1
        if picks[earliest] == len(stamps[earliest]):
            least = min(skew for skew, _ in sets)
            return next(item for item in reversed(sets) if item[0] <= least + margin_ns)
