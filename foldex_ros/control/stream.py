"""Plays the adapter's trajectories as positions, for a driver that interpolates nothing."""

import numpy as np

from foldex_ros.config.mounted import Arm, Cell
from foldex_ros.control.controller import TrajectoryController
from foldex_ros.control.limits import Limits
from foldex_ros.errors import Fault
from foldex_ros.geometry import Array
from foldex_ros.messages import Grant, Now, Owner, Trajectory

_SLACK = 0.005  # For the two clocks, and for rounding [rad or m].


class Stream:
    """After a gap or a jump it sends nothing, until a person has cleared the fault."""

    def __init__(self, cell: Cell, arm: Arm) -> None:
        self._arm, self._gap_s = arm, cell.config.timeouts.stream_s
        self._velocity = Limits.of(cell).velocity[arm.chain_columns]
        self._player = TrajectoryController(arm.joint_names, np.array(arm.home))
        self._end_ns = 0
        self._last: Array | None = None  # While playing.
        self._stepped_s = 0.0
        self._latched = False
        self.epoch = 0

    @property
    def playing(self) -> bool:
        return self._last is not None

    def on_grant(self, grant: Grant) -> bool:
        """Return whether motion begins afresh. Only homing and parking follow a cleared fault."""
        afresh = grant.epoch > self.epoch and grant.owner in (Owner.HOMING, Owner.PARKING)
        self.epoch = max(self.epoch, grant.epoch)
        self._latched &= not afresh
        return afresh

    def on_trajectory(self, trajectory: Trajectory, now: Now) -> None:
        """Raises Fault."""
        if self._latched or self._player.receive(trajectory, now.ros_ns):
            return
        self._end_ns = trajectory.stamp_ns + trajectory.offsets_ns[-1]
        # With nothing playing, a trajectory starts at rest unless its beginning was missed.
        moving = np.abs(trajectory.velocities[:1, :-1]).max(initial=0) > 0.05
        if (self._last is None and moving) or not 0 < trajectory.stamp_ns <= now.ros_ns:
            raise self._latch("it would have joined a motion part of the way through")
        if not np.isfinite(trajectory.positions.sum() + trajectory.velocities.sum()):
            raise self._latch("it was sent a number that is not finite")

    def step(self, now: Now) -> Array | None:
        """Return the positions to send, if any. Raises Fault."""
        last, elapsed_s = self._last, now.monotonic_s - self._stepped_s
        self._stepped_s = now.monotonic_s
        if last is not None and elapsed_s > self._gap_s:
            raise self._latch(f"it was held up for {elapsed_s:.2f} s")
        if last is None and now.ros_ns > self._end_ns:
            return None
        held = np.array(self._arm.home) if last is None else last
        positions = self._player.update(now.ros_ns, held, np.zeros(len(held)))
        allowed = self._velocity * elapsed_s + _SLACK
        if last is not None and (np.abs(positions - last)[:-1] > allowed).any():
            raise self._latch("its next position would have been a jump")
        self._last = positions
        if now.ros_ns > self._end_ns:  # For good, even if the clock is set back.
            self._last, self._end_ns = None, 0
        return positions

    def _latch(self, why: str) -> Fault:
        self._latched, self._last, self._end_ns = True, None, 0
        return Fault("stream_gap", f"{self._arm.name}'s streamer stopped: {why}")
