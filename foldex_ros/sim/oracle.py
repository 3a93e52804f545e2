"""A policy that reads the true garment. It answers as any other does, through the adapter."""

from functools import partial

import numpy as np

from foldex_ros.config.manifest import Schedule
from foldex_ros.config.mounted import Cell
from foldex_ros.config.setup import ORACLE_SCHEDULE
from foldex_ros.geometry import Array, poses_to_transforms
from foldex_ros.graph import topics
from foldex_ros.graph.bus import Bus
from foldex_ros.messages import Cloth
from foldex_ros.policy.base import Answer, Request
from foldex_ros.sim.items import arrangement
from foldex_ros.sim.script import Script, Transfer
from foldex_ros.sim.scripted import LEAD_S, Scripted
from foldex_ros.sim.tactics import Skill, Tactics

HOLDING_M = 0.04
FOLLOW_M = 0.04  # If the point to grasp moves farther at once, the reach begins afresh.


class Oracle(Scripted):
    def __init__(
        self, bus: Bus, cell: Cell, schedule: Schedule = ORACLE_SCHEDULE, noise: float = 0.0
    ) -> None:
        super().__init__(bus, cell, schedule, noise)
        across = self._bases[:, 1]
        self._sides = np.sign(across - across.mean() + [1e-9, -1e-9])
        self._cloth: Cloth | None = None
        bus.subscribe(topics.CLOTH, lambda cloth: setattr(self, "_cloth", cloth))

    @property
    def cloth(self) -> Cloth:
        if self._cloth is None:
            raise RuntimeError("the simulator has not published its cloth")
        return self._cloth

    def tactics(self) -> Tactics:
        arranged = arrangement(self._cell, self.cloth.instance, self.cloth.scene)
        return Tactics(arranged, self._sides, self._home)

    def infer(self, request: Request) -> Answer:
        seen, now_s = request.observation, request.plan_time_s
        tools = poses_to_transforms(seen.tool_poses)
        if request.epoch != self._epoch:
            self._epoch = request.epoch
            self.begin(tools, seen.gripper_openings)
        self.watch(now_s, tools)
        return self._answer(now_s)

    def begin(self, tools: Array, openings: Array) -> None:
        """Start at time 0 from this posture. If a fold's flap is in hand, go on with that fold."""
        vertices, self._tactics = self.cloth.vertices, self.tactics()
        posture, holding = np.column_stack([tools[:, :3, 3], openings]), False
        if (step := self._tactics.fold_under_way(vertices)) is not None:
            self._skill: Skill = partial(self._tactics.skills.fold, step)
            transfer = self._skill(vertices)
            shut = np.array_equal(openings < 0.5, transfer.working)
            holding = shut and self.holds(transfer, tools)
        if not holding:
            self._skill = self._tactics.choose(vertices)
        self._script = Script(self._skill(vertices), 0.0, posture, holding)
        self._set_off(tools)

    def holds(self, transfer: Transfer, tools: Array) -> bool:
        """Whether each arm at work has its vertex."""
        points = self._tactics.graspable(self.cloth.vertices)
        return all(
            take is None or np.linalg.norm(tool[:3, 3] - points[take]) < HOLDING_M
            for take, tool in zip(transfer.takes, tools, strict=True)
        )

    def watch(self, now_s: float, tools: Array, lead_s: float = LEAD_S) -> None:
        """Follow the item until it is grasped, give up a missed grasp, and choose what is next."""
        script, vertices = self._script, self.cloth.vertices
        if now_s < script.closing_s:
            transfer = self._skill(vertices)
            if np.abs(transfer.picks - script.transfer.picks).max() < FOLLOW_M:
                script.transfer = transfer
                return
            script.halt(now_s + lead_s)
        elif script.closing_s + 0.6 < now_s < script.opening_s:
            if self.holds(script.transfer, tools):
                return
            script.halt(now_s + lead_s)
            self._skill = self._tactics.choose(vertices)
        elif now_s >= script.over_s:
            self._skill = self._tactics.choose(vertices)
        else:
            return
        self._script = Script(self._skill(vertices), now_s + lead_s, script)

    def plan(self, times_s: Array) -> Array:
        return self._actions(times_s, self._script(times_s))
