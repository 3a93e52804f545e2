"""Execution protocols, shifts and sweeps."""

import json
from dataclasses import replace

import numpy as np
import pytest
from bags import said
from support import DELETE, edited, moving_cell, saved, small_cell

from foldex_ros.config import shifts
from foldex_ros.config.campaign import Scoring, load_campaign
from foldex_ros.config.cell_files import load_cell
from foldex_ros.config.setup import load_setup
from foldex_ros.errors import ConfigError
from foldex_ros.evaluation import plan
from foldex_ros.evaluation.ledger import Ledger
from foldex_ros.evaluation.scores import Outcome, score, wilson
from foldex_ros.graph import topics
from foldex_ros.messages import SECOND_NS, ResetScene, Trial
from foldex_ros.policy.learned import LearnedPolicy
from foldex_ros.sim.cameras import Camera, Scenery
from foldex_ros.sim.items import arrangement
from foldex_ros.sim.moving.world import MovingWorld
from foldex_ros.sim.rig import STEP_HZ
from foldex_ros.sim.virtual_cell import VirtualCell

CAMPAIGN = {
    "version": 1,
    "name": "sweep",
    "cell": "cells.yaml",
    "policies": {"oracle": "oracle"},
    "moving_tasks": ["ring_tap", "belt_stamp"],
    "trials": 1,
}


def during_inference(folder, protocol, latency_s, execution=None):
    """Return the belt's speed, and for each reply: the part's travel, the time, and the chunk."""
    setup = load_setup(moving_cell(folder), execution=execution)
    cell = VirtualCell(replace(setup, protocol=protocol), latency_s)
    world, infer, asked, replies = cell.simulator.world, cell.policy.infer, [], []
    cell.policy.infer = lambda request: asked.append(world.poses[0, 1]) or infer(request)
    cell.bus.subscribe(
        topics.CHUNKS,
        lambda chunk: replies.append(
            (world.poses[0, 1] - asked[-1], cell.bus.now().monotonic_s, chunk)
        ),
    )
    cell.start(seed=4)
    assert cell.bus.run(5, lambda: len(replies) == 3)
    return 0.12 * 1.3, *zip(*replies, strict=True)


@pytest.mark.parametrize("latency_s", [0.1, 0.467])
def test_during_inference_a_part_moves_under_r1_and_not_under_r3(tmp_path, latency_s):
    speed, travel_m, *_ = during_inference(tmp_path, "R1", latency_s)
    np.testing.assert_allclose(travel_m, speed * latency_s, atol=1.01 * speed / STEP_HZ)
    assert during_inference(tmp_path, "R3", latency_s)[1] == (0, 0, 0)


def test_under_r2_replies_come_only_at_coarse_steps(tmp_path):
    speed, travel_m, times_s, _ = during_inference(tmp_path, "R2", 0.13)
    np.testing.assert_allclose(times_s, np.round(times_s, 1), atol=1e-6)
    assert all(0.13 < each / speed < 0.21 for each in travel_m)


def test_a_buffered_chunk_starts_when_it_arrives_and_an_aligned_one_when_it_was_seen(tmp_path):
    def late_s(execution):
        cell = VirtualCell(load_setup(moving_cell(tmp_path), execution=execution), 0.2)
        statuses = []
        cell.bus.subscribe(topics.ADAPTER, statuses.append)
        cell.start(0)
        cell.bus.run(1.5)
        status = next(s for s in statuses if s.answered_ns == statuses[-1].answered_ns)
        since_s = (status.chunk_captured_ns - status.timeline_start_ns) / SECOND_NS
        seen_s = np.interp(
            since_s / status.timeline_step_s, range(len(status.plan_times_s)), status.plan_times_s
        )
        return status.chunk_plan_time_s - seen_s

    assert late_s("blend") == pytest.approx(0, abs=0.01)
    assert late_s("buffered") == pytest.approx(0.2, abs=0.03)


def test_a_seed_gives_the_same_trial_twice_and_another_seed_does_not():
    def trial(seed):
        cell, seen = VirtualCell(load_setup("sim_conveyor"), 0.2, 0.05), []
        cell.bus.subscribe(
            topics.OBSERVATION, lambda o: seen.append(hash(o.images["wrist"].tobytes()))
        )
        cell.await_start()
        return cell.perform(Trial(seed)), seen, cell.simulator.world.poses.tolist()

    first = trial(1)
    assert first == trial(1) and first[0].status == "success"
    assert first[2] != trial(41)[2]


