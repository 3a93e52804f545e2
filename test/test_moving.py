"""Moving tasks: their files, patterns and referee, the gate, and demonstrations."""

import json
from collections import Counter
from functools import cache
from typing import get_args

import numpy as np
import pytest
from bags import said
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DELETE, edited, moving_cell

from foldex_ros.config.catalogue import load_catalogue
from foldex_ros.config.cell_files import load_cell
from foldex_ros.config.setup import Setup, load_setup
from foldex_ros.config.task import NEEDS, Pattern, Thing
from foldex_ros.config.task_files import load_task, locate_tasks
from foldex_ros.episodes import catalog
from foldex_ros.errors import ConfigError
from foldex_ros.messages import Episode, Trial
from foldex_ros.resources import share_dir
from foldex_ros.sim.moving import gate
from foldex_ros.sim.moving.layout import layout
from foldex_ros.sim.moving.patterns import GRAVITY, Course
from foldex_ros.sim.moving.referee import Referee, Sight
from foldex_ros.sim.virtual_cell import VirtualCell

MOTION = {"speed": 0.1, "end_speed": 0.04, "distance_m": 0.2, "radius_m": 0.1}
MOTION |= {"turn_deg": -90, "rate_deg_s": 45, "pause_s": 1}


@cache
def bundled():
    parts = load_catalogue(share_dir() / "config" / "catalogues" / "parts.yaml")
    return [load_task(path, parts) for path in locate_tasks("*", "", "")]


def course(pattern, pace=1.0, height_m=0.0):
    motion = {"pattern": pattern} | {key: MOTION[key] for key in NEEDS[pattern]}
    return Course.of(Thing(at=(0, 0), height_m=height_m, motion=motion), pace, np.ones((2, 2)))


def test_there_are_forty_tasks_that_differ_in_what_moves_and_what_is_done():
    tasks = [file.config for file in bundled()]
    assert [task.name for task in tasks] == [file.path.stem for file in bundled()]
    assert set(Counter(task.family for task in tasks).values()) == {10} and len(tasks) == 40
    assert sum(task.horizon == "long" for task in tasks) == 17
    assert {pattern for task in tasks for pattern in task.patterns} == set(get_args(Pattern))
    assert all(len(file.objects) in gate.OBJECTS for file in bundled())

    def essence(task):
        motions = ((skill.verb, task.things[skill.thing].motion) for skill in task.skills)
        return tuple((verb, motion and motion.pattern) for verb, motion in motions)

    assert [each for each, count in Counter(map(essence, tasks)).items() if count > 1] == []


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(get_args(Pattern)), st.floats(-10, 30))
def test_no_pattern_jumps(pattern, start_s):
    rows = course(pattern, height_m=0.1)(start_s + np.arange(200) / 100)
    assert np.abs(np.diff(rows[:, :2], axis=0)).max() < 0.002
    assert np.abs(np.diff(rows[:, 2:], axis=0)).max() < 0.015


@pytest.mark.parametrize(
    ("pattern", "time_s", "pose"),
    [
        ("translation", 3, (0.3, 0, 0, 0)),
        ("spin", 2, (0, 0, 0, np.pi / 2)),
        ("orbit", 2, (0, 0.1, 0, np.pi / 2)),
        ("free_fall", 2.1, (0.21, 0, -GRAVITY * 0.005, 0)),
        ("slide", 0.4 / 0.14 + 1, (0.24, 0, -0.1, 0)),
        ("impact_deflection", 3, (0.2, -0.04, 0, 0)),
        ("contact_transition", 3, (0.24, 0, -0.1, 0)),
        ("stop_and_go", 2.8, (0.2, 0, 0, 0)),
        ("oscillation", np.pi, (0.2, 0, 0, 0)),
        ("guided_redirection", 3 + np.pi / 2, (0.3, -0.2, 0, -np.pi / 2)),
    ],
)
def test_each_pattern_goes_where_its_keys_say(pattern, time_s, pose):
    np.testing.assert_allclose(
        course(pattern, height_m=0.1)(np.array([time_s]))[0], pose, atol=1e-9
    )


