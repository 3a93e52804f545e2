"""The physics of a moving task.

A thing follows its pattern exactly until it is grasped or has fallen. Held, it stays upright and
goes with the tool. After that it is a rigid body like any other, which a moving tray carries along.
"""

import math

import mujoco
import numpy as np

from foldex_ros.config import shifts
from foldex_ros.config.mounted import Cell
from foldex_ros.config.task import WALL_M
from foldex_ros.geometry import Array
from foldex_ros.messages import DRIVERS, Cloth, Grant, Owner, ResetScene, Things, Verdict
from foldex_ros.sim.meshes import Meshes
from foldex_ros.sim.moving import models
from foldex_ros.sim.moving.layout import layout, turned
from foldex_ros.sim.moving.patterns import GRAVITY
from foldex_ros.sim.moving.referee import Referee, Sight
from foldex_ros.sim.rig import GRASP_RADIUS_M, STEP_HZ, Rig, table

SQUARE_RAD = math.radians(25)  # A long thing is grasped only if the fingers are this square to it.
_BLOCK = 2 * STEP_HZ  # Patterns are worked out for so many steps at a time.
_STEPS_PER_LOOK = 4
_LANDMARKS = 9
# A driven thing collides only with free ones, since nothing could push it.
_DRIVEN, _FREE = (2, 0), (1, 3)


def _states(poses: Array) -> tuple[Array, Array]:
    """Turn poses at successive steps into one row less of free joints' positions and velocities."""
    half, rates = poses[:-1, ..., 3:] / 2, np.diff(poses, axis=0) * STEP_HZ
    positions = np.concatenate(
        [poses[:-1, ..., :3], np.cos(half), 0 * half, 0 * half, np.sin(half)], -1
    )
    return positions, np.concatenate([rates[..., :3], 0 * half, 0 * half, rates[..., 3:]], -1)


