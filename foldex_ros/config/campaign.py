"""The campaign file: which policies meet which garments, and under what protocol."""

import math
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from foldex_ros.config import shifts
from foldex_ros.config.cell import CellConfig, Simulation
from foldex_ros.config.cell_files import load_cell
from foldex_ros.config.mounted import Cell
from foldex_ros.config.reading import (
    COMMAND_LINE,
    Count,
    Name,
    Number,
    Positive,
    Schema,
    Text,
    Version,
    locate,
    read,
)
from foldex_ros.config.setup import ORACLE, Protocol, Setup, paired
from foldex_ros.config.sweeps import Condition, Milliseconds, Sweep, entrant, usual
from foldex_ros.config.task import MovingTask
from foldex_ros.config.task_files import locate_tasks
from foldex_ros.errors import ConfigError

MAX_TRIALS, MAX_CONDITIONS, MOVING_TRIALS = 100_000, 200, 50
_Share = Annotated[Number, Field(ge=0, le=1)]


class Scoring(Schema):
    """The paper's text fixes none of these, so each is our inference."""

    t_max_s: Positive = Field(240, description="FoldScore's T_max.")
    quality_over: Literal["successes", "all"] = Field(
        "successes", description="The trials whose neatness Q averages."
    )
    quality: tuple[_Share, _Share, _Share, _Share, _Share, _Share] = Field(
        (0, 0.2, 0.4, 0.6, 0.8, 1), description="The quality of each neatness, from 0 to 5."
    )


class Entrant(Schema):
    manifest: Text = Field(description="A path, a bundled name or `oracle`. It may stand alone.")
    track: Text = Field("none", description="What it was trained on, to group results by.")


class Task(Schema):
    instances: tuple[Text, ...] = Field(min_length=1, description="The garments, used in turn.")
    instruction: Text | None = Field(None, description="By default, the cell's.")
    object_category: Text | None = Field(None, description="By default, the task's name.")
    cell: Text | None = Field(None, description="In place of the campaign's.")


class Scene(Schema):
    note: str = Field("", description="Tells the operator how to set it up.")
    cell: Text | None = Field(None, description="In place of the campaign's, as for other arms.")


def _entrants(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: {"manifest": it} if isinstance(it, str) else it for name, it in value.items()}


class CampaignConfig(Schema):
    version: Version = Field(description="The format's version: 1.")
    name: Name = Field(description="Its results go to `runs/NAME`, unless --out is given.")
    cell: Text = Field(description="A cell file, or a bundled name.")
    policies: Annotated[dict[Text, Entrant], BeforeValidator(_entrants)] = Field(
        min_length=1, max_length=32, description="By the name that reports show."
    )
    tasks: dict[Name, Task] = Field(
        {}, description="The categories, by name. A list of moving ones goes in `moving_tasks`."
    )
    moving_tasks: tuple[Text, ...] = Field(
        (), description="In place of `tasks`: task files, or bundled names or patterns."
    )
    scenes: dict[Text, Scene] = Field({}, description="By name. By default, the cell's one.")
    trials: Count = Field(
        30,
        description=f"For each policy and task, over all scenes. {MOVING_TRIALS} for moving tasks.",
    )
    seed: int = Field(0, ge=0, le=2**60, description="The first initialisation's.")
    time_limit_s: Positive | None = Field(None, description="By default, the cell's.")
    latency_ms: Milliseconds = Field(0, description="Added to every policy's replies.")
    jitter_ms: Milliseconds = Field(0, description="It varies by up to ± this.")
    measure_latency: bool = Field(
        False, description="On the virtual clock, add each policy's own time, as measured at first."
    )
    protocol: Protocol = Field("R1", description="What [the world does](latency.md) meanwhile.")
    shift: shifts.Shift = Field("none", description="In simulation, [what is held out](shifts.md).")
    sweeps: tuple[Sweep, ...] = Field(
        (),
        max_length=16,
        description="Each repeats every trial for each combination of its values.",
    )
    evaluators: tuple[Text, ...] = Field(
        (),
        description="Two or more, who rate neatness. In simulation, none leaves it to the referee.",
    )
    rig_faults: tuple[Name, ...] = Field(
        (), description="More reasons for which `foldex correct` may void a trial."
    )
    scoring: Scoring = Field(Scoring(), description="What the score depends on.")