@pytest.mark.parametrize("execution", ["rtc", "buffered"])
def test_the_observations_that_are_spared_change_nothing(monkeypatch, execution):
    def trial():
        cell, seen = VirtualCell(load_setup("sim_conveyor", execution=execution), 0.1), []
        cell.bus.subscribe(topics.OBSERVATION, seen.append)
        cell.start(1)
        cell.bus.run(4)
        return len(seen), cell.simulator.world.poses.tolist()

    fewer, spared = trial()
    monkeypatch.setattr(
        "foldex_ros.sensing.synchronizer.Synchronizer.observe_from", lambda *_: None
    )
    every, poses = trial()
    assert fewer < every and spared == poses


def factors(cell, seed, shift):
    world = MovingWorld(cell)
    world.reset(ResetScene(seed, shift=shift))
    scene, part = world.scene, world.bodies["part"]
    return {
        "object": (part.shape, *part.size_m, part.colour),
        "background": (scene.table, scene.tiles, scene.wall),
        "lighting": (scene.light, scene.light_from),
        "speed": part.course.pace,
        "layout": (world.poses.round(9).tolist(), scene.clutter, world.bodies["bin"].looks),
    }, Camera(cell, "front").render(Scenery(world), world.vertices)


@pytest.mark.parametrize("seed", [0, 7])
def test_a_shift_changes_only_its_own_factor(seed):
    cell = load_cell("sim_conveyor")
    (usual, picture), (joint, _) = (factors(cell, seed, each) for each in ("none", "all"))
    for shift in ("object", "background", "lighting", "speed"):
        found, shown = factors(cell, seed, shift)
        assert found == usual | {shift: joint[shift]} and joint[shift] != usual[shift]
        assert np.array_equal(shown, picture) == (shift == "speed")
    assert joint["layout"] == usual["layout"]


def test_seeds_meet_every_object_at_every_speed_and_shifts_none_of_them():
    cell = load_cell("sim_conveyor", task="ring_clear")

    def met(shift):
        return {
            (shifts.object_instance(cell, k, "", shift), shifts.object_speed(cell, k, shift))
            for k in range(18)
        }

    assert len(met("none")) == 6 * 3
    objects, speeds = map(set, zip(*met("all"), strict=True))
    assert (objects, speeds) == ({"cube_09", "cube_10"}, {0.48, 1.56})


def test_naming_a_held_out_object_is_recorded_as_that_shift():
    cell = load_cell("sim_conveyor")
    assert [shifts.label(cell, name, "") for name in ("cube_01", "cube_09")] == ["none", "object"]


def test_the_interval_of_many_tasks_is_about_that_of_their_trials_pooled():
    outcomes = [Outcome(f"t{k % 40}", k >= 25, 1, 5) for k in range(2000)]
    ends = score(outcomes, Scoring())["overall"]["intervals"]["success_rate"]
    assert ends == pytest.approx(wilson(1975, 2000), abs=0.002)


def test_garments_take_the_shifts_that_apply():
    cell = load_cell("sim_shirt")
    assert shifts.object_instance(cell, 3, "pants_02", "object") in ("pants_09", "pants_10")
    usual, lit = (arrangement(cell, "pants_02", "cluttered", s, 3).scene for s in ("", "lighting"))
    assert {key for key, value in lit if value != getattr(usual, key)} == {"light", "light_from"}
    assert not shifts.refusal(cell, "pants_02", "all")
    assert "nothing moves" in shifts.refusal(cell, "pants_02", "speed")[0]
    assert "held out already" in shifts.refusal(cell, "pants_09", "object")[0]
    assert (
        "only a simulated"
        in shifts.refusal(load_cell("config/cells/examples/piper.yaml"), "", "lighting")[0]
    )


def test_r3_frees_a_garment_trial_of_its_latency_and_a_shifted_one_trains_nothing(tmp_path):
    cell = small_cell(tmp_path, {"task.time_limit_s": 1})
    run = "run", cell, "--policy", "oracle", "--latency-ms", 400, "--protocol", "r3"
    assert "Add --virtual" in said(*run)[2]
    output = said(*run, "--virtual", "--shift", "lighting", "--json", "--out", tmp_path / "bags")[1]
    (trial,) = json.loads(output)["trials"]
    assert trial["protocol"] == "R3" and 0 < trial["latency_s"] < 0.05
    status, _, errors = said("export", tmp_path / "bags", "--out", tmp_path / "data")
    assert status == 2 and "held out" in errors


