"""The garments, scenes and blocks: their file, the oracle, and the bundled policy."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support import DELETE, edited, sized

from foldex_ros.cli.main import main
from foldex_ros.config.campaign import load_campaign
from foldex_ros.config.cell_files import load_cell
from foldex_ros.config.setup import load_setup
from foldex_ros.datasets.selection import load_partitions
from foldex_ros.errors import ConfigError
from foldex_ros.graph import topics
from foldex_ros.messages import STAGES, Phase, Trial
from foldex_ros.resources import share_dir
from foldex_ros.sim.cameras import Camera, Scenery
from foldex_ros.sim.items import arrangement
from foldex_ros.sim.virtual_cell import VirtualCell
from foldex_ros.sim.world import World

CATEGORIES = ("shirt", "skirt", "pants", "towel")
QUICK = sized(16, 16) | {f"cameras.{n}.rate_hz": 10 for n in ("workspace", "left_wrist")}
QUICK |= {"cameras.right_wrist.rate_hz": 10}
SEEING = QUICK | {"cameras.workspace.width": 256, "cameras.workspace.height": 192}


def started(folder, name="sim_shirt", policy="oracle", changes=QUICK, latency_s=0.0, **options):
    setup = load_setup(edited(folder, f"cells/{name}", changes), policy, **options)
    (cell := VirtualCell(setup, latency_s)).await_start()
    return cell


def spoil(cell, when, shift, chosen=slice(None)):
    """Move those vertices, as a hand might, at the first moment at which `when` holds."""
    assert cell.supervisor.start(Trial(1), cell.bus.now()).success
    assert cell.bus.run(10, lambda: cell.supervisor.phase == Phase.RUNNING)
    world = cell.simulator.world
    assert cell.bus.run(20, lambda: when(world))
    world.data.qpos[: world.vertices.size].reshape(-1, 3)[chosen] += shift


@pytest.mark.parametrize("category", CATEGORIES)
def test_the_bundled_policy_folds_a_held_out_garment_under_latency(tmp_path, category):
    cell = started(tmp_path, policy="garments", changes=SEEING, latency_s=0.2)
    trials = (cell.perform(Trial(seed, object_instance=f"{category}_09")) for seed in range(3))
    episode = next(each for each in trials if each.status == "success")
    assert (episode.object_category, episode.instruction) == (category, f"Fold the {category}.")
    assert (episode.stage, episode.starved_s) == ("fold", 0)


def test_the_oracle_takes_a_garment_from_the_basket_to_the_stack(tmp_path):
    cell, stages, first = started(tmp_path, "sim_laundry"), [], {}
    cell.bus.subscribe(topics.VERDICT, lambda verdict: stages.append(verdict.stage))
    cell.bus.subscribe(
        topics.STATE, lambda s: first.setdefault(s.phase, cell.simulator.world.vertices)
    )
    # Heaps fall differently on another processor.
    trials = (cell.perform(Trial(seed, object_instance="skirt_02")) for seed in range(1, 4))
    assert next(each for each in trials if each.status == "success").stage == "stack"
    assert [stage for stage in dict.fromkeys(stages) if stage][::4] == [STAGES[0], STAGES[-1]]
    x, _, z = first["running"].T
    assert np.median(x) > 0.25 and z.max() < 0.15


def test_the_oracle_tries_again_after_a_missed_grasp(tmp_path):
    cell = started(tmp_path)
    spoil(cell, lambda world: world.joints[6] < 0.02, [0.07, 0, 0])
    assert not cell.bus.run(1, lambda: cell.simulator.world.holding)
    assert cell.finish().status == "success"


def test_the_oracle_mends_a_fold_that_came_open(tmp_path):
    cell, item = started(tmp_path), arrangement(load_cell("sim_shirt"), "shirt_09", "lab").item
    sleeve = item.folds[0].moved & (item.vertices[:, 1] < 0)
    back = np.pad(item.shape(0) - item.shape(1), [(0, 0), (0, 1)])[sleeve]
    spoil(cell, lambda world: world.handled and not world.holding, back, sleeve)
    assert (episode := cell.finish()).status == "success" and episode.duration_s > 13


def test_in_a_persons_place_it_takes_over_from_a_miss_but_not_from_a_good_fold(tmp_path):
    cell = started(tmp_path, teleop="oracle")
    assert cell.perform(Trial(1)).status == "success"
    spoil(cell, lambda world: world.joints[6] < 0.02, [0.1, 0, 0])
    assert (episode := cell.finish()).status == "assisted", episode.detail


@pytest.mark.parametrize(("teleop", "status"), [(None, "failure"), ("oracle", "assisted")])
def test_a_policy_that_stalls_between_folds_fails_or_is_taken_over(
    tmp_path, monkeypatch, teleop, status
):
    cell = started(tmp_path, teleop=teleop)
    plan = cell.policy.plan
    monkeypatch.setattr(cell.policy, "plan", lambda times_s: plan(times_s.clip(max=5.5)))
    monkeypatch.setattr(cell.policy, "watch", lambda *_: None)
    episode = cell.perform(Trial(1))
    assert (episode.status, episode.termination) == (status, "completed")


def test_a_scene_changes_the_pictures_and_not_the_garment():
    cell = load_cell("sim_shirt")
    worlds = [World(cell, arrangement(cell, "shirt_01", name), 3) for name in cell.catalogue.scenes]
    usual, *others = (
        Camera(cell, "workspace").render(Scenery(world), world.vertices) for world in worlds
    )
    for world, picture in zip(worlds[1:], others, strict=True):
        np.testing.assert_array_equal(world.vertices, worlds[0].vertices)
        assert (picture != usual).any(axis=2).mean() > 0.05


def test_each_category_has_held_out_instances_of_sizes_and_colours_of_their_own():
    held = load_partitions(share_dir() / "config" / "partitions.yaml").held_out
    instances = load_cell("sim_shirt").catalogue.instances
    for category in CATEGORIES:
        own = {name: each for name, each in instances.items() if each.category == category}
        assert len(own.keys() & held) == 2
        assert len({each.size_m for each in own.values()}) == len(own)
        assert len({each.colour for each in own.values()}) == len(own)


def test_the_bundled_campaigns_cover_the_four_tracks():
    tracks = set()
    for path in (share_dir() / "config" / "campaigns").iterdir():
        campaign = load_campaign(path.stem)
        assert all(campaign.setup(cell) for cell in campaign.cells)
        tracks |= {entrant.track for entrant in campaign.config.policies.values()}
    assert tracks >= {"recovery", "task", "scene", "embodiment"}


def test_virtual_runs_take_instances_in_turn_and_a_seed_repeats(tmp_path, capsys):
    def run(*options):
        cell = edited(tmp_path, "cells/sim_blocks", QUICK)
        arguments = ["run", cell, "--virtual", "--jobs", "1", "--json", "--out", str(tmp_path)]
        assert main([*arguments, *options]) == 0
        return json.loads(capsys.readouterr().out)["trials"]

    both = run("--instance", "block_0[12]", "--trials", "2")
    assert [(t["object_instance"], t["success"]) for t in both] == [
        ("block_01", True),
        ("block_02", True),
    ]
    (again,) = run("--instance", "block_02", "--seed", "1")
    assert again["bag"] != both[1]["bag"] and again | {"bag": ""} == both[1] | {"bag": ""}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["sim_shirt", "--instance", "shirt_1"], "Did you mean 'shirt_10'"),
        (["sim_shirt", "--scene", "Kitchen"], "Did you mean 'kitchen'"),
        (["sim_towel", "--instance", "shirt_01"], "has no catalogue"),
        (["sim_shirt", "--jobs", "2"], "Add --virtual"),
        (["sim_shirt", "--virtual", "--policy", "none"], "virtual: a demonstration by a person"),
    ],
)
def test_a_wrong_option(tmp_path, capsys, arguments, named):
    assert main(["run", "--out", str(tmp_path), *arguments]) == 2
    assert named in capsys.readouterr().err


def test_a_trial_cannot_be_mislabelled(tmp_path):
    cell, trial = started(tmp_path), Trial(0, object_instance="pants_01")
    assert "is a pants, not a" in cell.perform(replace(trial, object_category="shirt")).detail
    assert "not in the catalogue" in cell.perform(replace(trial, scene="moon")).detail
    path = edited(tmp_path, "campaigns/sim_recovery", {"tasks.shirt.instances": ["towel_09"]})
    with pytest.raises(ConfigError, match=r"tasks\.shirt\.object_category: towel_09 is a towel"):
        load_campaign(path).setup("sim_shirt")


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("garments.towel.pattern", ["###", "##"], "equally long"),
        ("garments.towel.pattern", ["###", "...", "###"], "one piece"),
        ("garments.towel.pattern", ["#" * 20] * 20, "over 200"),
        ("garments.towel.folds", [[{"take": [9, 0], "row": 4}]], "0.0.take: there is no cloth"),
        ("garments.towel.folds", [[{"take": [8, 0]}]], "needs a line"),
        ("garments.towel.folds", [[{"take": [8, 0], "row": 8}]], "folds nothing"),
        ("garments.towel.folds", [[{"take": [8, 0], "col": 4}]], "Did you mean 'column'"),
        ("instances.shirt_01.category", "shrit", "Did you mean 'shirt'"),
        ("instances.shirt_01.size_m", [30, 40], "give it in metres"),
        ("instances.shirt_01.size_m", [0.05, 0.05], "make it larger"),
        ("scenes.lab.light_from", [1, 0, 0], "too low"),
        ("scenes.lab.stack", DELETE, "lab has no stack"),
    ],
)
def test_a_wrong_catalogue(tmp_path, key, value, named):
    catalogue = edited(tmp_path, "catalogues/laundry", {key: value})
    with pytest.raises(ConfigError) as raised:
        load_cell(edited(tmp_path, "cells/sim_laundry", {"simulation.catalogue": catalogue}))
    assert named.lower() in str(raised.value).lower()