@dataclass(frozen=True)
class Campaign:
    path: Path
    config: CampaignConfig
    """Its moving tasks are among its `tasks`."""
    task_files: dict[str, Path] = field(default_factory=dict)

    @property
    def conditions(self) -> list[Condition]:
        config = self.config
        base = usual(config.sweeps, vars(config))
        every = [each for sweep in config.sweeps for each in sweep.conditions(base)] or [base]
        return list({entrant("", each): each for each in every}.values())

    def cell_of(self, task: str, scene: str) -> str:
        """Return the reference, as the file has it, and then any moving task's name."""
        config = self.config
        cell = config.scenes.get(scene, Scene()).cell or config.tasks[task].cell or config.cell
        return f"{cell}: {task}" if self.task_files else cell

    @property
    def cells(self) -> list[str]:
        pairs = (
            (task, scene) for scene in self.config.scenes or [""] for task in self.config.tasks
        )
        return list(dict.fromkeys(self.cell_of(*pair) for pair in pairs))

    def load_cell(self, reference: str, with_calibration: bool = True) -> Cell:
        reference, _, name = reference.rpartition(": ") if self.task_files else (reference, "", "")
        path = locate(reference, "config/cells", ".yaml", self.path, "cell")
        if name and not (read(path, CellConfig).simulation or Simulation(cameras={})).task:
            cause = f"{path} has no simulation.task for them to replace"
            raise ConfigError.at(
                self.path, "moving_tasks", cause, "Use a cell such as sim_conveyor."
            )
        cell = load_cell(str(path), with_calibration, task=name and str(self.task_files[name]))
        if cell.task and not name:
            raise ConfigError.at(self.path, "tasks", f"things move in {path}", "Use moving_tasks.")
        limit_s = self.config.time_limit_s
        task = cell.config.task.model_copy(update={"time_limit_s": limit_s} if limit_s else {})
        return replace(cell, config=cell.config.model_copy(update={"task": task}))

    def setup(self, reference: str, condition: Condition | None = None) -> Setup:
        """Return that cell with every policy. Raises ConfigError."""
        cell, condition = self.load_cell(reference), condition or {}
        if cell.config.teleop.input == ORACLE:
            cause = "the oracle would take over, and so fail, the campaign's trials"
            raise ConfigError.at(cell.path, "teleop.input", cause, "Choose another.")
        schedule = condition.get("execution"), None, condition.get("execution_horizon")
        protocol = condition.get("protocol", self.config.protocol)
        lineup = [
            replace(paired(cell, each.manifest, self.path, *schedule), protocol=protocol)
            for each in self.config.policies.values()
        ]
        for scene, task in product(self.config.scenes or [""], self.config.tasks):
            if self.cell_of(task, scene) == reference:
                self._check_names(cell, task, scene)
                self._check_instruction(lineup, task)
        return replace(lineup[0], lineup=tuple(lineup), campaign=self.path)

    def _check_names(self, cell: Cell, task: str, scene: str) -> None:
        config = self.config.tasks[task]
        for instance in config.instances:
            if problem := cell.cannot_arrange(instance, scene):
                key = "scenes" if problem[0] == "scene" else f"tasks.{task}.instances"
                raise ConfigError.at(self.path, key, *problem[1:])
            category = cell.category_of(instance)
            if category not in (None, config.object_category or task):
                cause, key = f"{instance} is a {category}", f"tasks.{task}.object_category"
                raise ConfigError.at(self.path, key, cause, "Make them agree.")
            wanted = {f"sweeps.{i}.shift": each.shift for i, each in enumerate(self.config.sweeps)}
            for key, some in (wanted | {"shift": (self.config.shift,)}).items():
                for unfit in filter(None, (shifts.refusal(cell, instance, each) for each in some)):
                    raise ConfigError.at(self.path, key, *unfit)

    def _check_instruction(self, lineup: list[Setup], task: str) -> None:
        config, cell = self.config.tasks[task], lineup[0].cell
        key = "moving_tasks" if cell.task else f"tasks.{task}.instruction"
        for each, name in product(lineup, cell.task.objects if cell.task else [""]):
            category = cell.category_of(name) or config.object_category or task
            if unknown := each.unknown_instruction(
                cell.config.task.told(config.instruction, category)
            ):
                raise ConfigError.at(self.path, key, *unknown)


