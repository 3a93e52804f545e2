"""`foldex arm init` and `foldex arm check`: add an arm."""

import argparse
import os
import re
import time
from pathlib import Path

import cv2
import numpy as np

from foldex_ros.checks.arms import slow_gripper
from foldex_ros.config.arm_files import load_arm
from foldex_ros.config.cell import MountedArm
from foldex_ros.config.mounted import Arm
from foldex_ros.config.reading import COMMAND_LINE
from foldex_ros.config.urdf import Urdf
from foldex_ros.errors import ConfigError
from foldex_ros.geometry import Array
from foldex_ros.kinematics import drafting, survey
from foldex_ros.kinematics.capsules import bodies
from foldex_ros.kinematics.mounted import MountedChain

PATHS, POSTURES, SIDE_PX = 200, 30_000, 480


def arm(options: argparse.Namespace) -> None:
    (_init if options.action == "init" else _check)(options)


def _init(options: argparse.Namespace) -> None:
    out, arguments = options.out, dict(options.xacro_arg)
    name = re.sub(r"^(?![A-Za-z])", "arm_", re.sub(r"[^A-Za-z0-9_]", "_", out.stem))
    place = os.path.relpath(options.urdf.resolve(), out.resolve().parent)
    text = drafting.draft(
        Urdf.read(options.urdf, arguments), options.base, options.tool, name, place, arguments
    )
    try:
        with out.open("x") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError.at(
            COMMAND_LINE, "out", f"{out}: {error.strerror}", "Name a new file."
        ) from None
    print(f"Wrote {out}. These are guesses:")
    print("\n".join(f"  {line.strip()}" for line in text.splitlines() if drafting.MARK in line))


def _check(options: argparse.Namespace) -> None:
    mount = MountedArm(arm=options.file, urdf=options.urdf, xyz=(0, 0, 0), command_topic="unused")
    loaded = load_arm(COMMAND_LINE, "check", mount)
    chain = MountedChain(loaded).chain
    lower, upper = survey.ranges(chain)
    postures = np.random.default_rng(0).uniform(lower, upper, (POSTURES, len(lower)))
    points, first_joint = chain.tool_transform(postures)[:, :3, 3], chain.links[0][:3, 3]
    home = chain.tool_transform(loaded.home[:-1])
    print(f"{loaded.config.name}: {len(lower)} joints, {', '.join(chain.joint_names)}")
    print(f"reach: {np.linalg.norm(points - first_joint, axis=1).max():.3f} m from the first joint")
    print(f"at home: the tool is at {_numbers(home[:3, 3])} m")
    print(f"  its x is along {_numbers(home[:3, 0])}, and its z along {_numbers(home[:3, 2])}")
    for body in bodies(loaded, loaded.config.home):
        if body.joint > 1 and (depth_m := body.radius_m - body.ends[:, 2].min()) > 0:
            where = f"{1000 * depth_m:.0f} mm below the base"
            print(f"  {body.link} reaches {where}. If that stands on the table, change `home`.")
    print(f"gripper: a stroke takes {loaded.stroke_s:.2f} s")
    for finding in slow_gripper(loaded):
        print(f"  {finding.text}. {finding.remedy}")

    paths = survey.smooth_paths(chain, PATHS)
    jobs = list(zip(chain.tool_transform(paths[:, 1:]), paths[:, 0].copy(), strict=True))
    chain.solve_path(*jobs[0], survey.STEP_S)
    started_s = time.process_time()
    solutions = [chain.solve_path(*job, survey.STEP_S) for job in jobs]
    each_us = 1e6 * (time.process_time() - started_s) / PATHS / survey.POSES
    share = np.mean([solution.solved.all() for solution in solutions])
    print(f"IK: {share:.1%} of {PATHS} smooth chunks solved to 0.1 mm, at {each_us:.1f} µs a pose")

    picture = options.picture or Path(f"{loaded.config.name}_workspace.png")
    try:
        picture.write_bytes(cv2.imencode(".png", _picture(loaded, points, home))[1].tobytes())
    except OSError as error:
        raise ConfigError.at(
            COMMAND_LINE, "picture", f"{picture}: {error.strerror}", "Name another."
        ) from None
    print(f"workspace: {picture}")
    if Path(options.file).is_file() and (
        left := Path(options.file).read_bytes().count(drafting.MARK.encode())
    ):
        print(f"{left} lines are still marked CHECK")


def _numbers(values: Array) -> str:
    return str((np.round(values, 3) + 0.0).tolist())


def _picture(loaded: Arm, points: Array, home: Array) -> Array:
    """Where the tool can be, with the capsules and the tool's axes at home."""
    scale, views = 0.47 * SIDE_PX / np.abs(points).max(), []
    for up, title in ((1, "from above: x right, y up"), (2, "from the side: x right, z up")):

        def pixels(places: Array, up: int = up) -> list[list[int]]:
            return (places[:, [0, up]] * [scale, -scale] + SIDE_PX / 2).astype(int).tolist()

        view = np.full((SIDE_PX, SIDE_PX, 3), 255, np.uint8)
        lines = (SIDE_PX / 2 + scale * np.arange(-50, 50) / 10).astype(int)
        lines = lines[(lines >= 0) & (lines < SIDE_PX)]
        view[lines], view[:, lines] = 230, 230
        columns, rows = np.transpose(pixels(points))
        view[rows, columns] = (235, 190, 150)
        for body in bodies(loaded, loaded.config.home):
            start, end = pixels(body.ends)
            cv2.line(view, start, end, (110, 110, 110), max(round(2 * scale * body.radius_m), 1))
        for axis, colour in enumerate([(0, 0, 230), (0, 170, 0), (230, 0, 0)]):
            start, end = pixels(home[:3, 3] + [[0], [0.1]] * home[:3, axis])
            cv2.line(view, start, end, colour, 2)
        for row, text in (
            (16, title),
            (SIDE_PX - 8, "10 cm grid. The tool's x is red, and z blue."),
        ):
            cv2.putText(view, text, (6, row), 0, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
        views.append(view)
    return np.hstack(views)
