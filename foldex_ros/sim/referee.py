"""Judges a simulated trial: its stage, its success and its neatness."""

import numpy as np

from foldex_ros.geometry import Array
from foldex_ros.messages import SECOND_NS, STAGES, Verdict
from foldex_ros.sim.items import Arrangement
from foldex_ros.sim.shapes import Gauge, Lie, face_up, share_over

LEVELS = np.array(
    [
        (0.100, 0.60, 0.100, 1.000),
        (0.030, 0.25, 0.040, 0.050),
        (0.022, 0.18, 0.030, 0.020),
        (0.015, 0.12, 0.022, 0.010),
        (0.009, 0.07, 0.015, 0.005),
    ]
)
"""For a neatness of 1 to 5: the most misalignment, error in footprint, bulge and creep."""
FOLDED = 2
"""The least neatness of a success."""
FLAT_M = 0.035
ON_STACK = 0.9
STILL_M_S = 0.02
CLEAR_M = 0.05
SETTLED_S, ABANDONED_S, FALLING_S, MOST_SETTLING_S = 0.3, 2.0, 0.4, 2.5
_STILL_TOOL_M = 0.01


def neatness(lie: Lie, creep_m: float = 0.0) -> int:
    """The worst of the four measures decides."""
    measures = lie.misalignment_m, abs(lie.footprint - 1), lie.bulge_m, creep_m
    return int((np.array(measures) <= LEVELS).all(axis=1).sum())


class Referee:
    """It serves one trial."""

    def __init__(self, arranged: Arrangement) -> None:
        self._arranged, item = arranged, arranged.item
        self._flat, self._folded = Gauge(item, 0), Gauge(item, len(item.folds))
        self._stage = -1
        self._began_s: float | None = None
        self._settling = arranged.whole
        self._held_s = self._busy_s = self._idle_since_s = 0.0
        self._seen = 0.0, np.full(3, np.inf)
        self._tools = self._landed = np.zeros(3)

    def look(
        self, stamp_ns: int, vertices: Array, tools: Array, handled: bool, held: bool
    ) -> Verdict:
        now_s, (seen_s, seen) = stamp_ns / SECOND_NS, self._seen
        still = np.abs(vertices - seen).max() < STILL_M_S * (now_s - seen_s)
        self._seen = now_s, vertices
        self._began_s = self._began_s or now_s
        self._settling &= not still and now_s - self._began_s < MOST_SETTLING_S
        if held or not handled:
            self._held_s = now_s
        if now_s - self._held_s <= FALLING_S:
            self._landed = vertices
        clear = np.linalg.norm(vertices[:, None] - tools, axis=-1).min() > CLEAR_M
        if held or not (handled and still and clear):
            self._busy_s = now_s
        if self._busy_s == now_s or np.abs(tools - self._tools).max() > _STILL_TOOL_M:
            self._tools, self._idle_since_s = tools.copy(), now_s

        creep_m = float(np.linalg.norm((vertices - self._landed)[:, :2], axis=1).max())
        success, detail, level = self.judge(vertices, creep_m)
        if handled:
            self._advance(vertices, held, level)
        # A bad result may yet be put right, so it stands only once the arms have given up.
        finished = now_s - self._idle_since_s >= ABANDONED_S or (
            success and now_s - self._busy_s >= SETTLED_S
        )
        stage = STAGES[self._stage] if self._stage >= 0 else ""
        return Verdict(stamp_ns, finished, success, detail, level, stage, self._settling)

    def judge(self, vertices: Array, creep_m: float = 0.0) -> tuple[bool, str, int]:
        """Return whether this is a good final state, why, and its neatness."""
        scene = self._arranged.scene
        if self._arranged.item.rigid:
            assert scene.basket
            off = np.abs(vertices.mean(axis=0)[:2] - scene.basket.xy) / scene.basket.size_m[:2]
            inside = share_over(scene.basket, vertices) == 1 and vertices[:, 2].min() < 0.01
            level = FOLDED + int((off.max() < np.array([0.3, 0.2, 0.1])).sum())
            return bool(inside), f"{'in' if inside else 'not in'} the basket", level * bool(inside)
        lie = self._folded(vertices)
        detail = (
            f"edges {1000 * lie.misalignment_m:.0f} mm off, footprint {lie.footprint:.0%}, "
            f"bulge {1000 * lie.bulge_m:.0f} mm, creep {1000 * creep_m:.0f} mm"
        )
        level, placed = neatness(lie, creep_m), vertices[:, 2].min() < 0.01
        if self._arranged.whole:
            placed = (share := share_over(scene.stack, vertices)) >= ON_STACK
            detail += f", {share:.0%} on the stack"
        return bool(level >= FOLDED and placed), detail, level

    def _advance(self, vertices: Array, held: bool, level: int) -> None:
        """A stage implies those before it, and is never lost."""
        item, scene = self._arranged.item, self._arranged.scene
        if not self._arranged.whole:
            self._stage = STAGES.index("retrieve" if item.rigid else "fold")
            return
        flat = not held and self._flat(vertices).misalignment_m < FLAT_M
        begun = [
            True,
            not held and share_over(scene.basket, vertices) == 0,
            face_up(item, vertices) > 0.5 and self._stage > 0,
            flat,
            not held and level >= FOLDED and self._stage > 0,
        ]
        self._stage = max(self._stage, *np.flatnonzero(begun).tolist())
