"""Seeded samples of what a chain can do, for `foldex arm check` and the benchmarks."""

import numpy as np

from foldex_ros.geometry import Array
from foldex_ros.kinematics.chain import Chain

POSES, STEP_S = 50, 1 / 30


def ranges(chain: Chain) -> tuple[Array, Array]:
    """Return the limits, cut down to the turn in the middle of them."""
    middle = np.where(
        np.isinf(chain.upper), 0, chain.lower.clip(-99, 99) + chain.upper.clip(-99, 99)
    )
    return np.maximum(chain.lower, middle / 2 - np.pi), np.minimum(chain.upper, middle / 2 + np.pi)


def smooth_paths(chain: Chain, count: int, seed: int = 0) -> Array:
    """Return (count, POSES + 1, joints): sines of up to 1 rad/s, anywhere within the limits."""
    random, (lower, upper) = np.random.default_rng(seed), ranges(chain)
    shape = (count, 1, len(lower))
    amplitude = np.minimum(random.uniform(0.1, 0.5, shape), 0.4 * (upper - lower))
    centre = random.uniform(lower + 1.1 * amplitude, upper - 1.1 * amplitude)
    frequency = random.uniform(0.5, 2.0, shape) * np.minimum(1, 0.9 * chain.max_velocity)
    times_s = STEP_S * np.arange(POSES + 1)[:, None]
    return centre + amplitude * np.sin(frequency * times_s + random.uniform(0, 7, shape))
