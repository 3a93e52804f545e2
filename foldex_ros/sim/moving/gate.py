"""MotionForge's gate, which a task must pass before it is worth demonstrating."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from foldex_ros.config.setup import Setup
from foldex_ros.config.task_files import TaskFile
from foldex_ros.messages import NO_SHIFT, Episode, Trial
from foldex_ros.sim.virtual_cell import VirtualCell

OBJECTS, LEAST_SPEEDS, LEAST_SUCCESS = range(4, 9), 3, 0.5
LONG_WITH_SKILLS_S, LONG_S = 8, 20


def rehearse(job: tuple[Setup, Trial]) -> Episode:
    """Run one trial, with no bag. The oracle looks at no image, so they are tiny."""
    (setup, trial), config = job, job[0].cell.config
    tiny = {n: c.model_copy(update={"width": 4, "height": 4}) for n, c in config.cameras.items()}
    cell = replace(setup.cell, config=config.model_copy(update={"cameras": tiny}))
    virtual = VirtualCell(replace(setup, cell=cell))
    virtual.await_start()
    return virtual.perform(trial)


def trials(task: TaskFile, first_seed: int, count: int) -> list[Trial]:
    """A few more are at the held-out speeds, where a task must not become impossible."""
    shifted = range(max(count // 8, 2 * len(task.config.shifted_speeds)))
    usual = [Trial(first_seed + k) for k in range(count)]
    return usual + [Trial(first_seed + k, shift="speed") for k in shifted]


def horizon(mean_time_s: float, skills: int) -> str:
    return "long" if mean_time_s > (LONG_WITH_SKILLS_S if skills > 1 else LONG_S) else "short"


def judge(task: TaskFile, episodes: Sequence[Episode]) -> dict[str, Any]:
    """Return a JSON-ready value. It passes if it has no `problems`."""
    shifted = [each for each in episodes if each.shift != NO_SHIFT]
    episodes = [each for each in episodes if each.shift == NO_SHIFT]
    times_s = [each.duration_s for each in episodes if each.status == "success"]
    failed = Counter((each.stage, _why(each)) for each in episodes if each.status != "success")
    found = {
        "task": task.config.name,
        "trials": len(episodes),
        "success_rate": len(times_s) / len(episodes),
        "mean_time_s": fmean(times_s) if times_s else None,
        "horizon": task.config.horizon,
        "by_object": _rates(episodes, "object_instance"),
        "by_speed": _rates(episodes, "object_speed"),
        "by_held_out_speed": _rates(shifted, "object_speed"),
        "failures": [
            {"skill": skill, "why": why, "trials": count}
            for (skill, why), count in failed.most_common()
        ],
    }
    problems = list(_problems(task, found))
    return found | {"problems": problems, "passed": not problems}


def _why(episode: Episode) -> str:
    if episode.termination == "completed":
        return episode.detail.rpartition(", and ")[2]
    return "time ran out" if episode.termination == "time_limit" else episode.termination


def _rates(episodes: Sequence[Episode], field: str) -> dict[str, float]:
    return {
        str(value): fmean(e.status == "success" for e in episodes if getattr(e, field) == value)
        for value in sorted({getattr(each, field) for each in episodes})
    }


def _problems(task: TaskFile, found: dict[str, Any]) -> Iterator[str]:
    config, rate, mean_time_s = task.config, found["success_rate"], found["mean_time_s"]
    if rate <= LEAST_SUCCESS:
        yield (
            f"skills: the oracle succeeds in {rate:.0%}, and needs over {LEAST_SUCCESS:.0%}. "
            f"It fails most at {found['failures'][0]['skill'] or 'the start'}. Watch it, with "
            f"`foldex run sim_conveyor --task {task.path} --policy oracle --virtual --video`."
        )
    if len(task.objects) not in OBJECTS:
        yield f"objects: it lists {len(task.objects)}. List {OBJECTS[0]} to {OBJECTS[-1]}."
    if (speeds := len(set(config.speeds))) < LEAST_SPEEDS:
        yield f"speeds: it lists {speeds}. List {LEAST_SPEEDS} or more."
    if rate <= LEAST_SUCCESS:
        return
    for key, rates, least, listed in (
        ("objects", found["by_object"], OBJECTS[0], len(task.objects)),
        ("speeds", found["by_speed"], LEAST_SPEEDS, speeds),
    ):
        if (proven := sum(map(bool, rates.values()))) < least <= listed:
            remedy = "Raise --trials." if len(rates) < listed else "Replace the others."
            yield f"{key}: the oracle succeeded with {proven}, and needs {least}. {remedy}"
    for speed in (speed for speed, share in found["by_held_out_speed"].items() if not share):
        yield f"held_out_speeds: it never succeeds at {speed}. Name others, or allow more time."
    if mean_time_s and (real := horizon(mean_time_s, len(config.skills))) != config.horizon:
        yield f"horizon: the oracle takes {mean_time_s:.1f} s. Write {real}."
