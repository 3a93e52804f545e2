"""Where a seed puts the garment."""

import numpy as np

from foldex_ros.config.cell import Simulation
from foldex_ros.geometry import Array, decode_rotation
from foldex_ros.sim.items import Arrangement


def placement(config: Simulation, seed: int) -> tuple[Array, Array]:
    """Return the rotation and the position of its centre, on the table."""
    x, y, turn = np.random.default_rng(seed).uniform(-1, 1, 3)
    angle = np.radians(turn * config.placement_deg)
    cosine, sine = np.cos(angle), np.sin(angle)
    rotation = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
    return rotation, np.array([x, y, 0]) * config.placement_m


def over_basket(arranged: Arrangement, seed: int) -> Array:
    """Return vertices in loose pleats, turned any way, which fall into the basket as a heap."""
    basket, random = arranged.scene.basket, np.random.default_rng(seed)
    assert basket
    spin = decode_rotation(np.array([0, 0, random.uniform(0, 2 * np.pi)]), "rotation_vector")
    along, height, _ = (arranged.item.vertices @ spin.T).T
    # A curve that bends to and fro, by its own length, so that nothing is stretched.
    lengths = np.linspace(along.min(), along.max(), 200)
    heading = 1.4 * np.sin(lengths * 2 * np.pi / random.uniform(0.2, 0.3) + random.uniform(0, 7))
    curve = np.cumsum([np.sin(heading), np.cos(heading)], axis=1) * np.diff(lengths)[0]
    pleated = np.column_stack([*(np.interp(along, lengths, axis) for axis in curve), height])
    lean = [0, random.uniform(-0.15, 0.15), 0]
    for turn in (lean, [0, 0, np.pi * random.integers(2) + random.uniform(-0.3, 0.3)]):
        pleated = pleated @ decode_rotation(np.array(turn), "rotation_vector").T
    low, high = pleated.min(axis=0), pleated.max(axis=0)
    return pleated + np.array([*(basket.xy - (low + high)[:2] / 2), 0.02 - low[2]])
