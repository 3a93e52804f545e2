"""A moving task, its shift and its oracle work across processes, and the things never wait."""

from pathlib import Path

import numpy as np
from support import PATIENT, edited, moving_cell

from foldex_ros.episodes import layout
from foldex_ros.episodes.reader import read_messages


def test_the_named_task_runs_under_its_shift(start, tmp_path):
    cell = moving_cell(tmp_path, {k: v for k, v in PATIENT.items() if not k.startswith("task.")})
    (other := tmp_path / "other").mkdir()
    task = edited(other, "tasks/ring_spinning_bar", {"time_limit_s": 1.5})
    (trial,) = start("--task", task, "--shift", "all", "--seed", "1", cell=cell).finish()
    assert (trial["task"], trial["shift"], trial["object_speed"]) == (
        "ring_spinning_bar",
        "all",
        1.56,
    )
    assert trial["object_instance"] in ("bar_09", "bar_10")
    assert (trial["termination"], trial["stage"]) == ("time_limit", "1. pick bar")
    seen = [message for _, _, message in read_messages(Path(trial["bag"]), [layout.THINGS])]
    assert {each.instance for each in seen} == {trial["object_instance"]}
    turned = np.ptp(np.unwrap([each.poses[3] for each in seen[:8]]))
    assert np.isclose(turned, np.radians(35) * 1.56 * (seen[7].elapsed_s - seen[0].elapsed_s))
    assert turned > 0
