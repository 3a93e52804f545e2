"""Reads a cell file with its arms and calibration, and refuses what their schemas cannot."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from itertools import combinations
from pathlib import Path

import numpy as np

from foldex_ros.config.arm_files import load_arm
from foldex_ros.config.calibration import calibrated
from foldex_ros.config.catalogue import load_catalogue
from foldex_ros.config.cell import OUTPUT_ENTRY_POINTS, STREAMED_OUTPUTS, CellConfig, TaskConfig
from foldex_ros.config.mock import mocked
from foldex_ros.config.mounted import Arm, Cell
from foldex_ros.config.reading import (
    COMMAND_LINE,
    locate,
    read,
    refuse_unknown,
    require_each,
    suggest,
)
from foldex_ros.config.task_files import FOLDER, TaskFile, load_task
from foldex_ros.config.teleop import RESERVED_KEYS, SECTIONS
from foldex_ros.errors import ConfigError

_Problems = Iterator[tuple[str, str, str]]
"""Key, cause and remedy."""


def load_cell(
    reference: str,
    with_calibration: bool = True,
    mock: bool = False,
    teleop: str | None = None,
    task: str | None = None,
) -> Cell:
    """`teleop` replaces the cell's own input, and `task` its moving task."""
    path = locate(reference, "config/cells", ".yaml", COMMAND_LINE, "cell")
    config, calibration = read(path, CellConfig), None
    _check_task_keys(path, config, task)
    if with_calibration:
        config, calibration = calibrated(path, config)
    if mock:
        config, calibration = mocked(config), None
    if teleop:
        chosen = config.teleop.model_copy(update={"input": teleop})
        config = config.model_copy(update={"teleop": chosen})
    arms: list[Arm] = []
    for name, mount in config.arms.items():
        arms.append(load_arm(path, name, mount, arms[-1].columns.stop if arms else 0))
    catalogue, key = None, "simulation.catalogue"
    if named := config.simulation and config.simulation.catalogue:
        catalogue = load_catalogue(locate(named, "config/catalogues", ".yaml", path, key))
    cell = Cell(path, config, tuple(arms), calibration, mock, catalogue)
    if config.simulation and config.simulation.task and catalogue:
        source, key = (COMMAND_LINE, "task") if task else (path, "simulation.task")
        found = locate(task or config.simulation.task, FOLDER, ".yaml", source, key)
        cell = _with_task(cell, load_task(found, catalogue))
    checks = _topic_problems, _arm_problems, _camera_problems, _simulation_problems
    for check in (*checks, _teleop_problems):
        for problem in check(cell):
            raise ConfigError.at(path, *problem)
    return cell


def _check_task_keys(path: Path, config: CellConfig, task: str | None) -> None:
    moving = bool(config.simulation and config.simulation.task)
    if task and not moving:
        cause = f"{path} has no simulation.task for it to replace"
        raise ConfigError.at(COMMAND_LINE, "task", cause, "Name a cell such as sim_conveyor.")
    for key in ("scene", "task"):
        if moving and key in config.model_fields_set:
            raise ConfigError.at(path, key, "simulation.task gives it", "Remove one of the two.")
        if not moving and key not in config.model_fields_set:
            remedy = f"Add it. {CellConfig.model_fields[key].description}"
            raise ConfigError.at(path, key, "missing", remedy)
    if moving and config.simulation and not config.simulation.catalogue:
        cause = "missing, and a moving task needs one"
        raise ConfigError.at(path, "simulation.catalogue", cause, "Add `parts`.")


def _with_task(cell: Cell, file: TaskFile) -> Cell:
    task, first = file.config, file.objects[0]
    assert cell.config.simulation
    labels = TaskConfig(
        name=task.name,
        instruction=task.instruction,
        object_category=cell.category_of(first) or "",
        object_instance=first,
        time_limit_s=task.time_limit_s,
    )
    simulation = cell.config.simulation.model_copy(update={"task": task.name})
    changes = {"scene": task.family, "task": labels, "simulation": simulation}
    return replace(cell, config=cell.config.model_copy(update=changes), task=file)


