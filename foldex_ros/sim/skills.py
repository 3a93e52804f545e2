"""The oracle's skills. Each looks at the item's vertices, and gives one transfer."""

from collections.abc import Sequence

import numpy as np

from foldex_ros.geometry import Array
from foldex_ros.sim.items import Arrangement
from foldex_ros.sim.script import Leg, Transfer
from foldex_ros.sim.shapes import Fit

FOLD_ARC = 0.36  # At a half, the carry would drag the garment.
LOWEST_M, PLACE_M, HANG_M = 0.005, 0.015, 0.38
LEAST_APART_M = 0.1  # Any nearer, and two grippers would meet.
_ONE_GRASP_M = 0.026  # Layers whose edges lie this near are taken together.
_ASIDE = np.array([0.12, 0.28, 0.12])  # For the arm at +y: out of the other's way, and the view.
_ABOUT = np.array([[x, y, z] for x in (-1, 0, 1) for y in (-1, 0, 1) for z in (0, 1)])
_INWARD = np.mgrid[0:0.05:0.004, 0:0.06:0.004].reshape(2, -1).T
_OFFSETS = 0.017 * _ABOUT / np.linalg.norm(_ABOUT, axis=1, keepdims=True).clip(1)


class Skills:
    def __init__(self, arranged: Arrangement, sides: Array, home: Array) -> None:
        """`sides` is 1 for the arm that stands toward +y, and -1 for the other."""
        self._item, self._scene, self._home = arranged.item, arranged.scene, home
        self._sides, self._arms = sides, np.argsort(sides)
        self.edges = self._item.landmarks[[[0, 2], [6, 8]]]
        """The top's corners and the hem's: first that for the arm toward -y."""

    def go_home(self, _vertices: Array) -> Transfer:
        return Transfer(self._home, (None, None))

    def fold(self, step: int, vertices: Array) -> Transfer:
        """The targets come from the part that stays put, so it also mends a bad fold."""
        fold, before = self._item.folds[step], self._item.shape(step)
        fit = Fit.of(before[~fold.moved], vertices[~fold.moved])
        takes = fold.takes[np.argsort(before[fold.takes, 1])]
        layers = [np.linalg.norm(before - before[take], axis=1) < _ONE_GRASP_M for take in takes]
        picks = [vertices[under].mean(axis=0) for under in layers]
        height_m = PLACE_M + self._item.thickness_m * (0.5 + 2 * step)
        targets = np.array([fold.result[under].mean(axis=0) for under in layers])
        places = np.insert(fit(targets), 2, height_m, axis=1)
        arms = self._arms if len(takes) == 2 else self._arms[[int(before[takes[0], 1] > 0)]]
        return self._transfer(arms, takes, picks, [Leg(places, FOLD_ARC)], 0.2 * (len(arms) == 1))

    def retrieve(self, vertices: Array) -> Transfer:
        """Lift it by its highest point, and drop it on the table."""
        take = int(np.argmax(vertices[:, 2] - 0.1 * np.abs(vertices - vertices.mean(0))[:, 0]))
        x, y, _ = vertices[take]
        legs = [Leg(np.array([[x - 0.1, y / 2, HANG_M]]), pace=0.6)]
        legs += [Leg(np.array([[-0.15, 0, 0.08]]), pace=0.6)]
        return self._transfer(self._arms[[int(y > 0)]], [take], [vertices[take]], legs, 0.5)

    def pull_out(self, edge: int, corner: int, vertices: Array) -> Transfer:
        """Hang it from one corner, and lay it out toward that arm, the other corner trailing."""
        take, side = self.edges[edge, corner], 2 * corner - 1
        ends = np.array([[0, -side * 0.1, HANG_M], [0, side * 0.2, PLACE_M]])
        legs = [Leg(end[None], pace=0.65) for end in ends]
        return self._transfer(
            self._arms[[corner]], [take], [_clear_of_others(vertices, take)], legs
        )

    def spread(self, edge: int, vertices: Array) -> Transfer:
        """Hang it from both corners of an edge, and lay it down on its back."""
        takes, length_m = self.edges[edge], self._item.size_m[0]
        picks = np.array([_clear_of_others(vertices, take) for take in takes])
        ends = self._item.vertices[takes] + (picks - vertices[takes]) * [1, 1, 0]
        hanging = ends + np.array([(1 - 2 * edge) * (length_m + 0.03), 0, length_m + 0.06])
        legs = [Leg(hanging, pace=0.7), Leg(ends + np.array([0, 0, 0.02]), 0.1, 0.7)]
        return self._transfer(self._arms, takes, picks, legs)

    def stack(self, vertices: Array) -> Transfer:
        """Lift it onto the stack by its leading corners, wherever a grasp holds the most."""
        stack, ideal = self._scene.stack, self._item.folds[-1].result
        assert stack
        weights = np.ones(len(ideal))
        weights[self._item.folds[0].takes] = 5  # A flap hangs well from where it was carried.
        low, high, holds = ideal.min(axis=0), ideal.max(axis=0), []
        for corner, inward in ((low, _INWARD), ([low[0], high[1]], _INWARD * [1, -1])):
            gaps = np.linalg.norm((corner + inward)[:, None] - ideal, axis=2)
            worth = (gaps < 0.021) @ weights - 80 * np.linalg.norm(inward, axis=1)
            worth -= 99 * (2 * np.abs(inward[:, 1]) > max(high[1] - low[1] - LEAST_APART_M, 0))
            holds.append(corner + inward[worth.argmax()])
        takes = np.linalg.norm(np.array(holds)[:, None] - ideal, axis=2).argmin(axis=1)
        picks = np.insert(Fit.of(ideal, vertices)(np.array(holds)), 2, LOWEST_M, axis=1)
        places = np.insert(holds - (low + high) / 2 + stack.xy, 2, stack.size_m[2] + 0.01, axis=1)
        return self._transfer(self._arms, takes, picks, [Leg(places, 0.18)])

    def put_in_basket(self, vertices: Array) -> Transfer:
        basket, centre = self._scene.basket, vertices.mean(axis=0)
        assert basket
        place = np.array([[*basket.xy, self._item.size_m[2] / 2 + PLACE_M]])
        legs = [Leg(place + np.array([-0.03, 0, basket.size_m[2] + 0.04]), 0.2, 0.7), Leg(place)]
        return self._transfer(self._arms[[int(centre[1] > 0)]], [0], [centre], legs)

    def _transfer(
        self,
        arms: Array,
        takes: Sequence[int] | Array,
        picks: Sequence[Array] | Array,
        legs: list[Leg],
        rest_s: float = 0.0,
    ) -> Transfer:
        """The rows given are those of `arms`. Any other arm waits aside."""

        def for_all(rows: Sequence[Array] | Array) -> Array:
            full = np.where([False, True, False], self._sides[:, None], 1) * _ASIDE
            full[arms] = np.maximum(rows, [-np.inf, -np.inf, LOWEST_M])
            return full

        taken = dict(zip(arms.tolist(), map(int, takes), strict=True))
        whole_legs = tuple(Leg(for_all(leg.to), leg.arc_share, leg.pace) for leg in legs)
        return Transfer(for_all(picks), (taken.get(0), taken.get(1)), whole_legs, rest_s)


def crowding(vertices: Array, take: int) -> Array:
    """For each of some points near that vertex: about how many others a grasp there would catch."""
    points = vertices[take] + _OFFSETS
    points[:, 2] = points[:, 2].clip(LOWEST_M)
    gaps = np.linalg.norm(points[:, None] - np.delete(vertices, take, axis=0), axis=2)
    return np.exp(-((gaps / 0.028) ** 6)).sum(axis=1)


def _clear_of_others(vertices: Array, take: int) -> Array:
    costs = crowding(vertices, take) + 5 * np.linalg.norm(_OFFSETS, axis=1)
    return vertices[take] + _OFFSETS[costs.argmin()]
