"""Chooses the oracle's next skill from how the item lies, so it recovers from any state."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from foldex_ros.geometry import Array
from foldex_ros.sim.items import Arrangement
from foldex_ros.sim.referee import FOLDED, Referee, neatness
from foldex_ros.sim.script import Transfer
from foldex_ros.sim.shapes import Fit, Gauge, share_over
from foldex_ros.sim.skills import LEAST_APART_M, Skills, crowding

Skill = Callable[[Array], Transfer]
GOOD_ENOUGH_M, IN_PLACE_M = 0.028, 0.02
MOST_TURN_RAD, MOST_SHIFT_M = 0.85, 0.35
MOST_ACROSS_M = 0.14
TRIES = 2  # At one fold, before the garment is spread out afresh.


class Tactics:
    def __init__(self, arranged: Arrangement, sides: Array, home: Array) -> None:
        self._arranged, self._item = arranged, arranged.item
        self.skills, self._referee = Skills(arranged, sides, home), Referee(arranged)
        self._gauges = [Gauge(self._item, folds) for folds in range(len(self._item.folds) + 1)]
        self._tries: Counter[int] = Counter()
        self._spreads, self._used = 0, np.zeros((2, 2))

    def choose(self, vertices: Array) -> Skill:
        skills, last = self.skills, len(self._item.folds)
        if self._referee.judge(vertices)[0]:
            return skills.go_home
        if self._item.rigid:
            return skills.put_in_basket
        if share_over(self._arranged.scene.basket, vertices) > 0.1:
            return skills.retrieve
        done = self.folds_done(vertices)
        if done == last and self._arranged.whole:
            return skills.stack
        # Straight after spreading, only a flat garment is good enough.
        mendable = done in (None, last) and not self._spreads
        step = self.fold_under_way(vertices) if mendable else done
        if step not in (None, last) and self._tries[step] < TRIES + (step == done):
            self._tries[step], self._spreads = self._tries[step] + 1, 0
            return partial(skills.fold, step)
        self._tries.clear()
        return self._flattening(vertices)

    def _flattening(self, vertices: Array) -> Skill:
        """Spread it by whichever edge is more open. Failing that, shake it out by one corner."""
        edges = self.skills.edges
        buried = np.array([[crowding(vertices, take).min() for take in edge] for edge in edges])
        # Arms that face each other cannot cross, so each corner must lie toward its own.
        toward_own = vertices[edges, 1] * [-1, 1]
        within = toward_own > -MOST_ACROSS_M
        free = within.all(axis=1) & (toward_own.sum(axis=1) > LEAST_APART_M)
        costs = buried.sum(axis=1) + self._used.sum(axis=1) + 99 * ~free
        if free.any() and self._spreads < TRIES:
            self._used[edge := int(costs.argmin())] += 0.5
            self._spreads += 1
            return partial(self.skills.spread, edge)
        costs = buried + self._used + 99 * ~within - toward_own
        edge, corner = divmod(int(costs.argmin()), 2)
        self._used[edge, corner] += 0.5
        self._spreads = 0
        return partial(self.skills.pull_out, edge, corner)

    def graspable(self, vertices: Array) -> Array:
        """Return what a transfer's `takes` index: a garment's vertices, or a block's centre."""
        return vertices.mean(axis=0, keepdims=True) if self._item.rigid else vertices

    def folds_done(self, vertices: Array) -> int | None:
        """Return None unless it lies well, after some number of folds."""
        *before, final = (gauge(vertices) for gauge in self._gauges)
        if neatness(final) >= FOLDED:
            return len(before)
        for folds, lie in reversed(list(enumerate(before))):
            if lie.misalignment_m < GOOD_ENOUGH_M and self._ready_for(folds, vertices):
                return folds
        return None

    def spoilt(self, vertices: Array) -> bool:
        """Whether it lies as no good fold leaves it. Out of a basket, heaps are usual."""
        if self._item.rigid or self._arranged.whole:
            return False
        return self.folds_done(vertices) is None

    def fold_under_way(self, vertices: Array) -> int | None:
        """Return the fold that can be made, if its flap is taken from wherever it is."""
        steps = range(len(self._item.folds))
        return next((step for step in reversed(steps) if self._ready_for(step, vertices)), None)

    def _ready_for(self, step: int, vertices: Array) -> bool:
        """Whether the part that stays put lies as it should, within the arms' reach."""
        stays = ~self._item.folds[step].moved
        ideal, actual = self._item.shape(step)[stays], vertices[stays]
        fit = Fit.of(ideal, actual)
        return bool(
            np.linalg.norm(fit(ideal) - actual[:, :2], axis=1).max() < IN_PLACE_M
            and abs(fit.angle_rad) < MOST_TURN_RAD
            and np.linalg.norm(fit.shift) < MOST_SHIFT_M
        )
