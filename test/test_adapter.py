from functools import partial

import numpy as np
import pytest
from support import MS, START_NS, Rig, actions_at, edited, sway, tool_positions, towel_cell

from foldex_ros.config.cell_files import load_cell
from foldex_ros.messages import Now, Owner

HOME = np.array(towel_cell().home)
TIMES_S = np.arange(45) / 30


def distance_from_path(rig, path):
    """Return how far either tool strayed from the path's shape, whatever the timing."""
    shape = path(np.linspace(0, 12, 12_000))
    offsets = np.array([tool_positions(q) - tool_positions(HOME) for q in rig.played[::10]])
    return np.linalg.norm(offsets.reshape(-1, 1, 3) - shape, axis=-1).min(axis=1).max()


def slow_left_arm(tmp_path, velocity):
    arm = edited(tmp_path, "arms/piper", {"max_velocity": velocity})
    return load_cell(edited(tmp_path, "cells/sim_towel", {"arms.left.arm": arm}))


@pytest.mark.parametrize("latency_s", [0.0, 0.1, 0.28])
def test_follows_a_path_on_time_whatever_the_latency(latency_s):
    rig = Rig()
    rig.follow(3, latency_s=latency_s)
    wanted = tool_positions(HOME) + sway([rig.commanded_plan_time_s])
    assert np.abs(tool_positions(rig.joints) - wanted).max() < 3e-4
    assert rig.status.starved_s == 0
    assert rig.status.stretched_s < 0.03
    assert not rig.events
    rig.assert_within_limits()


def test_messages_start_in_the_past_and_end_at_rest_within_400_ms():
    rig = Rig()
    rig.follow(1.5)
    for sent_ns, commands in rig.sent:
        for command in commands.values():
            assert command.stamp_ns + command.offsets_ns[0] <= sent_ns - 20 * MS
            assert command.stamp_ns + command.offsets_ns[-1] <= sent_ns + 400 * MS
            assert not command.velocities[-1].any()


def test_a_new_chunk_leaves_the_next_50_ms_alone():
    rigs = Rig(), Rig()
    for rig in rigs:
        rig.follow(0.9)
    rigs[0].send(actions_at(sway(TIMES_S + 0.8) + np.array([0, 0.02, 0])))
    for rig in rigs:
        rig.run(0.052)
    np.testing.assert_allclose(rigs[0].played, rigs[1].played, atol=1e-12)
    for rig in rigs:
        rig.run(0.4)
    assert np.abs(rigs[0].joints - rigs[1].joints).max() > 0.02


def test_from_rest_a_slow_first_chunk_starts_at_action_zero():
    rig = Rig()
    rig.run(0.7)
    rig.send(actions_at(sway(TIMES_S)), captured_ns=START_NS + MS)
    rig.run(0.5)
    assert rig.status.chunk_plan_time_s == 0
    assert rig.commanded_plan_time_s == pytest.approx(0.4, abs=0.04)
    assert distance_from_path(rig, sway) < 5e-4
    assert rig.status.starved_s == 0


def test_chunks_line_up_and_both_arms_slow_while_one_arm_stretches_time(tmp_path):
    rig, path = Rig(slow_left_arm(tmp_path, 0.45)), partial(sway, speed=1.6)
    for _ in range(14):
        rig.follow(0.3, path)
        wanted = tool_positions(HOME) + path([rig.commanded_plan_time_s])
        assert np.abs(tool_positions(rig.joints) - wanted).max() < 1e-3
    assert rig.status.stretched_s > 0.8
    assert rig.status.starved_s == 0
    assert distance_from_path(rig, path) < 1e-3
    assert not rig.events
    rig.assert_within_limits()


def test_sustained_stretching_is_a_fault(tmp_path):
    rig = Rig(slow_left_arm(tmp_path, 0.05))
    rig.follow(3.6)
    assert rig.faults == ["time_stretched"]
    assert rig.still_for_s() > 0.5


