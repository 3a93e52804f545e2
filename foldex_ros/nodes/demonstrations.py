"""Collects the oracle's successful trials of moving tasks, as ordinary bags."""

import json
import random
import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from foldex_ros import parallel
from foldex_ros.config.setup import Setup
from foldex_ros.episodes.catalog import read_entry
from foldex_ros.episodes.disk import replace_text, try_lock
from foldex_ros.errors import ConfigError, FoldexError
from foldex_ros.evaluation.plan import differences
from foldex_ros.messages import Episode, Trial
from foldex_ros.nodes.virtual_trials import run_trial

DRAFTS = ".drafts"  # Hidden, so that no export sees a trial before it has succeeded.


@dataclass
class Harvest:
    """One task's. It holds the first seeds that succeed, however the work is spread or resumed."""

    setup: Setup
    wanted: int
    next_seed: int
    max_latency_s: float = 0.0
    """Each seed draws a latency up to this, so that some demonstrations set off late."""
    kept: list[Episode] = field(default_factory=list)
    failed: int = 0
    new_s: float = 0.0

    @property
    def missing(self) -> int:
        return self.wanted - len(self.kept)

    @property
    def hopeless(self) -> bool:
        return self.failed > 2 * len(self.kept) + 10

    def claim(self, out: Path) -> None:
        """Raise ConfigError if the folder has this task's demonstrations, made in another way."""
        cell = self.setup.cell
        assert cell.task
        settings: dict[str, Any] = {
            "noise": self.setup.noise,
            "max-latency-ms": 1000 * self.max_latency_s,
        }
        settings |= {"seed": self.next_seed, "task": cell.task.config.model_dump(mode="json")}
        settings |= {"cell": cell.config.model_dump(mode="json", exclude={"task", "policy"})}
        path, name = out / f".{cell.task.config.name}.json", cell.task.config.name
        if path.exists() and any(out.glob(f"{name}_seed_*")):
            for key, old, new in differences(json.loads(path.read_bytes()), settings):
                cause = f"its bags of {name} were made with {old!r:.60}, and it is now {new!r:.60}"
                raise ConfigError.at(out, key, cause, "Put it back, or name another --out.")
        replace_text(path, json.dumps(settings))

    def trials(self, out: Path) -> list[Trial]:
        """Return as many as are missing, having taken up those that an earlier run left."""
        trials: list[Trial] = []
        while len(trials) < self.missing and not self.hopeless:
            seed, self.next_seed = self.next_seed, self.next_seed + 1
            if (out / (name := f"{self.setup.cell.config.task.name}_seed_{seed}")).exists():
                self.kept.append(read_entry(out / name).episode)
            else:
                trials.append(Trial(seed, name=name))
        return trials


def collect(
    harvests: Sequence[Harvest],
    out: Path,
    jobs: int | None,
    ray: str | None,
    tell: Callable[[Harvest], None],
) -> None:
    with (out / ".generating.lock").open("w") as lock:
        if not try_lock(lock):
            raise FoldexError(f"another `foldex task generate` is writing in {out}")
        for each in harvests:
            each.claim(out)
        shutil.rmtree(out / DRAFTS, ignore_errors=True)
        while batch := [(each, trial) for each in harvests for trial in each.trials(out)]:
            work = (
                (each.setup, each.max_latency_s, trial)
                for each, trial in batch
                if not each.hopeless
            )
            owners = {trial.name: each for each, trial in batch}
            with closing(parallel.mapped(partial(_attempt, out / DRAFTS), work, jobs, ray)) as ends:
                for episode in ends:
                    _sort(harvest := owners[Path(episode.bag).name], episode, out)
                    tell(harvest)
        shutil.rmtree(out / DRAFTS, ignore_errors=True)


def _attempt(drafts: Path, job: tuple[Setup, float, Trial]) -> Episode:
    setup, max_latency_s, trial = job
    latency_s = random.Random(f"latency {trial.seed}").uniform(0, max_latency_s)
    episode = run_trial(setup, (latency_s, 0.0), drafts, trial)
    if not episode.bag or episode.termination == "recorder_error":
        raise FoldexError(f"{trial.name}: {episode.termination}: {episode.detail}")
    return episode


def _sort(harvest: Harvest, episode: Episode, out: Path) -> None:
    if not (bag := Path(episode.bag)).exists():
        raise FoldexError(f"a worker's {bag} is not here. Put --out on a disk that all share.")
    if episode.status == "success" and not episode.lost_messages:
        bag.rename(out / bag.name)
        harvest.kept.append(episode)
        harvest.new_s += episode.duration_s
    else:
        shutil.rmtree(bag)
        harvest.failed += 1
