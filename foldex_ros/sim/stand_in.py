"""The oracle in a person's place: it takes over when the policy goes wrong, and finishes."""

from dataclasses import dataclass

import numpy as np

from foldex_ros.config.mounted import Cell
from foldex_ros.geometry import Array, poses_to_transforms
from foldex_ros.graph import topics
from foldex_ros.graph.bus import Bus
from foldex_ros.kinematics.mounted import MountedCell
from foldex_ros.messages import Now, Phase, SensorStatus, Takeover, TrialState, Verdict
from foldex_ros.sim.oracle import HOLDING_M, Oracle
from foldex_ros.sim.tactics import Tactics
from foldex_ros.teleop.hand import Hand, Input

SHUT = 0.15
GRASP_BY_S, RELEASE_BY_S, LANDED_S = 4.4, 7.0, 0.6
LAG_S = 0.25  # How far the arms trail a hand.


def stand_in_inputs(bus: Bus, cell: Cell) -> dict[str, Input]:
    stand_in = StandIn(bus, cell)
    return {name: _Arm(stand_in, index) for index, name in enumerate(cell.arm_names)}


class StandIn:
    def __init__(self, bus: Bus, cell: Cell) -> None:
        self._cell, self._robot, self._oracle = cell, MountedCell(cell), Oracle(bus, cell)
        self._take_over = bus.client(topics.TAKEOVER)
        self._joints = np.array(cell.home)
        self._state: TrialState | None = None
        self._tactics: Tactics | None = None
        self._gripping, self._changed_s, self._handled = False, 0.0, False
        self._watched_s = 0.0
        self.begun_s: float | None = None
        bus.subscribe(topics.SENSORS, self._on_sensors)
        bus.subscribe(topics.STATE, lambda state: setattr(self, "_state", state))
        bus.subscribe(topics.VERDICT, self._on_verdict)

    def actions(self, now: Now) -> Array:
        """Return (arms, 8)."""
        if self.begun_s is None:
            self.begun_s = now.monotonic_s
            self._oracle.begin(*self._posture())
        since_s = now.monotonic_s - self.begun_s
        if abs(since_s - self._watched_s) >= 0.1:
            self._watched_s = since_s
            self._oracle.watch(since_s - LAG_S, self._posture()[0], LAG_S)
        return self._oracle.plan(np.array([since_s]))[0]

    def _posture(self) -> tuple[Array, Array]:
        openings = [arm.opening(self._joints[arm.gripper_column]) for arm in self._cell.arms]
        return self._robot.tool_transforms(self._joints), np.array(openings)

    def _on_sensors(self, status: SensorStatus) -> None:
        if np.isfinite(status.joint_positions).all():
            self._joints = status.joint_positions

    def _on_verdict(self, verdict: Verdict) -> None:
        if not self._state or self._state.phase != Phase.RUNNING:
            self._tactics = None
        elif not verdict.success and self._going_wrong(self._state.elapsed_s):
            self._take_over(Takeover(True), lambda _: None)

    def _going_wrong(self, elapsed_s: float) -> bool:
        """A gripper is shut on nothing, the policy has stalled, or it has let go of a bad fold."""
        if not self._tactics:
            self._tactics, self._changed_s = self._oracle.tactics(), elapsed_s
            self._gripping = self._handled = False
        vertices = self._oracle.cloth.vertices
        (tools, openings), points = self._posture(), self._tactics.graspable(vertices)
        if (gripping := bool((openings < 0.5).any())) != self._gripping:
            self._gripping, self._changed_s, self._handled = gripping, elapsed_s, True
        since_s = elapsed_s - self._changed_s
        gaps_m = np.linalg.norm(tools[:, None, :3, 3] - points, axis=2).min(axis=1)
        if gripping:
            return since_s > RELEASE_BY_S or bool(((openings < SHUT) & (gaps_m > HOLDING_M)).any())
        landed = self._handled and since_s > LANDED_S
        return since_s > GRASP_BY_S or (landed and self._tactics.spoilt(vertices))


@dataclass
class _Arm(Input):
    stand_in: StandIn
    index: int

    def release(self) -> None:
        self.stand_in.begun_s = None

    def goal(self, at: Hand, now: Now) -> Hand | str:
        action = self.stand_in.actions(now)[self.index]
        return Hand(poses_to_transforms(action), at.joints, action[7])