def _topic_problems(cell: Cell) -> _Problems:
    config = cell.config
    topics = {f"joint_state_topics.{i}": t for i, t in enumerate(config.joint_state_topics)}
    for name, arm in config.arms.items():
        own = {f"joint_state_topics.{i}": t for i, t in enumerate(arm.joint_state_topics)}
        named = {"command_topic": arm.command_topic, "gripper.topic": arm.gripper.topic, **own}
        topics |= {f"arms.{name}.{key}": topic for key, topic in named.items() if topic}
        if arm.command_topic.lstrip("/") == "joint_states":
            cause = "a visualiser or a bag that publishes there would move the arm"
            yield f"arms.{name}.command_topic", cause, "Remap the driver's input to another topic."
    for name, camera in config.cameras.items():
        topics[f"cameras.{name}.topic"] = camera.topic
        topics[f"cameras.{name}.info_topic"] = camera.camera_info_topic
    users: dict[str, str] = {}
    for key, topic in topics.items():
        if users.setdefault(topic.lstrip("/"), key) != key:
            yield key, f"{topic!r} is also {users[topic.lstrip('/')]}", "Give each its own topic."
        if config.simulation and topic.startswith("/"):
            cause = "an absolute name would reach outside the simulation's namespace"
            yield key, cause, "Remove the leading /."


def _arm_problems(cell: Cell) -> _Problems:
    for name, count in Counter(cell.joint_names).items():
        if count > 1:
            remedy = "Give each arm its driver's `prefix`, or its own `joint_state_topics`."
            yield "arms", f"two arms have a joint named {name!r}", f"{remedy} A torso is `held`."
    for one, other in combinations(cell.arms, 2):
        # Two chains of one robot share a base link, and so its position.
        if one.chain == other.chain and math.dist(one.mount.xyz, other.mount.xyz) < 0.01:
            cause = f"{one.name} is mounted there too"
            yield f"arms.{other.name}.xyz", cause, "Give each its own place."
    for arm in cell.arms:
        if not cell.state_topics(arm):
            yield "joint_state_topics", "missing", f"Add it, here or under arms.{arm.name}."
        for name, at in arm.config.held.items():
            if cell.held.get(arm.mount.prefix + name, at) != at:
                yield f"arms.{arm.name}.held.{name}", "another arm differs", "Give both the same."
        for key, cause, remedy in _output_problems(arm):
            yield f"arms.{arm.name}.{key}", cause, remedy
    box = cell.config.workspace
    if (np.array(box.min) >= box.max).any():
        yield "workspace.max", "it does not lie beyond min", "Give the low corner as min."


def _output_problems(arm: Arm) -> _Problems:
    mount, gripper, output = arm.mount, arm.mount.gripper, arm.mount.output
    if output not in (known := ["trajectory", *STREAMED_OUTPUTS]):
        known += metadata.entry_points(group=OUTPUT_ENTRY_POINTS).names
        if output not in known:
            yield "output", f"{output!r} is not an output", suggest(output, known)
    if arm.config.command_interface == "effort" and output != "trajectory":
        cause = f"{arm.config.name} stops itself when positions are streamed to it"
        yield "output", cause, "Use trajectory, with a controller on the effort interface."
    if output in ("piper", "yam") and (len(arm.chain) != 6 or gripper.output != "arm"):
        yield "output", f"{output} takes six joints and their gripper", "Check the arm and gripper."
    if output == "interbotix" and gripper.output == "arm":
        yield "gripper.output", "its arm group has no gripper", "Use interbotix."
    if {output, gripper.output} & {"interbotix", "piper", "yam"} and not gripper.command:
        cause = "missing, and this driver does not use the URDF's units"
        yield "gripper.command", cause, "Give [closed, open], as in docs/outputs.md."
    if (gripper.output == "arm") == bool(gripper.topic):
        yield "gripper.topic", "it goes with an output other than arm", "Give both, or neither."
    for key, ends in (("command", gripper.command), ("state", gripper.state)):
        if ends and ends[0] == ends[1]:
            yield f"gripper.{key}", "its ends are equal", "Give [closed, open]."
    if bool(mount.pose_topic) != bool(mount.pose_link):
        yield "pose_link", "it goes with pose_topic", "Give both, or neither."
    if mount.pose_link and mount.pose_link not in arm.urdf.links:
        yield "pose_link", "it is not in the arm", suggest(mount.pose_link, arm.urdf.links)


