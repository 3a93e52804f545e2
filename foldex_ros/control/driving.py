"""The adapter's side of a takeover.

A person's chunks pass the same IK and guards as a policy's. They differ in three ways: each starts
as soon as it can, a bound only holds the arms, and an arm that is not being driven stands still.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from foldex_ros.config.mounted import Cell
from foldex_ros.control.guards import check_chunk
from foldex_ros.control.motion import Motion
from foldex_ros.control.path import KNOT_S
from foldex_ros.control.targets import Targets
from foldex_ros.control.ticks import TICK_S
from foldex_ros.errors import Fault
from foldex_ros.geometry import Array
from foldex_ros.messages import SECOND_NS, ActionChunk, Now

SILENT_S = 0.15
_RUN_OUT_S = 4 * KNOT_S  # An arm that is let go, while another drives on, settles this far along.


class Driving:
    def __init__(self, cell: Cell, targets: Targets, motion: Motion, arms: Collection[str]) -> None:
        self._cell, self._targets, self._motion, self._granted = cell, targets, motion, set(arms)
        self._held = motion.final_position
        """NaN for an arm that is being driven."""
        self._asked_ns, self._hindered = 0, False

    def step(self, chunk: ActionChunk | None, tick: int, now: Now) -> list[str]:
        """Return what has newly begun to hinder the person. Raises Fault for a malformed chunk."""
        if chunk and self._asked_ns < chunk.captured_ns and _fresh(chunk.captured_ns, now):
            check_chunk(chunk, self._cell)
            self._asked_ns = chunk.captured_ns
            notes = self._take(chunk, self._granted.difference(chunk.held_arms), tick)
            hindered, self._hindered = self._hindered, bool(notes)
            return [] if hindered else notes[:1]
        if not _fresh(self._asked_ns, now):
            self._pause(tick)
        return []

    def _take(self, chunk: ActionChunk, driven: set[str], tick: int) -> list[str]:
        motion = self._motion
        if not driven:
            self._pause(tick)
            return []
        due_s = motion.timeline.state(motion.commit_tick(tick) * TICK_S)[0]
        ahead = motion.path.at(np.array([due_s + _RUN_OUT_S]))[0]
        self._held = np.where(np.isnan(self._held), ahead, self._held)
        for arm in self._cell.arms:
            if arm.name in driven:
                self._held[arm.columns] = np.nan
        try:
            waypoints, notes = self._targets.from_chunk(chunk, due_s, due_s, motion.path, cut=False)
            positions: Array = np.where(np.isnan(self._held), waypoints.positions, self._held)
            return notes + motion.extend(replace(waypoints, positions=positions), tick, quick=True)
        except Fault as fault:
            self._pause(tick)
            return [str(fault)]

    def _pause(self, tick: int) -> None:
        self._motion.stop(tick)
        self._held = self._motion.final_position


def _fresh(stamp_ns: int, now: Now) -> bool:
    return abs(now.ros_ns - stamp_ns) <= SILENT_S * SECOND_NS
