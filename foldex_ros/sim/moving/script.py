"""Plans a task's skills as one smooth motion, from where each thing is going to be.

A posture is the tool's x, y and z, the gripper's opening, and the tool's twist. Each skill fades
the posture over to one that hovers above its thing, as soon as the arm can get there.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from foldex_ros.config.task import Skill
from foldex_ros.geometry import Array
from foldex_ros.sim.moving.layout import Body, turned
from foldex_ros.sim.script import progress

RATE_HZ = 60
REACH_M, CEILING_M = (0.19, 0.48), 0.2
HOVER_M, CLEAR_M, TRAVEL_M = 0.06, 0.02, 0.1
Z, OPENING, TWIST = 2, 3, 4
_SMOOTHING_S, _CALM_M = 0.12, 0.003
_HALT_S = 0.2
_CONTACT_S = {"pick": 0.6, "place": 0.65, "catch": 0.65, "press": 0.5}
"""From the arrival above a thing until the tool may leave it."""


class Script:
    def __init__(self, times_s: Array, postures: Array, base: Array) -> None:
        """`postures` are what the arm does with no skill. Its tool leans away from `base`."""
        self.times_s, self.postures, self._base = times_s, postures, base
        self.at_work = np.zeros(len(times_s))
        """From 0, where a miss costs nothing, to 1."""
        self.due_s: list[float] = []
        """By when each skill should be done, up to one that is out of reach."""

    def __call__(self, times_s: Array) -> Array:
        return np.column_stack([np.interp(times_s, self.times_s, each) for each in self.postures.T])

    def halted(self, at_s: float) -> Array:
        """Return its times, easing to a stop from then on."""
        late_s = (self.times_s - at_s).clip(0)
        return self.times_s - late_s - _HALT_S * np.expm1(-late_s / _HALT_S)

    def fade(self, columns: int | slice, to: Array | float, start_s: float, end_s: float) -> None:
        share = progress(self.times_s, start_s, end_s)[:, 0]
        share = share[:, 0] if isinstance(columns, int) else share
        self.postures[:, columns] += (to - self.postures[:, columns]) * share

    def perform(
        self,
        skills: Sequence[Skill],
        bodies: dict[str, Body],
        tracks: dict[str, Array],
        held: str,
        start_s: float,
        places: Sequence[float],
    ) -> None:
        """`tracks` are the things' poses at each time. `places` say where along a thing to go."""
        for skill, along in zip(skills, places, strict=True):
            body, track = bodies[skill.thing], tracks[skill.thing].copy()
            track[:, :2] += turned(np.array([along * body.size_m[0], 0]), track[:, 3])
            if skill.catch or (skill.pick and math.isfinite(body.end_s)):
                track[:] = track[-1] * [1, 1, not skill.catch, 1]
            low_m, high_m = _heights(skill, body, bodies.get(held))
            hover = track + np.array([0, 0, max(high_m, TRAVEL_M), 0])
            contact_s = _CONTACT_S.get(skill.verb) or (skill.seconds or 0) + 0.25
            twist = hover[:, 3] - self._bearings(hover) if skill.pick and body.long else None
            earliest_s = body.end_s + 0.2 if skill.pick and math.isfinite(body.end_s) else 0
            if not (span := self._meeting(hover, twist, start_s, earliest_s, contact_s, skill)):
                return
            leaving_s = self._visit(
                skill, hover, twist, max(high_m, TRAVEL_M) - low_m, span, contact_s
            )
            self.due_s.append(max(leaving_s + 0.6, body.end_s + 0.5 if skill.catch else 0))
            if skill.place or skill.catch:
                tracks[held] = track + np.array([0, 0, body.surface_m * bool(skill.place), 0])
                tracks[held][:, 3] += self._yaw(leaving_s) - np.interp(
                    leaving_s, self.times_s, track[:, 3]
                )
            held = {"pick": skill.thing, "place": "", "catch": ""}.get(skill.verb, held)
            start_s = max(leaving_s + 0.15, body.end_s if skill.catch else 0)

    def _bearings(self, points: Array) -> Array:
        outward = points[:, :2] - self._base
        return np.unwrap(np.arctan2(outward[:, 1], outward[:, 0]))

    def _yaw(self, at_s: float) -> float:
        posture = self(np.array([at_s]))
        return float(self._bearings(posture)[0] + posture[0, TWIST])

    def _meeting(
        self,
        hover: Array,
        twist: Array | None,
        start_s: float,
        earliest_s: float,
        contact_s: float,
        skill: Skill,
    ) -> tuple[float, float] | None:
        """Return when to set off and arrive, with the thing in reach, and steady if it ever is."""
        times_s, rest = self.times_s, self.postures[-1]
        radii = np.linalg.norm(hover[:, :2] - self._base, axis=1)
        away = (radii < REACH_M[0]) | (radii > REACH_M[1]) | (hover[:, Z] > CEILING_M)
        jolts = np.linalg.norm((_smoothed(hover) - hover)[:, :3], axis=1) > _CALM_M
        blocked = self._any(away, -0.3, contact_s + 0.2)
        swing = self._bearings(np.vstack([rest[:2], hover[:, :2]]))
        turns = [np.remainder(swing[1:] - swing[0] + np.pi, math.tau) - np.pi]
        turns.append((0 if twist is None else _least(twist)) - rest[TWIST] + 0 * radii)
        distances = np.linalg.norm(hover[:, :3] - rest[:3], axis=1)
        travel_s = np.maximum(0.75 + 2 * distances, 0.2 + 1.25 * np.abs(turns).max(axis=0))
        ready = ~blocked & (times_s - travel_s >= start_s) & (times_s >= earliest_s)
        steady = ready & ~self._any(jolts, 0.25, 0.5)
        ready = steady if steady.any() and not skill.follow else ready
        if not ready[first := int(ready.argmax())]:
            return None
        return times_s[first] - travel_s[first], times_s[first]

    def _any(self, flags: Array, from_s: float, to_s: float) -> Array:
        """Whether any is set between those offsets from each time."""
        half, middle = round((to_s - from_s) * RATE_HZ / 2), round((to_s + from_s) * RATE_HZ / 2)
        spread = maximum_filter1d(flags, 2 * half + 1)
        return np.pad(spread[middle:], (0, min(middle, len(flags))), constant_values=True)

    def _visit(
        self,
        skill: Skill,
        hover: Array,
        twist: Array | None,
        dip_m: float,
        span: tuple[float, float],
        contact_s: float,
    ) -> float:
        """Return when the tool lets the thing be."""
        (start_s, arrival_s), times_s = span, self.times_s
        leaving_s = arrival_s + contact_s
        halting_s = self.halted(leaving_s)
        goal = np.column_stack([np.interp(halting_s, times_s, each) for each in _smoothed(hover).T])
        self.fade(slice(3), goal[:, :3], start_s, arrival_s)
        if twist is None:
            self.fade(TWIST, 0, start_s, arrival_s)
        else:
            then = np.interp([arrival_s + 0.3], times_s, twist)
            self.fade(TWIST, np.interp(halting_s, times_s, twist) + _least(then) - then, *span)
        if skill.pick or skill.press:
            self.fade(OPENING, float(bool(skill.pick)), start_s, start_s + 0.4)
        up = progress(times_s, leaving_s - 0.1, leaving_s + 0.6)
        self.at_work += (progress(times_s, arrival_s - 0.3, arrival_s + 0.45) - up)[:, 0, 0]
        if not skill.follow:
            down = progress(times_s, arrival_s - 0.45, arrival_s + 0.35)
            self.postures[:, Z] -= dip_m * (down - up)[:, 0, 0]
        if not (skill.follow or skill.press):
            self.fade(OPENING, float(not skill.pick), arrival_s + 0.2, arrival_s + 0.6)
        return leaving_s


def _heights(skill: Skill, body: Body, held: Body | None) -> tuple[float, float]:
    """Return the tool's, above the thing's underside: at work, and hovering."""
    below_m = held.size_m[2] / 2 if held else 0.0
    work_m = {
        "pick": max(body.size_m[2] / 2, 0.012),
        "place": body.surface_m + below_m + 0.004,
        "catch": below_m + 0.002,
    }.get(skill.verb, body.size_m[2] + 0.002)
    return work_m, max(work_m + HOVER_M, body.size_m[2] + below_m + CLEAR_M)


def _smoothed(rows: Array) -> Array:
    return gaussian_filter1d(rows, _SMOOTHING_S * RATE_HZ, axis=0, mode="nearest")


def _least(twist: Array) -> Array:
    """A gripper turned half round is the same."""
    return np.remainder(twist + np.pi / 2, np.pi) - np.pi / 2
