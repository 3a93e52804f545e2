"""The referee, on states that are built by hand."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldex_ros.config.cell_files import load_cell
from foldex_ros.geometry import decode_rotation
from foldex_ros.messages import SECOND_NS
from foldex_ros.sim.items import arrangement
from foldex_ros.sim.referee import Referee

GARMENTS = ("shirt_09", "skirt_09", "pants_09", "towel_09")
AWAY = np.array([[0, 0.3, 0.2], [0, -0.3, 0.2]])


@cache
def arranged(instance, cell="sim_shirt"):
    return arrangement(load_cell(cell), instance, "lab")


def after(instance, folds=2, shift=(0, 0, 0)):
    return np.pad(arranged(instance).item.shape(folds), [(0, 0), (0, 1)]) + shift


def neatness(instance, vertices, creep_m=0.0):
    return Referee(arranged(instance)).judge(vertices, creep_m)[2]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.sampled_from(GARMENTS), st.floats(-3.1, 3.1), st.floats(-0.2, 0.2), st.booleans())
def test_an_ideal_fold_gets_five_wherever_it_lies(instance, angle, x, mirrored):
    turn = decode_rotation(np.array([0, 0, angle]), "rotation_vector")
    vertices = after(instance) * [1, -1 if mirrored else 1, 1] @ turn + [x, 0, 0]
    assert Referee(arranged(instance)).judge(vertices)[::2] == (True, 5)


@pytest.mark.parametrize("instance", GARMENTS)
def test_unfinished_folds_and_heaps_fail(instance):
    for vertices in (after(instance, 0), after(instance, 1), 0.4 * after(instance)):
        assert not Referee(arranged(instance)).judge(vertices)[0]
    assert neatness(instance, after(instance, 0)) == 0


@pytest.mark.parametrize("instance", GARMENTS)
def test_each_measure_lowers_the_neatness_by_itself(instance):
    ideal, flap = after(instance), arranged(instance).item.folds[-1].moved[:, None]
    askew = [neatness(instance, ideal + flap * [m, 0, 0]) for m in (0.004, 0.02, 0.028, 0.05)]
    assert askew[0] == 5 and askew == sorted(askew, reverse=True) and askew[-1] == 1
    assert neatness(instance, ideal + flap * [0, 0, 0.06]) == 1
    assert neatness(instance, ideal * 0.95) == 4
    assert neatness(instance, ideal, creep_m=0.03) == 2


class Trial:
    def __init__(self, cell):
        self.referee, self.time_s = Referee(arranged("towel_09", cell)), 1.0

    def hold(self, vertices, seconds=1.0, held=False, tools=AWAY):
        for _ in range(round(10 * seconds)):
            self.time_s += 0.1
            stamp_ns = round(self.time_s * SECOND_NS)
            verdict = self.referee.look(stamp_ns, vertices, tools, True, held)
        return verdict


ON_STACK = after("towel_09") - after("towel_09").mean(axis=0) + [-0.35, 0, 0.012]


def test_the_stages_come_in_order_and_only_the_stack_ends_the_episode():
    trial, flat = Trial("sim_laundry"), after("towel_09", 0)
    assert trial.hold(0.3 * flat + [0.35, 0, 0], held=True).stage == "retrieve"
    assert trial.hold(flat * [1, -1, 1]).stage == "flip"
    assert trial.hold(flat * [0.7, 1, 1]).stage == "flatten"
    assert trial.hold(flat).stage == "fold"
    trial.hold(after("towel_09"), held=True)
    verdict = trial.hold(after("towel_09"))
    assert (verdict.stage, verdict.success, verdict.finished) == ("stack", False, False)
    trial.hold(ON_STACK, held=True)
    assert (verdict := trial.hold(ON_STACK)).success and verdict.finished


def test_a_good_fold_counts_though_the_garment_never_lay_quite_flat():
    trial = Trial("sim_laundry")
    assert trial.hold(after("towel_09", 0) * [0.7, 1, 1]).stage == "flatten"
    trial.hold(ON_STACK, held=True)
    assert (verdict := trial.hold(ON_STACK)).success and verdict.stage == "stack"


def test_a_bad_fold_stands_only_once_the_arms_have_given_up():
    trial, half = Trial("sim_shirt"), after("towel_09", 1)
    for lift in np.arange(30) * 0.02:
        assert not trial.hold(half, 0.1, tools=AWAY + np.array([0, 0, lift])).finished
    assert not trial.hold(half, 1.5).finished
    assert (verdict := trial.hold(half, 1)).finished and not verdict.success


def test_a_fold_that_slides_after_it_was_let_go_is_unstable():
    trial = Trial("sim_shirt")
    trial.hold(after("towel_09"), held=True)
    trial.hold(after("towel_09"), 0.5)
    assert trial.hold(after("towel_09", shift=(0.06, 0, 0))).neatness == 1
