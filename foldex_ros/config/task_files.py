"""Reads a task file, and refuses what its schema cannot."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foldex_ros.config.catalogue import Catalogue
from foldex_ros.config.reading import bundled, locate, matching, read, suggest
from foldex_ros.config.task import (
    HOLLOW,
    NEEDS,
    SIZES_M,
    VERBS,
    WALL_M,
    WIDEST_GRASP_M,
    Motion,
    MovingTask,
    Skill,
    Thing,
)
from foldex_ros.errors import ConfigError

FOLDER = "config/tasks"
_Problems = Iterator[tuple[str, str, str]]
"""Key, cause and remedy."""


@dataclass(frozen=True)
class TaskFile:
    path: Path
    config: MovingTask
    objects: tuple[str, ...]
    """With the patterns expanded."""


def locate_tasks(reference: str, source: Path | str, key: str) -> list[Path]:
    """It may be a pattern of bundled names."""
    known = bundled(FOLDER, ".yaml")
    names = matching([reference], known) or [reference]
    return [locate(name, FOLDER, ".yaml", source, key) for name in names]


def load_task(path: Path, catalogue: Catalogue) -> TaskFile:
    task = read(path, MovingTask)
    objects = tuple(matching(task.objects, catalogue.seen))
    for problem in _problems(task, catalogue, objects):
        raise ConfigError.at(path, *problem)
    return TaskFile(path, task, objects)


def _problems(task: MovingTask, catalogue: Catalogue, objects: tuple[str, ...]) -> _Problems:
    if task.family not in catalogue.scenes:
        cause = f"{task.family!r} is not a scene of the catalogue"
        yield "family", cause, suggest(task.family, catalogue.scenes)
    for pattern in task.objects:
        if not matching([pattern], catalogue.seen):
            why = "held out" if matching([pattern], catalogue.instances) else "not in the catalogue"
            yield "objects", f"{pattern!r} is {why}", suggest(pattern, catalogue.seen)
    for name in objects:
        if not catalogue.instances[name].height_m:
            yield "objects", f"{name} is a garment", "Name rigid objects."
    for speed in task.held_out_speeds:
        if speed in task.speeds:
            yield "held_out_speeds", f"{speed:g} is also in speeds", "Remove it from one."
    if all(thing.shape for thing in task.things.values()):
        yield "things", "none is the trial's object", "Leave `shape` out of one."
    if not any(thing.motion for thing in task.things.values()):
        yield "things", "none of them moves", "Give one a `motion`."
    for name, thing in task.things.items():
        for key, cause, remedy in _thing_problems(thing):
            yield f"things.{name}.{key}", cause, remedy
    for field in set(re.findall(r"\{[^{}]*\}", task.instruction)) - {"{category}"}:
        yield "instruction", f"nothing fills in {field}", "Write {category}, or plain words."
    if (following_s := sum(each.seconds or 0 for each in task.skills)) >= task.time_limit_s:
        yield "time_limit_s", f"following alone takes {following_s:g} s", "Raise it."
    held, widest_m = None, max(min(catalogue.instances[name].size_m) for name in objects)
    for index, skill in enumerate(task.skills):
        for cause, remedy in _skill_problems(task, skill, held, widest_m):
            yield f"skills.{index}", cause, remedy
        held = {"pick": skill.thing, "place": None, "catch": None}.get(skill.verb, held)


def _thing_problems(thing: Thing) -> _Problems:
    for key in ("size_m", "colour"):
        if getattr(thing, key) and not thing.shape:
            yield key, "the trial's object has its own", "Remove it, or add a `shape`."
    if not (motion := thing.motion):
        if thing.behind_s or thing.carrier not in (None, "hand", "cart"):
            yield "motion", "missing, and other keys are for it", "Add it."
        return
    needs = NEEDS[motion.pattern]
    takes = f"{motion.pattern} takes {', '.join(needs)} and heading_deg."
    for key in sorted(Motion.model_fields.keys() - {"pattern", "heading_deg"}):
        if (getattr(motion, key) is None) == (key in needs):
            yield f"motion.{key}", "missing" if key in needs else "it has no effect here", takes
    if motion.rate_deg_s == 0:
        yield "motion.rate_deg_s", "it would stand still", "Give another rate, or no motion."
    if motion.pattern == "free_fall" and thing.height_m < 0.05:
        yield "height_m", "it has no room to fall", "Make it 0.05 or more."
    if thing.carrier == "turntable" and not motion.rate_deg_s:
        yield "carrier", "a turntable only turns", "Use spin or orbit."


def _skill_problems(
    task: MovingTask, skill: Skill, held: str | None, object_m: float
) -> Iterator[tuple[str, str]]:
    def width_m(name: str) -> float:
        thing = task.things[name]
        return min((thing.size_m or SIZES_M[thing.shape])[:2]) if thing.shape else object_m

    if sum(bool(getattr(skill, verb)) for verb in VERBS) != 1:
        yield "it must be one skill", f"Give each of {', '.join(VERBS)} a line of its own."
    verb, name = skill.verb, skill.thing
    if name not in task.things:
        yield f"{name!r} is not in things", suggest(name, task.things)
    thing = task.things[name]
    if bool(skill.seconds) != (verb == "follow"):
        yield "seconds goes with follow", "Write {follow: NAME, seconds: 2}."
    if verb in ("pick", "press") and held:
        yield f"the gripper still holds {held}", "Place that first."
    if verb in ("place", "catch") and not held:
        yield "the gripper holds nothing", "Pick something first."
    if name == held:
        yield f"{name} is in the gripper", "Name another thing."
    if verb == "press" and thing.shape in HOLLOW:
        yield f"{name} has no top to press", "Press a solid thing."
    inner, outer = (name, held) if verb == "catch" else (held, name)
    if (
        inner
        and outer
        and verb != "follow"
        and task.things[outer].shape in HOLLOW
        and width_m(inner) > width_m(outer) - 2 * WALL_M
    ):
        yield (
            f"{inner} does not fit in {outer}",
            f"Make it over {width_m(inner) + 2 * WALL_M:.3f} m wide.",
        )
    if verb == "pick" and width_m(name) > WIDEST_GRASP_M:
        yield f"{name} is too wide to grasp", f"Give it a side of {WIDEST_GRASP_M} m or less."
    if verb == "catch" and not (thing.motion and thing.motion.pattern == "free_fall"):
        yield f"{name} never falls", "Give it the pattern free_fall."
    if verb == "catch" and held and task.things[held].shape not in HOLLOW:
        yield f"{held} can hold nothing", "Pick a cup."
