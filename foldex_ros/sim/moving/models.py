"""The things and their carriers, as MuJoCo's shapes. Carriers are only to be seen."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np

from foldex_ros.config.catalogue import Colour
from foldex_ros.config.task import WALL_M
from foldex_ros.geometry import Array
from foldex_ros.sim.moving.layout import Body

TRACKS = {
    "belt": (0.13, (52, 55, 60)),
    "ramp": (0.11, (175, 150, 105)),
    "rail": (0.025, (60, 60, 66)),
}
"""Their widths and colours. The other carriers move."""
_TRACK_EDGE_M, _BEND_RAD = 0.7, 0.25
_SKIN, _SLEEVE, _DARK, _STEEL = (222, 170, 135), (70, 110, 90), (45, 45, 50), (185, 190, 198)
_KINDS = mujoco.mjtGeom
_Triple = Array | tuple[float, float, float]


def _geom(body: Any, colour: Colour, size_m: _Triple, at: _Triple = (0, 0, 0), **more: Any) -> None:
    options = {"type": _KINDS.mjGEOM_BOX, "contype": 0, "conaffinity": 0} | more
    half = np.divide(size_m, 2)
    half = half[[0, 2, 1]] if options["type"] == _KINDS.mjGEOM_CYLINDER else half
    body.add_geom(size=half, pos=at, rgba=[*np.divide(colour, 255), 1], **options)


def add_thing(spec: mujoco.MjSpec, thing: Body) -> None:
    """Its frame is at its centre. What no gripper could lift is heavy."""
    body, size = spec.worldbody.add_body(), thing.size_m
    body.add_freejoint()
    solid: Any = {"contype": 1, "conaffinity": 1, "density": 700 if thing.graspable else 2e5}
    if thing.hollow:
        floor: Any = np.multiply(thing.colour, 0.8)
        _geom(body, floor, (size[0], size[1], WALL_M), (0, 0, (WALL_M - size[2]) / 2), **solid)
        for side in np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]):
            wall = np.where(side, WALL_M, size)
            _geom(body, thing.colour, wall, side * (size - WALL_M) / 2, **solid)
    elif thing.shape == "ball":  # Without rolling friction it would never come to rest.
        rolling: Any = {"condim": 6, "friction": [1, 0.005, 0.003]}
        _geom(body, thing.colour, size, type=_KINDS.mjGEOM_SPHERE, **solid, **rolling)
    else:
        kind = (
            _KINDS.mjGEOM_CYLINDER if thing.shape in ("cylinder", "button") else _KINDS.mjGEOM_BOX
        )
        _geom(body, thing.colour, size, type=kind, **solid)


def add_mover(spec: mujoco.MjSpec, thing: Body) -> None:
    """Its frame is at the thing's underside, or a turntable's centre."""
    body, carrier = spec.worldbody.add_body(mocap=True), thing.thing.carrier
    wide, high = max(thing.size_m[:2].max(), 0.07), thing.thing.height_m
    if carrier == "turntable":
        assert thing.course
        radius = thing.course.radius_m + wide / 2 + 0.02
        disc = (2 * radius, 2 * radius, 0.004 + 0.001 * radius)
        _geom(body, _STEEL, disc, type=_KINDS.mjGEOM_CYLINDER)
        _geom(body, _DARK, (0.008, 1.9 * radius, 0.005))
    elif carrier == "hand":
        _geom(body, _SKIN, (0.11, 0.08, 0.02), (0.015, 0, -0.01))
        _geom(body, _SKIN, (0.02, 0.04, 0.018), (0.02, 0.055, -0.005))
        _geom(body, _SLEEVE, (0.3, 0.06, 0.045), (0.21, 0, -0.005))
    elif carrier == "cart":
        _geom(body, (225, 150, 40), (wide + 0.03, wide + 0.02, max(high, 0.004)), (0, 0, -high / 2))
        for side in (-1, 1):
            _geom(
                body, _DARK, (0.05, 0.014, high + 0.01), (0, side * (wide / 2 + 0.017), -high / 2)
            )
    else:
        _geom(body, _STEEL, (0.06, 0.06, 0.02), (0, 0, thing.size_m[2] + 0.01))
        _geom(body, _DARK, (0.012, 0.012, 0.2), (0, 0, thing.size_m[2] + 0.12))


def add_tracks(spec: mujoco.MjSpec, things: list[Body]) -> None:
    """Things on one course share a track."""
    courses = {
        (t.thing.carrier, t.thing.at, t.thing.motion): t
        for t in things
        if t.thing.carrier in TRACKS
    }
    for layer, ((carrier, *_), thing) in enumerate(courses.items()):
        width, colour = TRACKS[carrier or ""]
        for start, end in pairwise(_corners(thing)):
            step, length = end - start, math.dist(start, end)
            size = length + 0.25 * width, width, 0.004 + 0.0004 * layer
            axes = [*step, -step[1], step[0], 0]
            _geom(spec.worldbody, colour, size, (start + end) / 2, xyaxes=axes)


def _corners(thing: Body) -> list[Array]:
    """Return the ends and bends of its path over the table, with no scatter."""
    course = thing.course
    assert course
    plain = replace(thing, course=replace(course, pace=1), scatter=np.zeros(4), lead_s=0)
    if course.pattern == "oscillation":
        return list(plain.poses(np.array([-0.5, 0.5]) * np.pi * course.change_s)[:, :3])
    points = plain.poses(np.linspace(-40, 60, 2001))[:, :3]
    points = points[np.abs(points[:, :2]).max(axis=1) < _TRACK_EDGE_M]
    points = points[np.linalg.norm(np.diff(points[:, :2], axis=0, prepend=9), axis=1) > 1e-4]
    steps = np.diff(points, axis=0)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    kept = [0]
    while len(kept) < 40 and kept[-1] < len(steps):
        bent = steps[kept[-1] :] @ steps[kept[-1]] < math.cos(_BEND_RAD / 2)
        kept.append(kept[-1] + int(bent.argmax()) if bent.any() else len(steps))
    return list(points[kept]) if len(points) else []
