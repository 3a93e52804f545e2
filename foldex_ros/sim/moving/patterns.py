"""The motion patterns. Each gives, for times on its own clock, rows of x, y, z and yaw.

They start at the origin, heading along +x. Before time 0 they come from farther upstream.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldex_ros.config.task import Pattern, Thing
from foldex_ros.geometry import Array

GRAVITY = 9.81
LANDING_M = 0.005  # A fall ends this far above the table, on the floor of any cup that is there.
_RAMP_S = 0.1  # How long a belt takes to stop, or to start.


@dataclass(frozen=True)
class Course:
    """A thing's motion in one trial. Whatever its pattern does not take is 0."""

    pattern: Pattern
    speed: float
    end_speed: float
    distance_m: float
    radius_m: float
    turn: float
    rate: float
    pause_s: float
    height_m: float
    pace: float
    """How fast its clock runs. Gravity is the same at any pace."""
    phases: Array

    @classmethod
    def of(cls, thing: Thing, pace: float, phases: Array) -> "Course":
        m = thing.motion
        assert m
        lengths = m.speed or 0, m.end_speed or 0, m.distance_m or 0, m.radius_m or 0
        angles = math.radians(m.turn_deg or 0), math.radians(m.rate_deg_s or 0)
        return cls(m.pattern, *lengths, *angles, m.pause_s or 0, thing.height_m, pace, phases)

    @property
    def change_s(self) -> float:
        return self.distance_m / self.speed

    @property
    def end_s(self) -> float:
        """When physics takes over."""
        if self.pattern != "free_fall":
            return math.inf
        return self.change_s + self.pace * math.sqrt(2 * (self.height_m - LANDING_M) / GRAVITY)

    def __call__(self, times_s: Array) -> Array:
        rows = np.zeros((len(times_s), 4))
        for column, values in enumerate(_PATTERNS[self.pattern](self, times_s)):
            rows[:, column] = values
        return rows


_Columns = tuple[Array | float, ...]


def _translation(c: Course, t: Array) -> _Columns:
    return (c.speed * t,)


def _spin(c: Course, t: Array) -> _Columns:
    return 0, 0, 0, c.rate * t


def _orbit(c: Course, t: Array) -> _Columns:
    return c.radius_m * np.cos(c.rate * t), c.radius_m * np.sin(c.rate * t), 0, c.rate * t


def _free_fall(c: Course, t: Array) -> _Columns:
    t = t.clip(max=c.end_s)
    return c.speed * t, 0, -GRAVITY / 2 * ((t - c.change_s).clip(0) / c.pace) ** 2


def _slide(c: Course, t: Array) -> _Columns:
    lasts_s = 2 * c.distance_m / (c.speed + c.end_speed)
    during = t.clip(0, lasts_s)
    gained = during**2 / (2 * lasts_s) + (t - lasts_s).clip(0)
    along = c.speed * t + (c.end_speed - c.speed) * gained
    return along, 0, -c.height_m * (along / c.distance_m).clip(0, 1)


def _impact_deflection(c: Course, t: Array) -> _Columns:
    after = c.end_speed * (t - c.change_s).clip(0)
    return c.speed * t.clip(max=c.change_s) + after * math.cos(c.turn), after * math.sin(c.turn)


def _contact_transition(c: Course, t: Array) -> _Columns:
    return *_impact_deflection(c, t), -c.height_m * (t / c.change_s).clip(0, 1)


def _stop_and_go(c: Course, t: Array) -> _Columns:
    rounds, into = np.divmod(t, c.change_s + c.pause_s + _RAMP_S)

    def started(since: Array) -> Array:
        return since.clip(0, _RAMP_S) ** 2 / (2 * _RAMP_S) + (since - _RAMP_S).clip(0)

    return (rounds * c.distance_m + c.speed * (started(into) - started(into - c.change_s)),)


def _oscillation(c: Course, t: Array) -> _Columns:
    return (c.distance_m * np.sin(t / c.change_s),)


def _guided_redirection(c: Course, t: Array) -> _Columns:
    beyond, side = c.speed * t - c.distance_m, math.copysign(1, c.turn)
    angle = (beyond / c.radius_m).clip(0, abs(c.turn))
    straight = beyond - angle * c.radius_m
    along = c.distance_m + c.radius_m * np.sin(angle) + straight * np.cos(angle)
    across = c.radius_m * (1 - np.cos(angle)) + straight * np.sin(angle)
    return along, side * across, 0, side * angle


def _wander(c: Course, t: Array) -> _Columns:
    """Two waves on each axis, at rates that never repeat together."""
    rates = np.array([[1.0, 2.3], [1.37, 2.9]]) * c.speed / c.radius_m
    waves = np.sin(t[:, None, None] * rates + c.phases) * [0.5, 0.2]
    return tuple(c.radius_m * waves.sum(axis=2).T)


_PATTERNS: dict[Pattern, Callable[[Course, Array], _Columns]] = {
    "translation": _translation,
    "spin": _spin,
    "orbit": _orbit,
    "free_fall": _free_fall,
    "slide": _slide,
    "impact_deflection": _impact_deflection,
    "contact_transition": _contact_transition,
    "stop_and_go": _stop_and_go,
    "oscillation": _oscillation,
    "guided_redirection": _guided_redirection,
    "wander": _wander,
}
