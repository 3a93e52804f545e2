"""The oracle of moving tasks. It knows each pattern, and so where everything will be."""

from collections.abc import Sequence

import numpy as np

from foldex_ros.config.manifest import Schedule
from foldex_ros.config.mounted import Cell
from foldex_ros.config.task import Skill
from foldex_ros.geometry import Array, poses_to_transforms
from foldex_ros.graph import topics
from foldex_ros.graph.bus import Bus
from foldex_ros.messages import SECOND_NS, Observation, Things
from foldex_ros.policy.base import Answer, Request
from foldex_ros.sim.moving.layout import layout
from foldex_ros.sim.moving.script import OPENING, RATE_HZ, TRAVEL_M, Script, Z
from foldex_ros.sim.script import progress
from foldex_ros.sim.scripted import LEAD_S, Scripted

_SPARE_S, _LEEWAY = 4.0, 4.0


class Chaser(Scripted):
    """Its script runs on the things' clock, which does not wait as plan time does."""

    def __init__(self, bus: Bus, cell: Cell, schedule: Schedule, noise: float = 0.0) -> None:
        super().__init__(bus, cell, schedule, noise)
        assert cell.task
        self._skills, self._first = cell.task.config.skills, 0
        self._things: Things | None = None
        bus.subscribe(topics.THINGS, lambda things: setattr(self, "_things", things))

    def infer(self, request: Request) -> Answer:
        if not (things := self._things):
            raise RuntimeError("the simulator has not published its things")
        seen = request.observation
        now_s = things.elapsed_s + (seen.stamp_ns - things.stamp_ns) / SECOND_NS * bool(
            things.elapsed_s
        )
        if request.epoch != self._epoch:
            self._epoch, self._rest, self._under_way = request.epoch, seen, False
        if not self._under_way:  # Only now can it tell how late its first chunk set the arm off.
            self._under_way = request.plan_time_s > 0
            self._start(things, self._rest, now_s - request.plan_time_s)
        elif any(now_s > due_s for due_s in self._script.due_s[things.done - self._first :][:1]):
            script, start_s = self._script, now_s + 2 * LEAD_S
            script.postures = script(script.halted(start_s))
            script.at_work *= 1 - progress(script.times_s, start_s, start_s + 0.7)[:, 0, 0]
            script.fade(Z, max(script.postures[-1, Z], TRAVEL_M), start_s, start_s + 0.7)
            script.fade(OPENING, float(not things.held), start_s, start_s + 0.5)
            self._begin(things, start_s + 0.3)
        return self._answer(now_s)

    def plan(self, times_s: Array) -> Array:
        return self._actions(times_s, self._script(times_s)[:, None])

    def _start(self, things: Things, rest: Observation, at_s: float) -> None:
        tools, end_s = (
            poses_to_transforms(rest.tool_poses),
            at_s + self._cell.config.task.time_limit_s,
        )
        times_s = np.arange(at_s - 1, end_s + _SPARE_S, 1 / RATE_HZ)
        posture = [*tools[0, :3, 3], rest.gripper_openings[0], 0]
        self._script = Script(times_s, np.tile(posture, (len(times_s), 1)), self._bases[0])
        self._set_off(tools, at_s)
        self._begin(things, at_s + LEAD_S)

    def _leeway(self, times_s: Array) -> Array:
        """A late policy finds itself centimetres from its thing, and must have been shown that."""
        return 1 + _LEEWAY * (1 - np.interp(times_s, self._script.times_s, self._script.at_work))

    def _begin(self, things: Things, start_s: float) -> None:
        """Go on from the skill that is due, or from the pick before it if the thing was lost."""
        skills, script, first = self._skills, self._script, things.done
        bodies = layout(self._cell, things.seed, things.instance, things.shift)
        tracks = {
            name: body.poses(script.times_s)
            if name in things.riding
            else pose + 0 * script.times_s[:, None]
            for (name, body), pose in zip(bodies.items(), things.poses.reshape(-1, 4), strict=True)
        }
        grips = [i for i, skill in enumerate(skills[:first]) if not (skill.follow or skill.press)]
        if grips and skills[grips[-1]].pick and not things.held:
            first = grips[-1]
        self._first, script.due_s = first, []
        script.perform(
            skills[first:], bodies, tracks, things.held, start_s, _places(skills)[first:]
        )


def _places(skills: Sequence[Skill]) -> list[float]:
    """Spread whatever is put on one thing along its length, as shares of that."""
    targets = [skill.place for skill in skills]
    return [
        0.9 * ((targets[:index].count(target) + 0.5) / targets.count(target) - 0.5) if target else 0
        for index, target in enumerate(targets)
    ]
