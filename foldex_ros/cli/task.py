"""`foldex task`: list, draw, validate and demonstrate moving tasks."""

import argparse
import json
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from foldex_ros import parallel
from foldex_ros.cli.tables import print_table
from foldex_ros.config.cell_files import load_cell
from foldex_ros.config.mounted import Cell
from foldex_ros.config.reading import COMMAND_LINE
from foldex_ros.config.setup import Setup
from foldex_ros.config.task_files import locate_tasks
from foldex_ros.errors import ConfigError, FoldexError, require


def task(options: argparse.Namespace) -> None:
    paths = [path for each in options.tasks for path in locate_tasks(each, COMMAND_LINE, "task")]
    cells: dict[str, Cell] = {}
    for path in dict.fromkeys(paths):
        cell = load_cell(options.cell, task=str(path))
        if cells.setdefault(name := cell.config.task.name, cell) is not cell:
            raise ConfigError.at(path, "name", f"another task is {name} too", "Rename one.")
    if options.action != "list":
        require("mujoco", "sim", "moving tasks are simulated")
    actions = {"list": _list, "show": _show, "validate": _validate, "generate": _generate}
    actions[options.action](list(cells.values()), options)


def _list(cells: list[Cell], _options: argparse.Namespace) -> None:
    rows: list[list[object]] = [["Task", "Family", "Horizon", "Patterns", "Instruction"]]
    for each in (cell.task.config for cell in cells if cell.task):
        patterns = ", ".join(each.patterns)
        rows.append([each.name, each.family, each.horizon, patterns, each.instruction])
    print_table(rows)


def _show(cells: list[Cell], options: argparse.Namespace) -> None:
    from PIL import Image

    from foldex_ros.sim.moving.sheet import sheet

    try:
        Image.fromarray(sheet(cells)).save(options.out, quality=80)
    except (OSError, ValueError) as error:
        remedy = "Name a .jpg or .png in a folder that exists."
        raise ConfigError.at(COMMAND_LINE, "out", str(error), remedy) from None
    print(options.out)


def _validate(cells: list[Cell], options: argparse.Namespace) -> None:
    from foldex_ros.graph.preflight import check_cell
    from foldex_ros.sim.moving.gate import judge, rehearse, trials

    check_cell(cells[0])
    wanted = [
        (cell, cell.task, trials(cell.task, options.seed, options.trials))
        for cell in cells
        if cell.task
    ]
    jobs, found = ((Setup(cell, None), trial) for cell, _, own in wanted for trial in own), []
    with closing(parallel.mapped(rehearse, jobs, options.jobs, options.ray)) as episodes:
        for _, file, own in wanted:
            found.append(judge(file, list(islice(episodes, len(own)))))
            print(_worded(found[-1]), file=sys.stderr if options.json else sys.stdout, flush=True)
    if options.json:
        print(json.dumps({"tasks": found}, indent=2))
    if refused := [each["task"] for each in found if not each["passed"]]:
        raise FoldexError(f"the gate refuses {', '.join(refused)}")


def _worded(found: dict[str, Any]) -> str:
    timed = f", taking {found['mean_time_s']:.1f} s" if found["mean_time_s"] else ""
    usual, shifted = (
        ", ".join(f"{rate:.0%} at {speed}" for speed, rate in found[key].items())
        for key in ("by_speed", "by_held_out_speed")
    )
    heading = f"{found['task']}: {'passes' if found['passed'] else 'FAILS'}. The oracle succeeds"
    lines = [f"{heading} in {found['success_rate']:.0%} of {found['trials']} trials{timed}"]
    lines.append(f"By speed: {usual}. Held out: {shifted}")
    lines += ["{trials} failed at {skill}: {why}".format(**each) for each in found["failures"]]
    return "\n  ".join(lines + found["problems"])


def _generate(cells: list[Cell], options: argparse.Namespace) -> None:
    from foldex_ros.graph.preflight import check_setup
    from foldex_ros.nodes.demonstrations import Harvest, collect

    def tell(each: Harvest) -> None:
        if not each.missing or (len(each.kept) + each.failed) % 10 == 0:
            counts = f"{len(each.kept)} of {each.wanted}, and {each.failed} failed"
            print(f"{each.setup.cell.config.task.name}: {counts}", file=sys.stderr)

    began_s, out, setup = (
        time.monotonic(),
        options.out.absolute(),
        Setup(cells[0], None, noise=options.noise),
    )
    check_setup(setup, out, 0.0)
    wanted = options.episodes, options.seed, options.max_latency_ms / 1000
    harvests = [Harvest(replace(setup, cell=cell), *wanted) for cell in cells]
    collect(harvests, out, options.jobs, options.ray, tell)
    pace = sum(each.new_s for each in harvests) / (time.monotonic() - began_s)
    rows = {
        each.setup.cell.config.task.name: {"episodes": len(each.kept), "failed": each.failed}
        for each in harvests
    }
    if options.json:
        print(json.dumps({"tasks": rows, "times_real_time": pace}, indent=2))
    else:
        made = f", made at {pace:.1f} times real time" * bool(pace)
        print(f"{sum(len(each.kept) for each in harvests)} demonstration(s) are in {out}{made}")
    if short := [name for name, row in rows.items() if row["episodes"] < options.episodes]:
        remedy = "Run `foldex task validate`, or lower --noise."
        raise FoldexError(f"the oracle fails too often at {', '.join(short)}. {remedy}")
