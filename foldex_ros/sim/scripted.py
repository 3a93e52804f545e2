"""What the oracles share: how their tools lean, and how they stray from their scripts."""

import numpy as np

from foldex_ros.config.manifest import Schedule
from foldex_ros.config.mounted import Cell
from foldex_ros.geometry import (
    Array,
    decode_rotation,
    encode_rotation,
    transform,
    transforms_to_poses,
)
from foldex_ros.graph import topics
from foldex_ros.graph.bus import Bus
from foldex_ros.kinematics.mounted import MountedCell
from foldex_ros.policy.base import Answer, Policy
from foldex_ros.sim.script import progress

LEAD_S = 0.2  # A change of plan begins this far ahead, where the adapter can still make it.
JOIN_S = 1.2  # To turn the tools from however they were left.
_LEAN_FROM_M = 0.48
_DRIFT = np.array([0.009, 0.009, 0.005, 0.05])  # x, y, z [m] and timing [s], for each arm.


class Scripted(Policy):
    def __init__(self, bus: Bus, cell: Cell, schedule: Schedule, noise: float) -> None:
        """With `noise`, it drifts from its script, and answers with the clean script too."""
        self.schedule, self._cell, self._noise = schedule, cell, noise
        robot = MountedCell(cell)
        self._home = robot.tool_transforms(np.array(cell.home))[:, :3, 3]
        # Each tool leans away from a point in the direction of its arm's first joint, and no
        # farther off than this, so that the script is much the same for every kind of arm.
        bases = np.array(
            [(c.transform_base_to_cell @ c.chain.links[0])[:2, 3] for c in robot.chains]
        )
        distances = np.linalg.norm(bases, axis=1, keepdims=True)
        self._bases = bases * _LEAN_FROM_M / distances.clip(_LEAN_FROM_M)
        self._epoch = self._seed = 0
        bus.subscribe(topics.STATE, lambda state: setattr(self, "_seed", state.seed))

    def plan(self, times_s: Array) -> Array:
        """Return the (times, arms, 8) actions."""
        raise NotImplementedError

    def _leeway(self, times_s: Array) -> Array:
        """Return how many times as far as usual it may stray sideways."""
        return np.ones_like(times_s)

    def _answer(self, now_s: float) -> Answer:
        times_s = now_s + np.arange(self.schedule.horizon) / self.schedule.rate_hz
        clean = self.plan(times_s)
        return Answer(self._drifted(times_s), 0.0, clean) if self._noise else Answer(clean, 0.0)

    def _set_off(self, tools: Array, at_s: float = 0.0) -> None:
        self._set_off_s = at_s
        self._turns = encode_rotation(
            tools[:, :3, :3] @ self._rotations(tools[:, :3, 3]).swapaxes(1, 2), "rotation_vector"
        )

    def _actions(self, times_s: Array, postures: Array) -> Array:
        """A posture may end in a fifth value: a twist of the tool, anticlockwise from above."""
        turns = self._turns * (1 - progress(times_s - self._set_off_s, 0, JOIN_S))
        rotations = self._rotations(postures[..., :3])
        if (twists := postures[..., 4:]).any():
            rotations = rotations @ decode_rotation(twists * [0, 0, -1], "rotation_vector")
        rotations = decode_rotation(turns, "rotation_vector") @ rotations
        poses = transforms_to_poses(transform(postures[..., :3], rotations))
        return np.concatenate([poses, postures[..., 3:4].clip(0, 1)], axis=-1)

    def _rotations(self, positions: Array) -> Array:
        """The higher and farther a tool is, the more it leans, to spare the wrist."""
        outward, height = positions[..., :2] - self._bases, positions[..., 2:]
        distance = np.linalg.norm(outward, axis=-1, keepdims=True)
        needed = 3.1 * height + 2.6 * (distance - 0.43).clip(0) * (1 - 2 * height)
        tilt, up = (0.2**4 + needed**4) ** 0.25, np.array([0.0, 0.0, 1.0])
        outward = np.concatenate([outward / distance, 0 * height], axis=-1)
        pointing, sideways = np.sin(tilt) * outward - np.cos(tilt) * up, np.cross(up, outward)
        return np.stack([np.cross(sideways, pointing), sideways, pointing], axis=-1)

    def _drifted(self, times_s: Array) -> Array:
        random, shape = np.random.default_rng([self._seed, 1]), (2, len(self._bases), len(_DRIFT))
        amplitudes = random.normal(size=shape) * _DRIFT * random.uniform(0, 1.2) * self._noise
        frequencies, phases = random.uniform(0.5, 3, shape), random.uniform(0, 7, shape)
        t = times_s[:, None, None, None]
        drift = (amplitudes * np.sin(frequencies * t + phases) * np.tanh(2 * t) ** 2).sum(axis=1)
        drift[..., :2] *= self._leeway(times_s)[:, None, None]
        arms = [self.plan(times_s + drift[:, i, 3])[:, i] for i in range(len(self._bases))]
        actions = np.stack(arms, axis=1)
        actions[..., :3] += drift[..., :3]
        actions[..., 2] = actions[..., 2].clip(0.002)
        return actions