class MovingWorld(Rig):
    def __init__(self, cell: Cell, seed: int = 0) -> None:
        super().__init__(cell)
        self.reset(ResetScene(seed))

    def reset(self, request: ResetScene) -> None:
        cell, seed, self._request = self._cell, request.seed, request
        assert cell.task
        self._instance = request.object_instance or shifts.object_instance(
            cell, seed, "", request.shift
        )
        self.bodies = layout(cell, seed, self._instance, request.shift)
        self._things = things = list(self.bodies.values())
        moving = [each for each in things if each.thing.carrier not in (None, *models.TRACKS)]
        self._movers, spec = [each.carrier() for each in moving], table()
        for each in things:
            models.add_thing(spec, each)
        for each in moving:
            models.add_mover(spec, each)
        models.add_tracks(spec, things)
        self._add_arms(spec, shifts.scene(cell, seed, request.scene, request.shift))
        self._compile(spec)

        count, model, data = len(things), self.model, self.data
        self._positions = data.qpos[: 7 * count].reshape(count, 7)
        self._velocities = data.qvel[: 6 * count].reshape(count, 6)
        self._halves = np.array([[0, 0, each.size_m[2] / 2, 0] for each in things])
        own = (model.geom_bodyid > 0) & (model.geom_bodyid <= count)
        self._meshes = Meshes(model, np.flatnonzero(own))
        self._riding = np.ones(count, bool)
        self._fallers = [index for index, each in enumerate(things) if math.isfinite(each.end_s)]
        self._held: int | None = None
        self._grip = np.zeros(4)
        self._steps, self._running = 0, False
        self._referee = Referee(cell, self.bodies)
        for index in range(count):
            self._drive(index, True)
        self._work_out()
        self._ride()
        mujoco.mj_forward(model, data)

    def on_grant(self, grant: Grant) -> None:
        """Nothing moves until the trial's clock starts."""
        self._running |= grant.owner in (Owner.POLICY, *DRIVERS)

    @property
    def poses(self) -> Array:
        w, x, y, z = self._positions[:, 3:].T
        yaws = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        return np.column_stack([self._positions[:, :3], yaws]) - self._halves

    @property
    def vertices(self) -> Array:
        """The things' centres."""
        return self._positions[:, :3].copy()

    def cloth(self, stamp_ns: int) -> Cloth:
        corners = self._meshes.placed(self.data).reshape(-1, 3)
        triangles = np.arange(len(corners), dtype=np.uint16).reshape(-1, 3)
        names = self._instance, self._request.scene or self._cell.config.scene
        return Cloth(
            stamp_ns, corners, triangles, np.resize(self.vertices, (_LANDMARKS, 3)), *names
        )

    def things(self, stamp_ns: int) -> Things:
        sight, request = self._sight(), self._request
        return Things(
            stamp_ns=stamp_ns,
            seed=request.seed,
            instance=self._instance,
            shift=request.shift,
            elapsed_s=sight.elapsed_s,
            poses=self.poses.ravel(),
            riding=sight.riding,
            held=sight.held,
            done=self._referee.done,
        )

    def verdict(self, stamp_ns: int) -> Verdict:
        return self._referee.verdict(stamp_ns)

    def step(self, command: Array) -> None:
        super().step(command)
        if not self._running:
            return
        self._steps += 1
        if self._steps % _BLOCK == 0:
            self._work_out()
        self._ride()
        for index in self._fallers:
            if self._riding[index]:
                self._land(index)
        if self._held is not None:
            self._carry(self._held)
        mujoco.mj_kinematics(self.model, self.data)
        if self._steps % _STEPS_PER_LOOK == 0:
            self._referee.look(self._sight())

    def _sight(self) -> Sight:
        return Sight(
            self._steps / STEP_HZ,
            dict(zip(self.bodies, self.poses, strict=True)),
            tuple(name for name, on in zip(self.bodies, self._riding, strict=True) if on),
            "" if self._held is None else self._things[self._held].name,
            self.data.xpos[self.tools[0]],
            self._closed[0],
        )

    def _work_out(self) -> None:
        times_s = (self._steps + np.arange(_BLOCK + 1)) / STEP_HZ
        poses = np.stack([each.poses(times_s) for each in self._things + self._movers], axis=1)
        poses[:, : len(self._things)] += self._halves
        for column, mover in enumerate(self._movers, len(self._things)):
            poses[:, column, 3] *= mover.thing.carrier != "hand"  # Its owner stays opposite.
        self._block = _states(poses)

    def _ride(self) -> None:
        positions, velocities = (each[self._steps % _BLOCK] for each in self._block)
        count, riding = len(self._things), self._riding[:, None]
        np.copyto(self._positions, positions[:count], where=riding)
        np.copyto(self._velocities, velocities[:count] * self._running, where=riding)
        self.data.mocap_pos, self.data.mocap_quat = positions[count:, :3], positions[count:, 3:]

    def _land(self, index: int) -> None:
        """End its fall at the table, or on the floor of a hollow thing that it is about to meet."""
        landed = self._things[index].end_s * STEP_HZ <= self._steps
        if (drop_m := -self._velocities[index, 2] / STEP_HZ) > 0:
            poses = self.poses
            for thing, pose, offset in zip(self._things, poses, poses[index] - poses, strict=True):
                above_m = offset[2] - WALL_M
                if thing.hollow and thing.covers(offset, pose[3]) and abs(above_m) <= drop_m:
                    self._positions[index, 2] -= above_m
                    landed = True
        if landed:
            self._riding[index], self._velocities[index] = False, 0
            self._drive(index, False)

    def _drive(self, index: int, driven: bool) -> None:
        model, body = self.model, index + 1
        geoms, masks = model.geom_bodyid == body, _DRIVEN if driven else _FREE
        model.geom_contype[geoms], model.geom_conaffinity[geoms] = masks
        model.body_contype[body], model.body_conaffinity[body] = masks
        self.data.qfrc_applied[6 * index + 2] = driven * GRAVITY * model.body_mass[body]

    def _tool(self) -> Array:
        """Return its position, and the direction across its fingers."""
        axes = self.data.xmat[self.tools[0]]
        return np.array([*self.data.xpos[self.tools[0]], math.atan2(-axes[1], axes[4])])

    def _grasp(self, arm: int, closed: bool) -> None:
        if self._held is not None:
            self._drive(self._held, False)
        self._held, tool = None, self._tool()
        offsets = self.poses + self._halves - tool
        distances = np.linalg.norm(offsets[:, :3], axis=1)
        for index in np.argsort(distances) if closed else ():
            thing, offset = self._things[index], offsets[index]
            square = not thing.long or abs(math.sin(offset[3])) < math.sin(SQUARE_RAD)
            if distances[index] < GRASP_RADIUS_M and thing.graspable and square:
                self._held, self._riding[index] = index, False
                self._grip = np.array([*turned(offset[:2], -tool[3]), *offset[2:]])
                self._last = tool + offset
                self._drive(index, True)
                return

    def _carry(self, index: int) -> None:
        pose, grip = self._tool(), self._grip
        pose += [*turned(grip[:2], pose[3]), *grip[2:]]
        pose[2] = max(pose[2], self._halves[index, 2])
        step, self._last = pose - self._last, pose
        step[3] = math.remainder(step[3], math.tau)
        positions, velocities = _states(np.array([pose, pose + step]))
        self._positions[index], self._velocities[index] = positions[0], velocities[0]
