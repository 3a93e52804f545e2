"""A trial's garment and scene reach the simulator and the bag, across processes."""

from pathlib import Path

import numpy as np

from foldex_ros.episodes import layout
from foldex_ros.episodes.reader import read_messages


def test_the_named_garment_lies_in_the_basket_as_the_trial_begins(start):
    named = "--instance", "pants_02", "--scene", "cluttered"
    run = start(*named, cell="sim_laundry", changes={"task.time_limit_s": 1})
    (trial,) = run.finish()
    assert (trial["object_category"], trial["termination"]) == ("pants", "time_limit")
    cloths = [message for _, _, message in read_messages(Path(trial["bag"]), [layout.CLOTH])]
    assert (cloths[0].instance, cloths[0].scene) == ("pants_02", "cluttered")
    x, _, z = cloths[0].vertices.reshape(-1, 3).T
    assert np.median(x) > 0.25 and z.max() < 0.15 and cloths[0].triangles.max() == len(x) - 1
