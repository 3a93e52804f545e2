"""What a seed makes of a task: each thing's body, and where its pattern has it at any time."""

import math
from dataclasses import dataclass, replace

import numpy as np

from foldex_ros.config import shifts
from foldex_ros.config.catalogue import Colour
from foldex_ros.config.mounted import Cell
from foldex_ros.config.task import HOLLOW, SIZES_M, WALL_M, WIDEST_GRASP_M, Thing
from foldex_ros.geometry import Array
from foldex_ros.sim.moving.patterns import Course

_PROP_COLOUR = (95, 120, 160)
_ROUND = ("cylinder", "ball", "button")


def turned(xy: Array, angle: Array | float) -> Array:
    cosine, sine = np.cos(angle), np.sin(angle)
    x, y = xy[..., 0], xy[..., 1]
    return np.stack([cosine * x - sine * y, sine * x + cosine * y], axis=-1)


@dataclass(frozen=True)
class Body:
    name: str
    thing: Thing
    shape: str
    size_m: Array
    colour: Colour
    course: Course | None
    scatter: Array
    """x, y, z and yaw."""
    lead_s: float
    """What its course's clock shows as the trial begins."""

    @property
    def looks(self) -> tuple[object, ...]:
        """What a policy could tell it from another by."""
        return self.shape, *self.size_m, self.colour, bool(self.course)

    @property
    def hollow(self) -> bool:
        return self.shape in HOLLOW

    @property
    def graspable(self) -> bool:
        return self.shape != "button" and self.size_m[:2].min() <= WIDEST_GRASP_M

    @property
    def long(self) -> bool:
        """Whether the fingers must close across it."""
        return bool(self.size_m[0] > 1.5 * self.size_m[1])

    @property
    def surface_m(self) -> float:
        """The height, above its underside, of whatever is put on it or in it."""
        return WALL_M if self.hollow else float(self.size_m[2])

    @property
    def end_s(self) -> float:
        """When its pattern leaves it to physics."""
        return (self.course.end_s - self.lead_s) / self.course.pace if self.course else math.inf

    def covers(self, offset: Array, yaw: float) -> bool:
        """Whether a point at that offset from it lies over it, when it is turned so."""
        return bool((np.abs(turned(offset[:2], -yaw)) < self.size_m[:2] / 2).all())

    def poses(self, times_s: Array) -> Array:
        """Return rows of x, y and z of its underside's centre, and yaw."""
        thing, rows = self.thing, np.zeros((len(times_s), 4))
        if self.course and thing.motion:
            rows = self.course(self.course.pace * times_s + self.lead_s)
            rows[:, :2] = turned(rows[:, :2], math.radians(thing.motion.heading_deg))
        return rows + self.scatter + [*thing.at, thing.height_m, math.radians(thing.yaw_deg)]

    def carrier(self) -> "Body":
        """Return what moves as its carrier does: a turntable only spins, and a hoist stays up."""
        if self.course and self.thing.carrier == "turntable":
            return replace(self, course=replace(self.course, pattern="spin"), scatter=np.zeros(4))
        if self.course and self.course.pattern == "free_fall":
            return replace(self, course=replace(self.course, pattern="translation"))
        return self


def layout(cell: Cell, seed: int, instance: str, shift: str) -> dict[str, Body]:
    """The draws depend on the seed alone, so that a shift changes nothing else."""
    assert cell.task and cell.catalogue
    task, random = cell.task.config, np.random.default_rng(seed)
    pace, spec = shifts.object_speed(cell, seed, shift), cell.catalogue.instances[instance]
    lead_s, bodies = random.uniform(-1, 1) * task.scatter_s, {}
    for name, thing in task.things.items():
        shape = thing.shape or spec.shape
        size_m = np.array(
            (thing.size_m or SIZES_M[shape]) if thing.shape else (*spec.size_m, spec.height_m)
        )
        size_m[1 : 2 + (shape == "ball")] = size_m[0] if shape in _ROUND else size_m[1]
        colour = (thing.colour or _PROP_COLOUR) if thing.shape else spec.colour
        most = np.array([thing.scatter_m, thing.scatter_m, 0, math.radians(thing.scatter_deg)])
        scatter, phases = most * random.uniform(-1, 1, 4), random.uniform(0, 2 * np.pi, (2, 2))
        course = Course.of(thing, pace, phases) if thing.motion else None
        bodies[name] = Body(
            name, thing, shape, size_m, colour, course, scatter, lead_s - thing.behind_s
        )
    return bodies
