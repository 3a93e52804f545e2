"""IK beside placo, on the same smooth and reachable paths, to the same tolerance."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from foldex_ros.config.urdf import Urdf
from foldex_ros.geometry import Array
from foldex_ros.kinematics import Chain
from foldex_ros.kinematics.chain import POSITION_TOLERANCE_M, ROTATION_TOLERANCE_RAD
from foldex_ros.kinematics.survey import POSES, STEP_S, smooth_paths
from foldex_ros.resources import share_dir

PATHS, ROUNDS, GOAL, GOAL_RATE = 1000, 3, 8, 0.99
ARMS = [
    ("piper", "base_link", "tool"),
    ("ur5", "base_link", "tool"),
    ("fr3", "fr3_link0", "fr3_hand_tcp"),
]


def solve_rate(chain: Chain, starts: Array, positions: Array, poses: Array) -> float:
    """Return the share of whole chunks solved within all limits, by Pinocchio's kinematics."""
    reached, wanted = chain.tool_transform(positions).reshape(-1, 4, 4), poses.reshape(-1, 4, 4)
    distances = np.linalg.norm(reached[:, :3, 3] - wanted[:, :3, 3], axis=1)
    turns = Rotation.from_matrix(reached[:, :3, :3].swapaxes(1, 2) @ wanted[:, :3, :3]).magnitude()
    steps = np.abs(np.diff(positions, axis=1, prepend=starts[:, None]))
    within = (positions >= chain.lower - 1e-6) & (positions <= chain.upper + 1e-6)
    within &= steps <= chain.max_velocity * STEP_S + 1e-6
    close = (distances <= POSITION_TOLERANCE_M) & (turns <= ROTATION_TOLERANCE_RAD)
    return float((close.reshape(PATHS, POSES) & within.all(axis=2)).all(axis=1).mean())


def compare(urdf: Path, base: str, tool: str, peer_python: str, folder: Path) -> None:
    chain = Chain.from_urdf(urdf, base, tool)
    paths = smooth_paths(chain, PATHS)
    starts, poses = paths[:, 0].copy(), chain.tool_transform(paths[:, 1:])
    bare = Urdf.read(urdf).root  # placo wants every mesh, and rejects a mimic of a masked joint.
    for parent in list(bare):
        parent[:] = [child for child in parent if child.tag not in ("visual", "collision", "mimic")]
    ElementTree.ElementTree(bare).write(folder / "arm.urdf")
    job, answer = folder / "job.npz", folder / "answer.npz"
    np.savez(
        job,
        urdf=str(folder / "arm.urdf"),
        base=base,
        tool=tool,
        joint_names=chain.joint_names,
        starts=starts,
        max_steps=chain.max_velocity * STEP_S,
        poses=poses,
        tolerances=[POSITION_TOLERANCE_M, ROTATION_TOLERANCE_RAD],
    )

    chain.solve_path(poses[0], starts[0], STEP_S)
    seconds: dict[str, float] = {}
    solved: dict[str, Array] = {}
    for _ in range(ROUNDS):
        started_s = time.process_time()
        ours = [
            chain.solve_path(*pair, STEP_S).positions for pair in zip(poses, starts, strict=True)
        ]
        results = {"ours": (np.array(ours), time.process_time() - started_s)}
        for seeding in ("previous", "extrapolate", "previous, bounded"):
            peer = Path(__file__).parent / "peers" / "placo_ik.py"
            subprocess.run([peer_python, "-P", peer, job, answer, seeding], check=True)
            with np.load(answer) as file:
                results[f"placo, seed: {seeding}"] = file["positions"], float(file["seconds"])
        for name, (solved[name], spent_s) in results.items():
            seconds[name] = min(spent_s, seconds.get(name, np.inf))

    rates = {
        name: solve_rate(chain, starts, positions, poses) for name, positions in solved.items()
    }
    print(f"{urdf.stem}, {len(chain.joint_names)} joints")
    for name, spent_s in seconds.items():
        print(
            f"  {name:32} {1e6 * spent_s / PATHS / POSES:6.2f} µs a pose  {rates[name]:8.2%} solved"
        )
    ours_s, our_rate = seconds.pop("ours"), rates.pop("ours")
    ratio = min(seconds.values()) / ours_s
    verdict = "met" if ratio >= GOAL and our_rate >= GOAL_RATE else "MISSED"
    print(
        f"  {ratio:.1f} times the fastest placo (goal {GOAL}, solving {GOAL_RATE:.0%}): {verdict}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="a Python that can import placo")
    parser.add_argument("--arm", nargs=3, action="append", metavar=("URDF", "BASE", "TOOL"))
    options = parser.parse_args()
    arms = options.arm or [(share_dir() / "urdf" / f"{name}.urdf", *links) for name, *links in ARMS]
    with tempfile.TemporaryDirectory() as folder:
        for urdf, base, tool in arms:
            compare(Path(urdf), base, tool, options.peer_python, Path(folder))


if __name__ == "__main__":
    main()