def test_a_slow_models_own_time_counts_only_when_measured_and_never_under_r3(tmp_path, monkeypatch):
    monkeypatch.setattr(LearnedPolicy, "time_replies_s", lambda _, count: np.full(count, 0.9))
    cell = moving_cell(tmp_path, {"policy": "conveyor"}, {"time_limit_s": 1.5})
    run = "run", cell, "--virtual", "--json", "--out", tmp_path / "bags"
    assert json.loads(said(*run)[1])["trials"][0]["latency_s"] < 0.05
    assert "a reply takes 0.90 s" in said(*run, "--measure-latency")[2]
    assert said(*run, "--measure-latency", "--protocol", "R3", "--seed", 1)[0] == 0
    _, output, errors = said(*run, "--measure-latency", "--execution", "blend", "--seed", 2)
    assert "--latency-ms 900" in errors and json.loads(output)["trials"][0]["latency_s"] >= 0.9


def campaign(folder, changes):
    moving_cell(folder)
    return saved(folder / "campaign.yaml", CAMPAIGN, changes)


def test_every_condition_meets_the_same_fifty_seeds_once(tmp_path):
    sweeps = [{"latency_ms": [0, 200], "protocol": "R1"}, {"shift": ["none", "speed"]}]
    changes = {"trials": DELETE, "latency_ms": 200, "sweeps": sweeps}
    seeds = {}
    for slot in plan.plan(load_campaign(campaign(tmp_path, changes))):
        seeds.setdefault(slot.entrant, []).append((slot.task, slot.seed))
    assert sorted(seeds) == [
        f"oracle ({ms} ms, shift {s}, R1)" for ms, s in ((0, "none"), (200, "none"), (200, "speed"))
    ]
    assert len({tuple(each) for each in seeds.values()}) == 1
    assert {len(set(each)) for each in seeds.values()} == {2 * 50}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"sweeps": [{}]}, r"sweeps\.0: it is empty"),
        ({"sweeps": [{"latency": [1]}]}, "Did you mean 'latency_ms'"),
        (
            {"sweeps": [{"latency_ms": [*range(30)], "execution_horizon": [*range(1, 9)]}]},
            "over 200",
        ),
        ({"cell": "sim_towel"}, "moving_tasks: .*sim_conveyor"),
        ({"moving_tasks": ["belt_to_bim"]}, "Did you mean 'belt_to_bin'"),
        ({"moving_tasks": ["belt_to_bin", "tasks.yaml"]}, "is belt_to_bin too"),
        ({"tasks.cube.instances": ["cube_01"]}, "moving_tasks are given too"),
        ({"policies.oracle": "conveyor"}, "moving_tasks: .* not in the vocabulary"),
    ],
)
def test_a_bad_campaign_is_refused(tmp_path, changes, named):
    with pytest.raises(ConfigError, match=named):
        loaded = load_campaign(campaign(tmp_path, changes))
        loaded.setup(loaded.cells[0])


def test_a_sweep_is_run_averaged_by_family_and_plotted(tmp_path):
    hurried = edited(tmp_path.parent, "tasks/belt_pack", {"time_limit_s": 0.5})
    changes = {"moving_tasks": ["ring_tap", "belt_stamp", hurried], "measure_latency": True}
    path = campaign(tmp_path, changes | {"sweeps": [{"protocol": ["R3", "R1"]}], "latency_ms": 150})
    command = "eval", path, "--out", tmp_path / "out"
    assert "needs the virtual clock" in said(*command)[2]
    status, output, _ = said(*command, "--virtual", "--jobs", 1)
    assert status == 0 and "FoldScore" not in output and "family: circular" in output
    assert Ledger(tmp_path / "out").protocol["measured_ms"] == {"oracle": 0}
    assert said(*command, "--virtual")[0] == 0
    found = json.loads(said("report", tmp_path / "out", "--no-videos", "--json")[1])

    def rates(grouping):
        groups = found["groups"][grouping].items()
        return {name: each["oracle (R3)"]["overall"]["success_rate"] for name, each in groups}

    assert rates("family") == {"circular": 1, "conveyor": 0.5}
    assert rates("horizon") == {"long": 0, "short": 1}
    assert [p["success_rate"] for p in found["sweeps"][0]["curves"]["oracle"]] == [2 / 3] * 2
    assert {(t["protocol"], t["latency_s"] > 0.15) for t in found["trials"]} == {
        ("R3", False),
        ("R1", True),
    }
    page = (tmp_path / "out" / "report" / "index.html").read_text()
    assert page.count("<circle") == 2 and "FoldScore" not in page
