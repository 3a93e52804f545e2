"""Judges a moving task: its skills count only in their order.

Things that look alike are interchangeable, until a skill has used one of them.
"""

import math
from dataclasses import dataclass

import numpy as np

from foldex_ros.config.mounted import Cell
from foldex_ros.config.task import Skill
from foldex_ros.geometry import Array
from foldex_ros.messages import Verdict
from foldex_ros.sim.moving.layout import Body, turned

LIFT_M = 0.03
REST_S, REST_M = 0.3, 0.008
PRESS_M = 0.015
FOLLOW_M, FOLLOW_BELOW_M = 0.025, 0.15


@dataclass(frozen=True)
class Sight:
    elapsed_s: float
    poses: dict[str, Array]
    riding: tuple[str, ...]
    held: str
    tool: Array
    shut: bool


class Referee:
    """It serves one trial."""

    def __init__(self, cell: Cell, bodies: dict[str, Body]) -> None:
        assert cell.task
        self._task, self._box, self._bodies = cell.task.config, cell.config.workspace, bodies
        self.done = 0
        self._picked, self._carrying, self._lowest_m = "", False, math.inf
        self._placed: dict[str, str] = {}
        self._arrived: set[str] = set()
        self._roles = {name: name for name in bodies}
        """The thing that plays each of the task's names."""
        self._used: set[str] = set()
        self._unmet_s, self._lay, self._pressing = 0.0, np.zeros(3), False
        self._failure = ""

    def verdict(self, stamp_ns: int) -> Verdict:
        count, stage = len(self._task.skills), self._task.stage(self.done)
        success = self.done == count and not self._failure
        detail = f"{self.done} of {count} skills done" + f", and {self._failure}" * bool(
            self._failure
        )
        return Verdict(stamp_ns, success or bool(self._failure), success, detail, -1, stage)

    def look(self, sight: Sight) -> None:
        if self._failure:
            return
        for name, pose in sight.poses.items():
            if self._within(pose):
                self._arrived.add(name)
        if self.done == len(self._task.skills):
            self._check_placed(sight)
            return
        skill = self._cast(self._task.skills[self.done], sight)
        needed_s = skill.seconds or REST_S * (skill.verb in ("place", "catch"))
        if not self._met(skill, sight):
            self._unmet_s = sight.elapsed_s
            self._check_hope(skill, sight)
        elif sight.elapsed_s - self._unmet_s >= needed_s:
            self._count(skill, sight)

    def _cast(self, skill: Skill, sight: Sight) -> Skill:
        """Return it as a skill on whichever like thing is nearest."""
        if self._carrying and sight.held in self._spares(self._picked, sight):  # It was dropped.
            self._used ^= {self._picked, sight.held}
            self._swap(self._picked, sight.held)
            self._picked = sight.held
        name = self._roles[skill.thing]
        if name not in self._used and not skill.catch and (spares := self._spares(name, sight)):
            here = sight.poses[self._picked] if skill.place else sight.tool
            self._swap(name, min(spares, key=lambda n: math.dist(sight.poses[n][:3], here[:3])))
        return skill.model_copy(update={skill.verb: self._roles[skill.thing]})

    def _spares(self, name: str, sight: Sight) -> list[str]:
        like = (n for n, body in self._bodies.items() if body.looks == self._bodies[name].looks)
        return [n for n in like if n not in self._used and not self._gone(n, sight)]

    def _swap(self, one: str, other: str) -> None:
        swapped = {one: other, other: one}
        self._roles = {role: swapped.get(name, name) for role, name in self._roles.items()}

    def _count(self, skill: Skill, sight: Sight) -> None:
        self._used.add(skill.thing)
        self.done, self._unmet_s, self._lowest_m = self.done + 1, sight.elapsed_s, math.inf
        self._pressing = bool(skill.press)
        self._carrying = bool(skill.pick or (skill.follow and self._carrying))
        if skill.pick:
            self._picked = skill.pick
            self._placed.pop(skill.pick, None)
        elif skill.place:
            self._placed[self._picked] = skill.place
        elif skill.catch:
            self._placed[skill.catch] = self._picked
        if self.done == len(self._task.skills):
            self._check_placed(sight)

    def _met(self, skill: Skill, sight: Sight) -> bool:
        name, pose = skill.thing, sight.poses[skill.thing]
        if skill.pick:
            self._lowest_m = min(self._lowest_m, pose[2]) if sight.held == name else math.inf
            return bool(pose[2] > self._lowest_m + LIFT_M)
        if skill.place:
            lies = np.array(
                [*turned((offset := sight.poses[self._picked] - pose)[:2], -pose[3]), offset[2]]
            )
            if moved := math.dist(lies, self._lay) > REST_M and not self._bodies[name].hollow:
                self._lay = lies
            return (
                not moved and sight.held != self._picked and self._rests(self._picked, name, sight)
            )
        if skill.catch:
            return name not in sight.riding and self._rests(name, self._picked, sight)
        aside_m = math.dist(sight.tool[:2], pose[:2])
        above_m = sight.tool[2] - pose[2] - self._bodies[name].size_m[2]
        if skill.press:
            touching = aside_m < PRESS_M and abs(above_m) < PRESS_M
            self._pressing &= touching  # The last press must end first.
            return touching and sight.shut and not (sight.held or self._pressing)
        laden = sight.held == self._picked * self._carrying
        return laden and aside_m < FOLLOW_M and 0 < above_m < FOLLOW_BELOW_M

    def _rests(self, name: str, on: str, sight: Sight) -> bool:
        """Its centre is over the other, and it has come down. In a hollow one it may be piled."""
        thing, base, offset = (
            self._bodies[name],
            self._bodies[on],
            sight.poses[name] - sight.poses[on],
        )
        centre_m = offset[2] + thing.size_m[2] / 2
        top_m = base.size_m[2] + thing.size_m.max() / 2 + REST_M
        return base.covers(offset, sight.poses[on][3]) and bool(base.surface_m < centre_m < top_m)

    def _within(self, pose: Array) -> bool:
        low, high = self._box.min, self._box.max
        return bool(low[0] < pose[0] < high[0] and low[1] < pose[1] < high[1])

    def _gone(self, name: str, sight: Sight) -> bool:
        return name in self._arrived and not self._within(sight.poses[name])

    def _check_hope(self, skill: Skill, sight: Sight) -> None:
        name = skill.thing
        if skill.catch and name not in sight.riding:
            self._failure = f"{name} fell outside {self._picked}"
        elif self._gone(name, sight):
            self._failure = f"{name} has left the workspace"

    def _check_placed(self, sight: Sight) -> None:
        for name, on in self._placed.items():
            if not self._rests(name, on, sight):
                self._failure = f"{name} has come off {on}"
