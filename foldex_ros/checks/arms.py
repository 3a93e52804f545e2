"""Controllers, other publishers of commands, and whether the URDF is this arm."""

import math
from collections.abc import Iterator

import numpy as np

from foldex_ros import geometry
from foldex_ros.checks.findings import Finding, Level, Survey
from foldex_ros.config.cell import STREAMED_OUTPUTS
from foldex_ros.config.mounted import Arm, Cell
from foldex_ros.control.outputs import driver_joints
from foldex_ros.kinematics import Chain

MAX_POSE_ERROR_M, MAX_POSE_ERROR_RAD = 0.005, math.radians(1)
_UNKNOWN_NODE = "_NODE_NAME_UNKNOWN_"


class ArmChecks:
    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._chains = {
            arm.name: Chain(arm.urdf, arm.config.base_link, arm.mount.pose_link)
            for arm in cell.arms
            if arm.mount.pose_link
        }

    def __call__(self, survey: Survey) -> Iterator[Finding]:
        for arm in self._cell.arms:
            yield _output(f"arm {arm.name}", arm.mount.command_topic, survey) or _controller(
                arm, survey
            )
            yield from slow_gripper(arm)
            if topic := arm.mount.gripper.topic:
                subject = f"gripper {arm.name}"
                yield _output(subject, topic, survey) or Finding(
                    Level.OK, subject, f"{topic} is served"
                )
            if arm.name in self._chains and survey.sensors:
                yield self._pose(arm, survey.sensors.joint_positions[arm.columns], survey)

    def _pose(self, arm: Arm, joints: geometry.Array, survey: Survey) -> Finding:
        subject, chain, theirs = (
            f"kinematics {arm.name}",
            self._chains[arm.name],
            survey.poses.get(arm.name),
        )
        if theirs is None or not np.isfinite([*theirs, *joints]).all() or not theirs[3:].any():
            return Finding(
                Level.FAIL, subject, f"no pose on {arm.mount.pose_topic}", "Check `pose_topic`."
            )
        ours = chain.tool_transform(joints[: len(chain.joint_names)])
        error = np.linalg.inv(ours) @ geometry.poses_to_transforms(theirs)
        distance_m = np.linalg.norm(error[:3, 3])
        angle = np.linalg.norm(geometry.encode_rotation(error[:3, :3], "rotation_vector"))
        gap = f"{1000 * distance_m:.1f} mm and {math.degrees(angle):.1f}°"
        text = f"the URDF and the driver differ by {gap}"
        if distance_m > MAX_POSE_ERROR_M or angle > MAX_POSE_ERROR_RAD:
            remedy = (
                "With the arm still, check `pose_link`, and use the URDF for this arm's firmware."
            )
            return Finding(Level.FAIL, subject, text, remedy)
        return Finding(Level.OK, subject, text)


def slow_gripper(arm: Arm) -> Iterator[Finding]:
    gripper = arm.config.gripper
    if arm.stroke_s > 1.5 * gripper.stroke_s:
        text = (
            f"the URDF's speed makes a stroke take {arm.stroke_s:.1f} s, and the arms do not wait"
        )
        remedy = f"Give {gripper.joint} its real `velocity` under `limits`, or raise `stroke_s`."
        yield Finding(Level.WARN, f"stroke {arm.name}", text, remedy)


def _output(subject: str, topic: str, survey: Survey) -> Finding | None:
    nodes = [each.node for each in survey.publishers.get(topic, [])]
    others = [node for node in nodes if not node.startswith("foldex_") and node != _UNKNOWN_NODE]
    if others or len(nodes) > 1:
        text = f"{', '.join(others or nodes)} can command {topic} too"
        return Finding(
            Level.FAIL,
            subject,
            text,
            "Stop whatever is not this stack. One that was killed is listed for 20 s more.",
            "competing_commands",
        )
    if not survey.listeners.get(topic, True):
        return Finding(
            Level.FAIL,
            subject,
            f"nothing listens on {topic}",
            "Start its driver, and check the name.",
        )
    if (controller := survey.controllers.get(topic)) and controller.state != "active":
        remedy = "Activate it with `ros2 control switch_controllers`."
        return Finding(
            Level.FAIL,
            subject,
            f"its controller is {controller.state}",
            remedy,
            "controller_inactive",
        )
    return None


def _controller(arm: Arm, survey: Survey) -> Finding:
    subject, topic, output = f"arm {arm.name}", arm.mount.command_topic, arm.mount.output
    controller, interface = survey.controllers.get(topic), arm.config.command_interface
    if not controller:
        if output not in ("trajectory", "forward") or survey.simulated:
            built_in = output in ("trajectory", *STREAMED_OUTPUTS)
            return Finding(
                Level.OK, subject, f"{topic} has a listener" if built_in else f"output {output}"
            )
        remedy = (
            "Source controller_manager_msgs, and run the manager in the controller's namespace."
        )
        level = Level.FAIL if interface == "effort" else Level.WARN
        return Finding(
            level, subject, "no controller manager says what state its controller is in", remedy
        )
    claimed = [name.rpartition("/") for name in controller.claimed]
    joints, wanted = list(dict.fromkeys(joint for joint, _, _ in claimed)), list(driver_joints(arm))
    # A forward controller goes by order, and a trajectory controller by name.
    if joints != wanted if output == "forward" else sorted(joints) != sorted(wanted):
        remedy = f"It must hold {', '.join(wanted)}. Check `prefix` and `gripper.output`."
        return Finding(Level.FAIL, subject, f"its controller holds {', '.join(joints)}", remedy)
    if interface == "effort" and {kind for _, _, kind in claimed} != {"effort"}:
        remedy = "Use the trajectory controller on the effort interface."
        return Finding(Level.FAIL, subject, f"{arm.config.name} must not be sent positions", remedy)
    return Finding(Level.OK, subject, f"{controller.type} is active")