def _camera_problems(cell: Cell) -> _Problems:
    config, users = cell.config, dict[str, str]()
    for name, camera in config.cameras.items():
        key = f"cameras.{name}"
        refuse_unknown(cell.path, f"{key}.arm", filter(None, [camera.arm]), config.arms, "arms")
        if 1.5 / camera.rate_hz > config.timeouts.camera_s:
            cause = "frames this far apart would trip timeouts.camera_s"
            yield f"{key}.rate_hz", cause, "Raise one of the two."
        device = camera.serial or camera.device
        if not camera.driver:
            if device or camera.exposure_s or camera.white_balance_k:
                yield f"{key}.driver", "missing, and other keys are for it", "Add it."
        elif config.simulation or camera.compressed:
            yield f"{key}.driver", "the camera is simulated or compressed", "Remove it."
        elif camera.driver == "usb" and (camera.serial or not camera.device):
            yield f"{key}.device", "missing", "Name its path in /dev/v4l/by-id or by-path."
        elif not device:
            yield f"{key}.serial", "missing", "Add it, so that cameras cannot swap roles."
        elif users.setdefault(device, key) != key:
            yield key, f"{device} is also {users[device]}", "Give each its own camera."


def _simulation_problems(cell: Cell) -> _Problems:
    if not (simulation := cell.config.simulation):
        return
    require_each(
        cell.path, "simulation.cameras", simulation.cameras, cell.config.cameras, "cameras"
    )
    if cell.task and len(cell.arms) != 1:
        yield "arms", "a moving task is for one arm", "List one."
    unused = {"episode", "towel_size_m", "placement_m", "placement_deg", "decoy_images"}
    for key in sorted(unused & simulation.model_fields_set) if cell.task else ():
        yield f"simulation.{key}", "it has no effect on a moving task", "Remove it."
    if simulation.episode == "whole" and not cell.catalogue:
        yield "simulation.catalogue", "missing, and a whole episode needs one", "Add `laundry`."
    if problem := cell.cannot_arrange("", ""):
        yield problem[0].replace("instance", "task.object_instance"), *problem[1:]
    task = cell.config.task
    if (category := cell.category_of(task.object_instance)) not in (None, task.object_category):
        yield "task.object_category", f"{task.object_instance} is a {category}", "Make them agree."
    for name, view in simulation.cameras.items():
        if np.linalg.norm(np.cross(np.subtract(view.look_at, view.xyz), view.up)) < 1e-6:
            remedy = "Give a direction across it, as [1, 0, 0]."
            yield f"simulation.cameras.{name}.up", "it lies along the view", remedy
    for arm in cell.arms:
        if arm.mount.output not in ("trajectory", *STREAMED_OUTPUTS):
            cause = "an output of your own might reach hardware from a simulation"
            yield f"arms.{arm.name}.output", cause, "Use a built-in one."


def _teleop_problems(cell: Cell) -> _Problems:
    config, teleop = cell.config, cell.config.teleop
    if teleop.input == "oracle" and not (config.simulation and len(cell.arms) == 2):
        yield "teleop.input", "the oracle needs a simulated cell with two arms", "Choose another."
    if (section := SECTIONS.get(teleop.input)) and not getattr(teleop, section):
        yield f"teleop.{section}", f"missing, and the input is {teleop.input}", "Add it."
    if teleop.key in RESERVED_KEYS or not teleop.key.isascii():
        yield "teleop.key", f"{teleop.key!r} has another use, or is not ASCII", "Use t or b."
    for section in SECTIONS.values():
        refuse_unknown(
            cell.path, f"teleop.{section}", getattr(teleop, section), config.arms, "arms"
        )
    ours = {t.lstrip("/") for t in cell.all_state_topics}
    for arm in cell.arms:
        if not (leader := teleop.leaders.get(arm.name)):
            continue
        key, names = f"teleop.leaders.{arm.name}", leader.joints or arm.urdf_names
        if len(set(names)) != len(names) or len(names) != len(arm.urdf_names):
            remedy = f"Give its name for each of {', '.join(arm.urdf_names)}."
            yield f"{key}.joints", "they do not match the arm's, one for one", remedy
        for field in ("invert", "offsets"):
            refuse_unknown(
                cell.path, f"{key}.{field}", getattr(leader, field), names[:-1], "joints"
            )
        if leader.gripper and leader.gripper[0] == leader.gripper[1]:
            yield f"{key}.gripper", "its ends are equal", "Give [closed, open]."
        if leader.topic.lstrip("/") in ours and set(names) & set(arm.driver_names):
            yield f"{key}.topic", "the arm would follow itself", "Name the leader's own topic."
