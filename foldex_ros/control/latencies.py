"""A cell's configured latencies, and what they mean for the plan."""

from dataclasses import dataclass

import numpy as np

from foldex_ros.config.mounted import Cell
from foldex_ros.control.ticks import COMMIT_TICKS, TICK_S
from foldex_ros.geometry import Array


@dataclass(frozen=True)
class Latencies:
    common_s: float
    """The quicker arm's. All commands run this far ahead of the published timeline."""
    leads_s: Array
    """What each joint has beyond that. Its waypoints are brought forward by as much."""
    lookback_s: float
    """How far back the commands of a usable observation's moment can lie."""

    @classmethod
    def of(cls, cell: Cell) -> "Latencies":
        joints_s = []
        for arm in cell.arms:
            arm_s, gripper_s = arm.mount.latency_s, arm.mount.gripper_latency_s
            joints_s += [arm_s] * len(arm.chain) + [arm_s if gripper_s is None else gripper_s]
        config, common_s = cell.config, min(arm.mount.latency_s for arm in cell.arms)
        camera_s = max(camera.latency_s for camera in config.cameras.values())
        lookback_s = config.timeouts.camera_s + camera_s + max(joints_s) + 0.1
        return cls(common_s, np.array(joints_s) - common_s, lookback_s)

    @property
    def reaction_s(self) -> float:
        return COMMIT_TICKS * TICK_S + self.common_s
