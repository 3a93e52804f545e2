"""What a trial is about: a garment's mesh and its ideal folds, or a rigid block."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foldex_ros.config import shifts
from foldex_ros.config.catalogue import GAP, TRIM, Catalogue, Garment, Instance, Move, Scene
from foldex_ros.config.mounted import Cell
from foldex_ros.geometry import Array

Indices = NDArray[np.intp]
_PLAIN_TOWEL = Garment(
    pattern=tuple(8 * kind for kind in "#=####=#"),
    thickness_m=0.006,
    stiffness=1,
    folds=((Move(take=(8, 0), row=4), Move(take=(8, 8), row=4)),),
)
_BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


@dataclass(frozen=True)
class Fold:
    takes: Indices
    """The vertex that each arm at work grasps."""
    moved: NDArray[np.bool_]
    result: Array
    """(vertices, 2): where each would lie if the cloth had no thickness."""


@dataclass(frozen=True)
class Item:
    vertices: Array
    """(vertices, 3), lying flat about the origin, its top toward -x."""
    triangles: Indices
    """Anticlockwise, seen from its face."""
    colours: Array
    landmarks: Indices
    """Nine vertices, row by row: those nearest its outline's corners, sides and centre."""
    folds: tuple[Fold, ...] = ()
    """A block has none."""
    thickness_m: float = 0.0
    stiffness: float = 0.0
    turned: Indices | None = None
    """For a square: the vertices after a quarter turn, since it may be folded either way."""

    @property
    def rigid(self) -> bool:
        return not self.folds

    @property
    def size_m(self) -> Array:
        return np.ptp(self.vertices, axis=0)

    def shape(self, folds: int) -> Array:
        """Return the ideal (vertices, 2) after that many folds."""
        return self.folds[folds - 1].result if folds else self.vertices[:, :2]


@dataclass(frozen=True)
class Arrangement:
    instance: str
    scene_name: str
    item: Item
    scene: Scene
    whole: bool
    """Whether a garment goes from the basket to the stack."""


def arrangement(
    cell: Cell, instance: str, scene: str, shift: str = "", seed: int = 0
) -> Arrangement:
    """A cell with no catalogue has one plain towel, whatever it is called."""
    config = cell.config.simulation
    assert config
    catalogue = cell.catalogue or Catalogue(
        version=1,
        garments={"towel": _PLAIN_TOWEL},
        instances={
            instance: Instance(
                category="towel", size_m=(config.towel_size_m,) * 2, colour=(40, 110, 190)
            )
        },
        scenes={scene: Scene()},
    )
    spec = catalogue.instances[instance]
    item = _block(spec) if spec.height_m else _cloth(catalogue.garments[spec.category], spec)
    whole = config.episode == "whole" and not item.rigid
    return Arrangement(instance, scene, item, shifts.scene(cell, seed, scene, shift), whole)


def _block(spec: Instance) -> Item:
    corners = np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))
    vertices = corners * [*spec.size_m, spec.height_m]
    triangles = np.array([part for a, b, c, d in _BOX_FACES for part in ((a, b, c), (a, c, d))])
    landmarks = np.array([1, 1, 3, 1, 1, 3, 5, 5, 7])
    return Item(vertices, triangles, np.tile(spec.colour, (len(triangles), 1)), landmarks)


def _cloth(garment: Garment, spec: Instance) -> Item:
    cells, points = garment.cells, garment.points
    down, across = np.meshgrid(*(np.linspace(0, 1, n) for n in points.shape), indexing="ij")
    widths = garment.taper + (1 - garment.taper) * down
    grid = np.stack([down - 0.5, (across - 0.5) * widths], axis=-1) * spec.size_m
    number = np.cumsum(points).reshape(points.shape) - 1
    rows, columns = np.nonzero(cells != GAP)
    a, b, c, d = (number[rows + i, columns + j] for i, j in ((0, 0), (1, 0), (1, 1), (0, 1)))
    triangles = np.concatenate([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    colours = np.where((cells[rows, columns] == TRIM)[:, None], spec.trim, spec.colour)

    folds, flat = list[Fold](), grid[points]
    for moves in garment.folds:
        before = folds[-1].result if folds else flat
        result, takes = before.copy(), np.array([number[move.take] for move in moves])
        for move, take in zip(moves, takes, strict=True):
            start, end = grid[move.row, [0, -1]] if move.row else grid[[0, -1], move.column]
            normal = (end - start)[::-1] * [1, -1] / np.linalg.norm(end - start)
            beyond = (before - start) @ normal
            same_side = beyond * np.sign(beyond[take]) > 1e-6
            result[same_side] = (before - 2 * beyond[:, None] * normal)[same_side]
        folds.append(Fold(takes, (result != before).any(axis=1), result))

    marks = grid[np.ix_(*([0, n // 2, -1] for n in points.shape))].reshape(-1, 1, 2)
    square = points.all() and len(set(points.shape)) == len(set(spec.size_m)) == garment.taper
    return Item(
        vertices=np.pad(flat, [(0, 0), (0, 1)]),
        triangles=triangles,
        colours=np.tile(colours, (2, 1)),
        landmarks=np.linalg.norm(flat - marks, axis=2).argmin(axis=1),
        folds=tuple(folds),
        thickness_m=garment.thickness_m,
        stiffness=garment.stiffness,
        turned=np.rot90(number).ravel() if square else None,
    )