def test_gravity_is_the_same_at_every_speed():
    for pace in (0.5, 2):
        falling = course("free_fall", pace, 0.3)
        assert falling(np.array([2 + 0.1 * pace]))[0, 2] == pytest.approx(-GRAVITY * 0.005)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"family": "convayor"}, "family: .*Did you mean 'conveyor'"),
        ({"objects": ["cube_09"]}, "objects: 'cube_09' is held out"),
        ({"objects": ["mug_*"]}, "objects: .* not in the catalogue"),
        ({"held_out_speeds": [1]}, "held_out_speeds: 1 is also"),
        ({"things.part.motion.speed": DELETE}, r"part\.motion\.speed: missing"),
        ({"things.part.motion.speed": 12}, "metres a second"),
        ({"things.part.motion.pause_s": 1}, r"motion\.pause_s: it has no effect"),
        ({"things.part.colour": [1, 2, 3]}, r"part\.colour: the trial's object"),
        ({"skills": [{"place": "bin"}]}, r"skills\.0: the gripper holds nothing"),
        ({"instruction": "Take the {object}."}, "nothing fills in {object}"),
        ({"things.bin.size_m": [0.05, 0.05, 0.05]}, "part does not fit in bin"),
        ({"skills": [{"press": "bin"}]}, "no top to press"),
        ({"skills": [{"follow": "part", "seconds": 20}]}, "time_limit_s: following alone"),
        ({"skills": [{"pick": "bin"}]}, "too wide"),
        ({"skills": [{"pick": "prat"}]}, "Did you mean 'part'"),
        ({"skills": [{"pick": "part", "place": "bin"}]}, "one skill"),
        ({"skills": [{"follow": "part"}]}, "seconds goes with follow"),
        ({"skills": [{"pick": "part"}, {"catch": "bin"}]}, r"skills\.1: bin never falls"),
    ],
)
def test_a_bad_task_is_refused_by_file_and_key(tmp_path, changes, named):
    with pytest.raises(ConfigError, match=rf"tasks\.yaml: .*{named}"):
        load_cell("sim_conveyor", task=edited(tmp_path, "tasks/belt_to_bin", changes))


def test_a_cell_has_a_task_of_one_kind(tmp_path):
    with pytest.raises(ConfigError, match=r"scene: simulation\.task gives it"):
        load_cell(moving_cell(tmp_path, {"scene": "home"}))
    with pytest.raises(ConfigError, match="such as sim_conveyor"):
        load_cell("sim_towel", task="ring_pick")
    with pytest.raises(ConfigError, match="task: missing"):
        load_cell(edited(tmp_path, "cells/sim_towel", {"task": DELETE}))


class Scene:
    """Shows a referee the things where a test puts them."""

    def __init__(self, task):
        cell = load_cell("sim_conveyor", task=task)
        bodies = layout(cell, 0, cell.task.objects[0], "")
        self.poses = {name: body.poses(np.zeros(1))[0] for name, body in bodies.items()}
        self.referee, self.riding, self.time_s = Referee(cell, bodies), set(bodies), 0.0

    def show(self, seconds=0.1, held="", tool=(0, 0, 1), shut=False, **poses):
        self.poses |= {name: np.array(pose, float) for name, pose in poses.items()}
        self.riding -= {*poses, held}
        for _ in range(round(seconds * 10)):
            self.time_s += 0.1
            sight = self.time_s, self.poses, tuple(self.riding), held, np.array(tool), shut
            self.referee.look(Sight(*sight))
        return self.referee.verdict(0)

    def above(self, name, height_m):
        return self.poses[name] + [0, 0, height_m, 0]

    def pick(self, name):
        self.show(held=name, tool=self.poses[name][:3])
        return self.show(held=name, tool=self.poses[name][:3], **{name: self.above(name, 0.05)})


