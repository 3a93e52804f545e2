"""Turns a transfer into smooth motion in time: reach, grasp, carry, let go and rise.

A posture is (arms, 4): each tool's position in the cell's frame, and its gripper's opening.
"""

from dataclasses import dataclass

import numpy as np

from foldex_ros.geometry import Array

UP, OPENING = np.array([0.0, 0, 1, 0]), np.array([0.0, 0, 0, 1])
HOVER_M = 0.06
_HALT_S = 0.15


@dataclass(frozen=True)
class Leg:
    to: Array
    """(arms, 3)."""
    arc_share: float = 0.0
    """Its height, as a share of its length."""
    pace: float = 1.0
    """Stretches its time."""


@dataclass(frozen=True)
class Transfer:
    picks: Array
    """(arms, 3). For an arm that takes nothing: where it waits."""
    takes: tuple[int | None, ...]
    """The vertex that each arm is to hold."""
    legs: tuple[Leg, ...] = ()
    """With none, the arms only go to their places."""
    rest_s: float = 0.0
    """How much longer than a folded flap the item takes to come to rest."""

    @property
    def working(self) -> Array:
        return np.array([take is not None for take in self.takes])


def progress(times_s: Array, start_s: float, end_s: float) -> Array:
    s = ((times_s - start_s) / (end_s - start_s)).clip(0, 1)
    return (s - np.sin(2 * np.pi * s) / (2 * np.pi) + s * s * (3 - 2 * s))[:, None, None] / 2


def _seconds(start: Array, end: Array, least_s: float, per_m: float) -> float:
    return least_s + per_m * float(np.linalg.norm(end - start, axis=1).max())


class Script:
    """Its moves overlap, with each other and with the script before, so the arms never stand."""

    def __init__(
        self, transfer: Transfer, start_s: float, before: "Script | Array", holding: bool = False
    ) -> None:
        """`before` may be a posture at rest. `holding` says that the grasp is already made."""
        self.transfer, self._start_s, self._holding = transfer, start_s, holding
        self._halt_s = np.inf
        self._before = before if isinstance(before, Script) else None
        self._from = before.final if isinstance(before, Script) else before
        if self._before and self._before._start_s < start_s - 1.5:
            self._before._before = None  # That one is over by now.
        self._reached_s = start_s + _seconds(self._from[:, :3], transfer.picks, 1.0, 2.5)
        self.closing_s = -np.inf if holding else self._reached_s + 0.2
        """Until then, `transfer` may be replaced by one that follows the item."""

    @property
    def _legs_s(self) -> list[tuple[float, float]]:
        working, times = self.transfer.working, []
        at = self._from[:, :3] if self._holding else self.transfer.picks
        start_s = self._start_s if self._holding else self.closing_s + 0.4
        for leg in self.transfer.legs:
            end_s = start_s + leg.pace * _seconds(at[working], leg.to[working], 1.0, 6.0)
            times.append((start_s, end_s))
            at, start_s = leg.to, end_s - 0.4
        return times

    @property
    def opening_s(self) -> float:
        return self._legs_s[-1][1] - 0.15 if self.transfer.legs else self._reached_s

    @property
    def over_s(self) -> float:
        """When the item shows the result."""
        return self.opening_s + 0.55 + self.transfer.rest_s

    @property
    def final(self) -> Array:
        return self._own(np.array([min(self._halt_s + _HALT_S, self.over_s + 2)]))[0]

    def halt(self, at_s: float) -> None:
        """Ease to a stop, from then on."""
        self._halt_s = at_s

    def __call__(self, times_s: Array) -> Array:
        """Return (times, arms, 4)."""
        late_s = (times_s - self._halt_s).clip(0)
        postures = self._own(times_s - late_s - _HALT_S * np.expm1(-late_s / _HALT_S))
        return postures + self._before(times_s) - self._from if self._before else postures

    def _own(self, times_s: Array) -> Array:
        transfer, reached_s, start_s = self.transfer, self._reached_s, self._start_s
        working = transfer.working[:, None]
        pick = np.pad(transfer.picks, [(0, 0), (0, 1)], constant_values=1)
        if self._holding:
            pick = np.where(working, self._from, pick)
        hover = pick + HOVER_M * UP * working * (not self._holding)
        # A gripper that is shut, on the wrong thing or on nothing, opens before the arm leaves.
        postures = self._from + (hover - self._from) * (
            progress(times_s, start_s, reached_s) * (1 - OPENING)
            + progress(times_s, start_s, start_s + 0.5) * OPENING
        )
        if not transfer.legs:
            return postures
        work = np.zeros_like(postures)
        if not self._holding:
            work -= progress(times_s, reached_s - 0.8, reached_s + 0.4) * HOVER_M * UP
            work -= progress(times_s, self.closing_s, self.closing_s + 0.5) * OPENING
        at = pick[:, :3]
        for leg, span in zip(transfer.legs, self._legs_s, strict=True):
            angle, step = np.pi * progress(times_s, *span), leg.to - at
            arc_m = leg.arc_share * np.linalg.norm(step[:, :2], axis=1, keepdims=True)
            work[..., :3] += (1 - np.cos(angle)) / 2 * step + np.sin(angle) * arc_m * UP[:3]
            at = leg.to
        opening_s, shut = self.opening_s, (1 - pick[:, 3:]) if self._holding else 1
        work += progress(times_s, opening_s, opening_s + 0.5) * OPENING * shut
        work += progress(times_s, opening_s + 0.3, opening_s + 1.3) * HOVER_M * UP
        return postures + work * working