def test_an_underrun_brakes_on_the_path_is_counted_and_resumes():
    rig = Rig()
    rig.send(actions_at(sway(TIMES_S[:30])))
    rig.run(2.0)
    assert rig.still_for_s() > 0.6
    assert rig.status.starved_s == pytest.approx(1.1, abs=0.15)
    np.testing.assert_allclose(
        tool_positions(rig.joints), tool_positions(HOME) + sway([29 / 30]), atol=2e-4
    )
    rig.follow(1.2)
    assert rig.status.starving_s == 0
    assert rig.still_for_s() == 0
    assert not rig.events
    rig.assert_within_limits()


@pytest.mark.parametrize(
    "silence", ["new owner", "no grant", "adapter dies", "shutdown", "first stop lost"]
)
def test_every_stop_is_on_the_path_within_500_ms_and_keeps_the_grip(silence):
    rig, path = Rig(), partial(sway, speed=2)
    rig.follow(1.5, path, opening=0.0)
    assert rig.speeds()[-1].max() > 0.3
    if silence == "no grant":
        rig.granting = False
    elif silence == "adapter dies":
        rig.stepping = False
    elif silence == "shutdown":
        for command, controller in zip(
            rig.adapter.release(rig.now).commands.values(), rig.controllers, strict=True
        ):
            controller.receive(command, rig.now.ros_ns)
        rig.stepping = False
    else:
        rig.delivering = silence != "first stop lost"
        rig.change_owner(Owner.NOBODY)
        rig.delivering = True
    rig.run(1.0)
    assert rig.still_for_s() >= 0.6
    assert not rig.joints[rig.limits.grippers].any()
    assert rig.faults == (["lease_expired"] if silence == "no grant" else [])
    assert distance_from_path(rig, path) < 1e-3
    rig.assert_within_limits()


def test_a_frozen_adapter_does_not_resume_on_later_grants():
    rig = Rig()
    rig.follow(0.9)
    rig.stepping = False
    rig.run(0.6)
    rig.stepping = True
    rig.follow(0.9)
    assert rig.faults == ["lease_expired"]
    assert rig.still_for_s() > 1.0
    rig.assert_within_limits()


def test_an_adapter_that_is_late_goes_by_the_braking_that_began():
    rig = Rig()
    rig.follow(0.9)
    rig.renew()
    rig.stepping = False
    rig.run(0.18)
    rig.stepping = True
    rig.renew()
    rig.follow(1.2)
    assert not rig.events
    assert rig.status.stretched_s > 0.05
    assert rig.still_for_s() == 0
    rig.assert_within_limits()


def test_chunks_of_another_epoch_or_out_of_order_or_expired_move_nothing():
    rig, control = Rig(), Rig()
    for each in (rig, control):
        each.change_owner(Owner.POLICY)
        each.follow(1.2)
    wrong = actions_at(np.full((45, 3), 0.02))
    rig.send(wrong, epoch=1)
    rig.send(wrong, captured_ns=START_NS + MS)
    rig.send(wrong[:3], captured_ns=rig.now.ros_ns - 200 * MS)
    for each in (rig, control):
        each.run(0.5)
    np.testing.assert_allclose(rig.played, control.played, atol=1e-12)
    assert [event.kind for event in rig.events] == ["chunk_expired"]


def test_nothing_is_sent_without_a_grant():
    rig = Rig(owner=Owner.NOBODY)
    rig.send(actions_at(sway(TIMES_S)))
    rig.run(0.5)
    assert not rig.sent


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (lambda actions: actions * np.where(np.arange(8) == 2, np.nan, 1), "bad_chunk"),
        (lambda actions: actions * np.where(np.arange(8) == 7, np.inf, 1), "bad_chunk"),
        (lambda actions: actions * np.where(np.arange(8) < 3, 1, 0), "bad_chunk"),
        (lambda actions: actions[:, :1], "bad_chunk"),
        (lambda actions: actions.ravel()[:-1], "bad_chunk"),
        (lambda actions: actions[:0], "bad_chunk"),
        (lambda actions: actions + np.where(np.arange(8) == 2, 2.0, 0), "out_of_bounds"),
        (lambda actions: actions * np.where(np.arange(8) == 1, -1.7, 1), "unreachable"),
    ],
)
def test_a_bad_chunk_stops_the_arms_with_a_reason(spoil, kind):
    rig = Rig()
    rig.follow(0.9)
    rig.send(spoil(actions_at(sway(TIMES_S))))
    rig.follow(0.9)
    assert rig.faults == [kind]
    assert rig.still_for_s() > 0.6
    assert distance_from_path(rig, sway) < 1e-3