def test_skills_count_only_in_order_and_a_place_only_once_let_go():
    scene = Scene("belt_inspect")
    can = scene.poses["can"]
    assert scene.pick("can").stage == "1. follow can"
    over = scene.above("can", 0.05)[:3]
    scene.show(1.5, tool=over, can=can)
    scene.show()
    assert scene.show(1.5, tool=over).stage == "1. follow can"
    assert scene.show(0.7, tool=over).stage == "2. pick can"
    scene.pick("can")
    assert scene.show(1, held="can", can=scene.above("bin", 0.005)).stage == "3. place bin"
    assert scene.show(1, can=scene.above("bin", 0.2)).stage == "3. place bin"
    assert scene.show(1, can=scene.above("bin", 0.005)).stage == "4. press button"
    top = scene.above("button", 0.02)[:3]
    assert not scene.show(tool=top).finished
    assert scene.show(tool=top, shut=True).success
    fallen = scene.show(can=can)
    assert fallen.finished and not fallen.success and "can has come off bin" in fallen.detail


def test_like_things_may_be_taken_in_any_order_but_each_only_once():
    scene = Scene("ring_clear")
    for name in ("third", "third", "first"):
        scene.pick(name)
        verdict = scene.show(1, **{name: scene.above("bin", 0.005)})
    assert verdict.detail == "4 of 6 skills done"
    scene.pick("second")
    assert scene.show(1, second=scene.above("bin", 0.005)).success


def test_a_dropped_thing_may_be_replaced_by_its_like():
    scene = Scene("ring_clear")
    scene.pick("first")
    scene.show(first=(0, 0.3, 0, 0))
    for name in ("second", "third", "first"):
        scene.pick(name)
        verdict = scene.show(1, **{name: scene.above("bin", 0.005)})
    assert verdict.success


def test_one_touch_is_one_press_and_rolling_over_a_plate_is_no_place(tmp_path):
    scene = Scene(edited(tmp_path, "tasks/ring_tap", {"skills": [{"press": "puck"}] * 2}))
    top = scene.above("puck", 0.022)[:3]
    assert not scene.show(1, tool=top, shut=True).success
    scene.show()
    assert scene.show(tool=top, shut=True).success
    scene = Scene("partner_take")
    scene.pick("cube")
    for x in np.linspace(-0.04, 0.04, 8):
        assert not scene.show(cube=scene.above("plate", 0.01) + np.array([x, 0, 0, 0])).success
    assert scene.show(0.5).success


def test_a_cup_that_is_held_up_catches_too(tmp_path):
    cell = VirtualCell(load_setup(moving_cell(tmp_path, base="hoist_catch")))
    actions = cell.policy._actions

    def holding_on(times_s, postures):
        postures[times_s > 2.3, :, 2:4] = 0.1, 0
        return actions(times_s, postures)

    cell.policy._actions = holding_on
    episode = cell.run_trial(2)
    assert episode.status == "success", episode.detail
    assert cell.simulator.world.poses[0, 2] > 0.05


def test_the_gate_counts_only_the_objects_and_speeds_that_succeed():
    def problems(failing_speed):
        task = next(file for file in bundled() if file.config.name == "ring_tap")
        episodes = [
            Episode(
                0,
                object_instance=name,
                object_speed=speed,
                duration_s=2,
                shift=shift,
                status="failure" if speed == failing_speed else "success",
            )
            for name in task.objects
            for speed, shift in ((0.8, "none"), (1, "none"), (1.2, "none"), (1.56, "speed"))
        ]
        return [each.partition(":")[0] for each in gate.judge(task, episodes)["problems"]]

    assert [problems(each) for each in (None, 1.2, 1.56)] == [[], ["speeds"], ["held_out_speeds"]]


def test_a_trial_ends_once_its_thing_is_gone_or_has_fallen_wide():
    scene = Scene("belt_to_bin")
    assert not scene.show().finished
    assert "part has left the workspace" in scene.show(part=(0, 0.6, 0, 0)).detail
    scene = Scene("hoist_catch")
    scene.pick("cup")
    missed = scene.show(cup=(0, 0, 0, 0), ball=(0.06, 0, 0.005, 0))
    assert missed.finished and "ball fell outside cup" in missed.detail