def _with_moving_tasks(path: Path, config: CampaignConfig) -> Campaign:
    if config.evaluators:
        raise ConfigError.at(path, "evaluators", "a moving task has no neatness", "Remove them.")
    files: dict[str, Path] = {}
    for file in (
        f for each in config.moving_tasks for f in locate_tasks(each, path, "moving_tasks")
    ):
        if files.setdefault(name := read(file, MovingTask).name, file) != file:
            raise ConfigError.at(file, "name", f"{files[name]} is {name} too", "Rename one.")
    tasks = dict.fromkeys(files, Task.model_construct(instances=("",)))  # The seed chooses.
    trials = config.trials if "trials" in config.model_fields_set else MOVING_TRIALS
    return Campaign(path, config.model_copy(update={"tasks": tasks, "trials": trials}), files)


def load_campaign(reference: str) -> Campaign:
    path = locate(reference, "config/campaigns", ".yaml", COMMAND_LINE, "campaign")
    config = read(path, CampaignConfig)
    if bool(config.tasks) == bool(config.moving_tasks):
        cause = "moving_tasks are given too" if config.tasks else "missing"
        raise ConfigError.at(path, "tasks", cause, "Give tasks or moving_tasks.")
    campaign = _with_moving_tasks(path, config) if config.moving_tasks else Campaign(path, config)
    config = campaign.config
    for index, sweep in enumerate(config.sweeps):
        if not sweep.values:
            remedy = f"Give some of {', '.join(Sweep.model_fields)}."
            raise ConfigError.at(path, f"sweeps.{index}", "it is empty", remedy)
    if sum(math.prod(map(len, each.values.values())) for each in config.sweeps) > MAX_CONDITIONS:
        cause = f"they have over {MAX_CONDITIONS} combinations"
        raise ConfigError.at(path, "sweeps", cause, "Vary fewer keys in each.")
    each_seed = len(config.policies) * len(campaign.conditions)
    if config.trials * len(config.tasks) * each_seed > MAX_TRIALS:
        raise ConfigError.at(path, "trials", f"there would be over {MAX_TRIALS}", "Split it.")
    if config.trials < len(config.scenes):
        raise ConfigError.at(
            path, "trials", "some scenes would have none", f"Raise it to {len(config.scenes)}."
        )
    if any(s.cell for s in config.scenes.values()) and any(t.cell for t in config.tasks.values()):
        raise ConfigError.at(path, "scenes", "tasks name cells too", "Name them in one place.")
    cells = map(campaign.load_cell, campaign.cells)
    if len(worlds := {bool(cell.config.simulation) for cell in cells}) > 1:
        raise ConfigError.at(path, "cell", "only some are simulated", "Make two campaigns.")
    people = {name.strip().casefold() for name in config.evaluators}
    if (people or worlds == {False}) and not 2 <= len(people) == len(config.evaluators):
        cause = "neatness needs two or more different people"
        raise ConfigError.at(path, "evaluators", cause, "List their names.")
    return campaign
