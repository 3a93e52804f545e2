"""A contact sheet: each task as it starts, with the paths that its things will take."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from foldex_ros.config.mounted import Cell
from foldex_ros.config.views import View
from foldex_ros.geometry import Pixels
from foldex_ros.sim.cameras import Camera, Scenery
from foldex_ros.sim.moving.world import MovingWorld

COLUMNS, WIDTH, HEIGHT, CAPTION = 5, 320, 230, 42
_DOT_S, _SHARPNESS = 0.25, 3


def sheet(cells: Sequence[Cell]) -> Pixels:
    tiles, columns = (
        [_tile(cell, seed) for seed, cell in enumerate(cells)],
        min(len(cells), COLUMNS),
    )
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])


def _tile(cell: Cell, seed: int) -> Pixels:
    """Dots are a fixed time apart, so their spacing shows the speed."""
    assert cell.task
    name, task, size = (
        cell.overview_camera,
        cell.task.config,
        _SHARPNESS * np.array([WIDTH, HEIGHT]),
    )
    camera = cell.config.cameras[name].model_copy(update={"width": size[0], "height": size[1]})
    cell = replace(cell, config=cell.config.model_copy(update={"cameras": {name: camera}}))
    world, view = MovingWorld(cell, seed), View(cell, name)
    picture = Camera(cell, name).render(Scenery(world), world.vertices)
    tools = world.data.xpos[world.tools], world.data.xmat[world.tools].reshape(-1, 3, 3)
    for body in (body for body in world.bodies.values() if body.course):
        path = body.poses(np.arange(_DOT_S, min(task.time_limit_s, 9), _DOT_S))[:, :3]
        for x, y in (view.shares(view.seen(path, *tools)).clip(-1, 2) * size).astype(int).tolist():
            cv2.circle(picture, (x, y), 6, (255, 255, 255), -1)
            cv2.circle(picture, (x, y), 4, body.colour, -1)
    small = cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    tile = np.pad(np.asarray(small, np.uint8), [(0, CAPTION), (2, 2), (0, 0)], constant_values=255)
    title = task.name + " (long)" * (task.horizon == "long")
    for row, (text, scale) in enumerate([(title, 0.5), (", ".join(task.patterns), 0.4)]):
        cv2.putText(tile, text, (4, HEIGHT + 16 + 16 * row), 0, scale, (0, 0, 0), 1, cv2.LINE_AA)
    return tile
