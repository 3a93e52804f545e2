"""Draws final states, good and bad, with the referee's verdicts, so that an eye can check them."""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from foldex_ros import parallel
from foldex_ros.config.setup import load_setup
from foldex_ros.geometry import Pixels
from foldex_ros.messages import Trial
from foldex_ros.sim.cameras import Camera, Scenery
from foldex_ros.sim.virtual_cell import VirtualCell
from foldex_ros.sim.world import World

CATEGORIES = ("shirt", "skirt", "pants", "towel")
NOISES = (0, 1, 1.5, 2, 2.5, 3)


def final_state(job: tuple[str, int]) -> tuple[int, Pixels]:
    """The oracle strays more for each seed, and is stopped before it can mend anything."""
    (category, seed), setup = job, load_setup("sim_shirt", "oracle")
    slow = {n: c.model_copy(update={"rate_hz": 10}) for n, c in setup.cell.config.cameras.items()}
    slowed = replace(setup.cell, config=setup.cell.config.model_copy(update={"cameras": slow}))
    cell = VirtualCell(replace(setup, cell=slowed, noise=NOISES[seed]))
    cell.await_start()
    cell.supervisor.start(Trial(seed, object_instance=f"{category}_0{seed + 1}"), cell.bus.now())
    world = cell.simulator.world
    assert isinstance(world, World)
    for holding in (True, False, True, False):
        cell.bus.run(8, lambda: world.holding == holding)  # noqa: B023
    cell.bus.run(0.6)
    cell.supervisor.cancel(cell.bus.now())
    episode = cell.finish()
    cell.perform(Trial(0, home=True))
    picture = Camera(slowed, "workspace").render(Scenery(world), world.vertices)
    picture = np.ascontiguousarray(picture[55:425, 165:465])
    cv2.putText(picture, f"neatness {episode.neatness}", (10, 358), 0, 0.7, (0, 0, 0), 2)
    return episode.neatness, picture


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/referee.jpg"))
    jobs = [(category, seed) for category in CATEGORIES for seed in range(len(NOISES))]
    states = list(parallel.mapped(final_state, jobs, None, None))
    rows = [
        np.hstack([each for _, each in sorted(states[i : i + len(NOISES)], key=lambda s: -s[0])])
        for i in range(0, len(states), len(NOISES))
    ]
    sheet = cv2.resize(
        np.vstack(rows)[..., ::-1], None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA
    )
    cv2.imwrite(str(parser.parse_args().out), sheet, [cv2.IMWRITE_JPEG_QUALITY, 80])
