"""Finds tool offsets, the arms' relative pose and the table's height from touched points."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from foldex_ros import geometry
from foldex_ros.config.arm import Offset
from foldex_ros.config.calibration import CalibratedArm, Calibration, Touches, nominal
from foldex_ros.config.mounted import Cell
from foldex_ros.geometry import Array
from foldex_ros.kinematics.mounted import MountedChain

LEAST_TOUCHES = 4
MAX_ERROR_M = 0.005
MAX_CORRECTION_M, MAX_CORRECTION_RAD = 0.15, 0.35
_LEAST_TILT, _LEAST_SPREAD_M = 0.12, 0.03


class BadTouches(Exception):
    """Its arguments are the key, the cause and the remedy."""


@dataclass(frozen=True)
class Result:
    calibration: Calibration
    report: list[str]


def solve(cell: Cell, touches: Touches) -> Result:
    """The first arm stays where the cell file puts it, since it defines the cell's frame."""
    arms, report = {}, []
    marks: Array | None = None
    for arm in cell.arms:
        mounted = MountedChain(arm)
        pivots, marked = (
            mounted.chain.tool_transform(
                _rows(f"{key}.{arm.name}", rows.get(arm.name, ()), len(arm.chain))
            )
            for key, rows in (("pivots", touches.pivots), ("marks", touches.marks))
        )
        tip, error_m = _pivot(f"pivots.{arm.name}", pivots)
        report.append(
            f"{arm.name}: the tip is {_mm(np.linalg.norm(tip))} from nominal, to {_mm(error_m)}"
        )
        points, mount = marked[:, :3, :3] @ tip + marked[:, :3, 3], mounted.transform_base_to_cell
        if marks is None:
            marks = points @ mount[:3, :3].T + mount[:3, 3]
        else:
            mount, error_m = _fit(f"marks.{arm.name}", points, marks, mount)
            moved_m = np.linalg.norm(mount[:3, 3] - arm.mount.xyz)
            report.append(f"{arm.name}: the base is {_mm(moved_m)} from nominal, to {_mm(error_m)}")
        offset = arm.config.tool_offset
        tool = geometry.transform_from_xyz_rpy(offset.xyz, offset.rpy) @ geometry.transform(
            tip, np.eye(3)
        )
        arms[arm.name] = CalibratedArm(
            nominal=nominal(arm.mount), mount=_offset(mount), tool_offset=_offset(tool)
        )
    assert marks is not None
    if (uneven_m := np.ptp(marks[:, 2])) > 2 * MAX_ERROR_M:
        remedy = (
            f"Put them all on the table, and correct {cell.arm_names[0]}'s rpy if it is not level."
        )
        raise BadTouches("marks", f"their heights differ by {_mm(uneven_m)}", remedy)
    height_m = round(float(marks[:, 2].mean()), 5)
    report.append(f"the table is at z = {height_m:.4f} m, level to {_mm(uneven_m)}")
    return Result(Calibration(version=1, arms=arms, table_z_m=height_m), report)


def _rows(key: str, rows: tuple[tuple[float, ...], ...], size: int) -> Array:
    if len(rows) < LEAST_TOUCHES or any(len(row) != size for row in rows):
        raise BadTouches(
            key, "it is incomplete", f"Give {LEAST_TOUCHES} or more rows of {size} joints."
        )
    return np.array(rows)


def _pivot(key: str, tools: Array) -> tuple[Array, float]:
    """Return the point, in the tool's frame, that stayed in one place."""
    rotations, positions = tools[:, :3, :3], tools[:, :3, 3]
    turns = (rotations - rotations.mean(axis=0)).reshape(-1, 3)
    tip, _, _, singular = np.linalg.lstsq(
        turns, (positions.mean(axis=0) - positions).ravel(), rcond=None
    )
    if singular.min() < _LEAST_TILT * np.sqrt(len(tools)):
        raise BadTouches(key, "the directions are too alike", "Tilt the tool by 30°, four ways.")
    places = rotations @ tip + positions
    error_m = _worst(key, places - places.mean(axis=0))
    if np.linalg.norm(tip) > MAX_CORRECTION_M:
        raise BadTouches(
            key,
            f"the tip would be {_mm(np.linalg.norm(tip))} away",
            "Check tool_link and tool_offset.",
        )
    return tip, error_m


def _fit(key: str, points: Array, marks: Array, guess: Array) -> tuple[Array, float]:
    """Return the transform that takes `points` to `marks`."""
    if len(points) != len(marks):
        raise BadTouches(key, f"the first arm touched {len(marks)}", "Touch the same marks.")
    ours, theirs = points - points.mean(axis=0), marks - marks.mean(axis=0)
    if np.linalg.svd(theirs, compute_uv=False)[1] < _LEAST_SPREAD_M * np.sqrt(len(marks)):
        raise BadTouches(key, "the marks lie in a line", "Spread them over the table.")
    rotation = Rotation.align_vectors(theirs, ours)[0].as_matrix()
    found = geometry.transform(marks.mean(axis=0) - rotation @ points.mean(axis=0), rotation)
    error_m = _worst(key, ours @ rotation.T - theirs)
    turned = Rotation.from_matrix(rotation.T @ guess[:3, :3]).magnitude()
    if (
        turned > MAX_CORRECTION_RAD
        or np.linalg.norm(found[:3, 3] - guess[:3, 3]) > MAX_CORRECTION_M
    ):
        remedy = "Touch the marks in the same order with each arm, and check xyz and rpy."
        raise BadTouches(key, "the base would be far from where the cell file has it", remedy)
    return found, error_m


def _worst(key: str, errors: Array) -> float:
    distances = np.linalg.norm(errors, axis=1)
    if distances.max() > MAX_ERROR_M:
        cause = f"touch {distances.argmax() + 1} is {_mm(distances.max())} off"
        raise BadTouches(key, cause, "Delete this arm's rows, and touch again.")
    return float(distances.max())


def _offset(transform: Array) -> Offset:
    xyz, rpy = (np.round(each, 6).tolist() for each in geometry.xyz_rpy(transform))
    return Offset(xyz=xyz, rpy=rpy)


def _mm(metres: float | np.floating) -> str:
    return f"{1000 * metres:.1f} mm"