@pytest.mark.parametrize("task", ["belt_pack", "hoist_catch", "ring_spinning_bar", "ring_hairpin"])
def test_the_oracle_performs_every_kind_of_skill(task):
    episode = gate.rehearse((Setup(load_cell("sim_conveyor", task=task), None), Trial(2)))
    assert (episode.status, episode.starved_s) == ("success", 0), episode.detail


def test_the_oracle_tries_again_after_a_missed_grasp(tmp_path):
    cell = VirtualCell(load_setup(moving_cell(tmp_path, base="ring_pick")))
    world, missed = cell.simulator.world, []
    grasp = world._grasp
    world._grasp = lambda arm, closed: grasp(arm, closed) if missed else missed.append(closed)
    assert cell.run_trial(0).status == "success" and missed == [True]


def test_a_long_thing_is_grasped_only_across_its_length(tmp_path):
    changes = {"things.bar.scatter_deg": 0, "things.bar.yaw_deg": 0, "time_limit_s": 3.2}
    cell = VirtualCell(load_setup(moving_cell(tmp_path, task=changes, base="ring_spinning_bar")))
    plan = cell.policy._actions
    cell.policy._actions = lambda times_s, postures: plan(times_s, postures[..., :4])  # No twist.
    assert cell.run_trial(0).termination == "time_limit"


def test_the_gate_names_the_failing_skill_and_each_unmet_condition(tmp_path):
    changes = {
        "things.bin.at": [0.3, 0.4],
        "objects": ["cube_01"],
        "speeds": [1],
        "time_limit_s": 3,
    }
    task = edited(tmp_path, "tasks/belt_to_bin", changes)
    status, output, errors = said("task", "validate", task, "--trials", 1, "--jobs", 1, "--json")
    (found,) = json.loads(output)["tasks"]
    assert status == 1 and "the gate refuses belt_to_bin" in errors
    assert found["failures"] == [{"skill": "2. place bin", "why": "time ran out", "trials": 1}]
    assert [each.partition(":")[0] for each in found["problems"]] == ["skills", "objects", "speeds"]
    assert [gate.horizon(*each) for each in ((8, 2), (8.1, 2), (20, 1), (20.1, 1))] == [
        "short",
        "long",
    ] * 2


def test_generating_keeps_only_successes_and_goes_on_where_it_stopped(tmp_path):
    """With this time limit, only the faster parts arrive soon enough."""
    cell, out = moving_cell(tmp_path, task={"time_limit_s": 4.45}), tmp_path / "bags"
    command = "task", "generate", tmp_path / "tasks.yaml", "--cell", cell, "--out", out, "--seed", 1
    status, output, _ = said(*command, "--episodes", 1, "--jobs", 1, "--json")
    assert (status, json.loads(output)["tasks"]) == (
        0,
        {"belt_to_bin": {"episodes": 1, "failed": 1}},
    )
    (first,) = catalog.entries([out], pytest.fail)
    assert "noise: its bags of belt_to_bin were made with 0" in said(*command, "--noise", 1)[2]
    assert said(*command, "--episodes", 2, "--jobs", 1)[0] == 0
    entries = catalog.entries([out], pytest.fail)
    assert first in entries and {(e.episode.seed, e.episode.status) for e in entries} == {
        (2, "success"),
        (3, "success"),
    }
    export = "--policy", "conveyor", "--sim-labels", "--codec", "h264", "--jobs", 1
    assert "has 2 episodes" in said("export", out, *export, "--out", tmp_path / "data")[1]


def test_tasks_are_listed_and_drawn(tmp_path):
    assert len(said("task", "list", "ring_s*")[1].splitlines()) == 1 + 3
    assert said("task", "show", "partner_scan", "belt_bend", "--out", tmp_path / "a.png")[0] == 0
    assert (tmp_path / "a.png").stat().st_size > 5000
