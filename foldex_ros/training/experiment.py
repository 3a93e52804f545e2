"""FolDeX's recovery experiment in simulation, from nothing to a report, by public commands.

Run it again to go on from the first step that did not finish.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from foldex_ros.episodes.disk import replace_text
from foldex_ros.errors import ConfigError, FoldexError
from foldex_ros.resources import share_dir
from foldex_ros.training.__main__ import STEPS, count, exit_after, require_extra

POLICIES = ("no_rtc", "rtc", "recoveries")
_RUN = "foldex run {} --virtual --instance '*_0[1-8]'"
_EXPORT = "foldex export bags --policy rtc.yaml --sim-labels --codec h264 --crf 18"
_TRAIN = "python -m foldex_ros.training {} --policy {name}.yaml --steps {steps}"


def steps(options: argparse.Namespace) -> dict[str, str]:
    """Return each step's folder, and the command that fills it."""
    budget, oracle = options.steps, "--policy oracle --trials"
    flat, whole, hurried = (
        _RUN.format(f"{n}.yaml") for n in ("sim_shirt", "sim_laundry", "hurried")
    )
    return {
        "bags/flat": f"{hurried} --noise 0.8 {oracle} {options.demonstrations} --seed 1000000",
        "bags/whole": f"{whole} {oracle} {options.whole} --seed 2000000",
        "demonstrations": f"{_EXPORT} --partition demonstrations",
        "no_rtc": _TRAIN.format("demonstrations", name="no_rtc", steps=budget),
        "rtc": _TRAIN.format("demonstrations", name="rtc", steps=budget),
        "bags/rollouts": f"{flat} --policy rtc/rtc.yaml --teleop oracle --latency-ms 200"
        f" --trials {options.rollouts} --seed 3000000",
        "takeovers": f"{_EXPORT} --recoveries --where status=assisted",
        "recoveries": _TRAIN.format("demonstrations takeovers", name="recoveries", steps=budget),
        "results": "foldex eval campaign.yaml --virtual",
    }


def _bundled(name: str) -> Any:
    return yaml.safe_load((share_dir() / "config" / f"{name}.yaml").read_bytes())


def files(options: argparse.Namespace) -> dict[str, Any]:
    """The cells are the bundled ones with small, slow cameras: `garments` sees no more."""
    made = {name: _bundled(f"cells/{name}") for name in ("sim_shirt", "sim_laundry")}
    for cell in made.values():
        for camera in cell["cameras"].values():
            width = 128 if "arm" in camera else 256
            camera |= {"width": width, "height": width * 3 // 4, "rate_hz": 10}
    # No time to mend a fold, so that the demonstrations hold no recoveries.
    made["hurried"] = made["sim_shirt"] | {"task": made["sim_shirt"]["task"] | {"time_limit_s": 14}}
    for name in POLICIES:
        made[name] = _bundled("policies/garments") | {"name": name}
    made["no_rtc"] |= {"execution": "blend", "rtc": None}
    entrants = {name: {"manifest": f"{name}/{name}.yaml", "track": "recovery"} for name in POLICIES}
    campaign = {"cell": "sim_shirt.yaml", "policies": entrants, "trials": options.trials}
    made["campaign"] = _bundled("campaigns/sim_recovery") | campaign
    return made | {"partitions": _bundled("partitions")}


def run(options: argparse.Namespace) -> None:
    require_extra()
    out, plan = options.out, steps(options)
    record = out / "steps.yaml"
    if not record.exists() and out.exists() and any(out.iterdir()):
        raise ConfigError.at(out, "out", "it holds other files", "Name a new folder.")
    out.mkdir(parents=True, exist_ok=True)
    done = yaml.safe_load(record.read_bytes()) if record.exists() else {}
    for folder in (folder for folder in done if done[folder] != plan.get(folder)):
        cause = f"{folder} was made by `{done[folder]}`"
        raise ConfigError.at(record, folder, cause, "Use the same options, or a new folder.")
    replace_text(record, yaml.safe_dump(done))
    for name, data in files(options).items():
        replace_text(out / f"{name}.yaml", yaml.safe_dump(data, sort_keys=False))
    for folder, command in plan.items():
        if folder in done and folder != "results":
            continue
        if command.startswith("foldex run"):  # The other commands resume by themselves.
            shutil.rmtree(out / folder, ignore_errors=True)
        _call(f"{command} --out {folder}", out)
        done[folder] = command
        replace_text(record, yaml.safe_dump(done, sort_keys=False))
    _call("foldex report results --no-videos", out)


def _call(command: str, folder: Path) -> None:
    print(f"$ {command}", flush=True)
    program, *arguments = shlex.split(command)
    module = ["-m", "foldex_ros.cli"] * (program == "foldex")
    if subprocess.run([sys.executable, *module, *arguments], cwd=folder).returncode:
        raise FoldexError(f"that command failed, in {folder}")


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(prog="python -m foldex_ros.training.experiment")
    made.description, add = __doc__, made.add_argument
    add("--out", metavar="DIR", type=Path, default=Path("runs/recovery"), help="%(default)s")
    for name, default, what in (
        ("demonstrations", 320, "from flat"),
        ("whole", 32, "demonstrations of the whole episode"),
        ("rollouts", 160, "in which the oracle may take over"),
        ("steps", STEPS, "of each policy's training"),
        ("trials", 30, "for each policy and category"),
    ):
        add(f"--{name}", metavar="N", type=count, default=default, help=f"{what} (%(default)s)")
    return made


if __name__ == "__main__":
    exit_after(lambda: run(parser().parse_args()))