def test_a_chunk_is_cut_where_it_leaves_the_workspace():
    rig = Rig()
    offsets = sway(TIMES_S)
    offsets[30:, 2] = 2.0
    rig.send(actions_at(offsets))
    rig.run(1.6)
    assert [event.kind for event in rig.events] == ["clamped"] * 4
    assert "action 30" in rig.events[0].detail
    assert distance_from_path(rig, sway) < 1e-3


def test_a_gripper_step_is_ramped_and_does_not_slow_the_arms():
    rig = Rig()
    rig.send(actions_at(sway(TIMES_S), opening=TIMES_S < 0.5))
    rig.run(1.2)
    assert not rig.joints[rig.limits.grippers].any()
    assert rig.status.stretched_s < 0.03
    rig.assert_within_limits()


def test_homing_lets_go_first_is_slow_and_starts_outside_a_limit():
    start = HOME + np.tile([0.5, -0.3, 0.76, 0.2, -0.4, 0.3, -0.035], 2)
    rig = Rig(start=start, owner=Owner.HOMING)
    rig.run(5)
    np.testing.assert_allclose(rig.joints, HOME, atol=1e-9)
    assert not rig.status.moving
    played, grippers = np.array(rig.played), rig.limits.grippers
    under_way = np.abs(played[:, 0] - start[0]) > 1e-3
    np.testing.assert_allclose(played[under_way][:, grippers], 0.035, atol=1e-6)
    assert rig.speeds()[:, ~grippers].max() <= 0.41
    rig.assert_within_limits()


def test_a_sagging_arm_does_not_creep_from_epoch_to_epoch():
    rig = Rig()
    for _ in range(5):
        rig.change_owner(Owner.NOBODY)
        rig.run(0.4)
        rig.joints = rig.joints - 0.01
        rig.change_owner(Owner.POLICY)
        rig.run(0.1)
    np.testing.assert_allclose(rig.joints, HOME, atol=1e-12)


@pytest.mark.parametrize("back_ms", [2300, 10_000])
def test_setting_the_clock_back_replays_no_motion_that_is_over(back_ms):
    rig = Rig()
    rig.follow(0.9)
    rig.change_owner(Owner.NOBODY)
    rig.run(2)
    output = rig.adapter.step(Now(rig.now.ros_ns - back_ms * MS, rig.now.monotonic_s))
    assert not output.commands and not output.events


def test_a_stop_that_was_held_up_also_ends_the_epoch_that_was_to_follow():
    rig = Rig()
    rig.follow(0.9)
    rig.change_owner(Owner.PERSON)
    later = Now(rig.now.ros_ns + 110 * MS, rig.now.monotonic_s + 0.11)
    (event,) = rig.adapter.unless_late(rig.adapter.step(rig.now), later).events
    assert (event.kind, event.epoch) == ("lease_expired", 0)
    rig.sent.clear()
    rig.run(1)
    assert not rig.sent


@pytest.mark.parametrize("late_ms", [90, 110])
def test_a_command_that_was_held_up_is_not_sent(late_ms):
    rig = Rig()
    rig.follow(0.9)
    later = Now(rig.now.ros_ns + late_ms * MS, rig.now.monotonic_s + late_ms / 1000)
    output = rig.adapter.unless_late(rig.adapter.step(rig.now), later)
    kinds = [event.kind for event in output.events]
    if late_ms < 100:
        assert output.commands and not kinds
    else:
        assert kinds == ["lease_expired"]
        assert not output.commands and not rig.adapter.step(later).commands


@pytest.mark.parametrize("step_ms", [-2000, -5, 5, 50, 2000])
def test_a_step_of_the_clock_ends_the_stream(step_ms):
    rig = Rig()
    rig.follow(0.9)
    output = rig.adapter.step(Now(rig.now.ros_ns + step_ms * MS, rig.now.monotonic_s))
    assert [event.kind for event in output.events] == ["clock_step"]
    assert not output.commands
