"""What a seed and a shift make of a simulated trial. Each factor is drawn apart from the rest."""

import math
import random
from collections.abc import Sequence
from typing import Literal, get_args

from foldex_ros.config.catalogue import HeldOut, Scene
from foldex_ros.config.mounted import Cell
from foldex_ros.config.reading import suggest
from foldex_ros.messages import NO_SHIFT

Shift = Literal["none", "object", "background", "lighting", "speed", "all"]


def _drawn[T](factor: str, seed: int, choices: Sequence[T]) -> T:
    return random.Random(f"{factor} {seed}").choice(choices)


def refusal(cell: Cell, instance: str, shift: str) -> tuple[str, str] | None:
    """Return the cause and remedy if it does not apply. `all` leaves out a speed that is absent."""
    if shift in ("", NO_SHIFT):
        return None
    if shift not in get_args(Shift):
        return f"{shift!r} is no shift", suggest(shift, get_args(Shift))
    if not cell.config.simulation:
        return "only a simulated cell can shift itself", "Name other instances and scenes."
    if shift == "speed" and not cell.task:
        return "nothing moves here", "Leave the speed shift out."
    if shift not in ("object", "all"):
        return None
    if not cell.catalogue:
        return f"{cell.path} has only its plain towel", "Use a cell with a catalogue."
    usual = cell.task.objects if cell.task else [cell.config.task.object_instance]
    for name in [instance] if instance else usual:
        if name not in cell.catalogue.seen:
            return f"{name} is held out already", "Name instances that were trained on."
        if not cell.catalogue.stand_ins(name):
            return (
                f"no {cell.category_of(name)} is held out",
                "Add one to the catalogue's held_out.",
            )
    return None


def object_instance(cell: Cell, seed: int, instance: str, shift: str) -> str:
    if not instance and cell.task:
        instance = cell.task.objects[seed % len(cell.task.objects)]
    instance = instance or cell.config.task.object_instance
    if cell.catalogue and shift in ("object", "all"):
        return _drawn("object", seed, cell.catalogue.stand_ins(instance))
    return instance


def label(cell: Cell, instance: str, shift: str) -> str:
    """Naming a held-out object for a moving task is the object shift, and is recorded so."""
    unseen = cell.task and cell.catalogue and instance not in cell.catalogue.seen
    return shift if shift not in ("", NO_SHIFT) else "object" if unseen else NO_SHIFT


def object_speed(cell: Cell, seed: int, shift: str) -> float:
    """Consecutive seeds meet every object at every speed."""
    if not (task := cell.task):
        return 0.0
    speeds = task.config.shifted_speeds if shift in ("speed", "all") else task.config.speeds
    return speeds[(seed + seed // math.lcm(len(speeds), len(task.objects))) % len(speeds)]


def scene(cell: Cell, seed: int, name: str, shift: str) -> Scene:
    held_out = cell.catalogue.held_out if cell.catalogue else HeldOut()
    found = cell.catalogue.scenes[name or cell.config.scene] if cell.catalogue else Scene()
    for factor, choices in (("background", held_out.backgrounds), ("lighting", held_out.lights)):
        if shift in (factor, "all"):
            found = found.model_copy(update=vars(_drawn(factor, seed, choices)))
    return found
