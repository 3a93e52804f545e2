"""Trials with the policy server in another network namespace, over a link that goes wrong.

It runs in namespaces of its own, which reach nothing else, and needs `unshare` and `ip`. The link
is two TUN devices, between which whole packets are delayed or dropped, so TCP itself is tested.
"""

import argparse
import fcntl
import heapq
import os
import random
import secrets
import select
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.running import FOLDEX
from benchmarks.watched import Watched, real_timeouts, watched
from foldex_ros.config.policy_files import KEY_VARIABLE
from foldex_ros.graph.children import started
from foldex_ros.graph.processes import Process
from foldex_ros.messages import Trial

ROBOT, SERVER = "192.0.2.1", "192.0.2.2"  # Reserved for documentation, and so nobody's.
_TUNSETIFF, _TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


@dataclass(frozen=True)
class Weather:
    delay_s: float = 0.0
    """Each way."""
    jitter_s: float = 0.0
    loss: float = 0.0
    partition_s: float = 0.0


CASES = {
    "a clean link": Weather(),
    "20 ms each way": Weather(0.02),
    "50 ± 40 ms": Weather(0.05, 0.04),
    "150 ms": Weather(0.15),
    "5 ms, 2% lost": Weather(0.005, loss=0.02),
    "20 ± 10 ms, 10% lost": Weather(0.02, 0.01, 0.1),
    "cut for 0.5 s": Weather(partition_s=0.5),
    "cut for 1.3 s": Weather(partition_s=1.3),
    "cut for 5 s": Weather(partition_s=5),
}


class Link:
    def __init__(self, server_pid: int) -> None:
        self.weather = Weather()
        one, other = (_tun(name) for name in ("robot", "server"))
        self._across = {one: other, other: one}
        there = f"nsenter --net --target {server_pid}"
        for command in (
            f"ip link set server netns {server_pid}",
            f"ip address add {ROBOT} peer {SERVER} dev robot",
            f"{there} ip address add {SERVER} peer {ROBOT} dev server",
            f"{there} ip link set server up",
            "ip link set robot up",
            "ip link set lo up",
        ):
            subprocess.run(command.split(), check=True)
        threading.Thread(target=self._carry, daemon=True).start()

    def _carry(self) -> None:
        with suppress(OSError):  # The far end goes when the server does.
            self._carry_for_ever()

    def _carry_for_ever(self) -> None:
        draw, flying = random.Random(0), list[tuple[float, int, bytes]]()
        while True:
            wait_s = max(flying[0][0] - time.monotonic(), 0) if flying else None
            for end in select.select(list(self._across), [], [], wait_s)[0]:
                packet, weather = os.read(end, 65536), self.weather
                late_s = weather.delay_s + draw.uniform(-1, 1) * weather.jitter_s
                if draw.random() >= weather.loss:
                    heapq.heappush(flying, (time.monotonic() + late_s, self._across[end], packet))
            while flying and flying[0][0] <= time.monotonic():
                os.write(*heapq.heappop(flying)[1:])


def _tun(name: str) -> int:
    descriptor = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(descriptor, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _TUN_WITHOUT_HEADER))
    return descriptor


def _trial(cell: Watched, link: Link, weather: Weather, seed: int) -> tuple[str, bool]:
    cell.run_until(Trial(seed), random.Random(seed).uniform(0.3, 2.5))
    link.weather = Weather(loss=1) if weather.partition_s else weather
    cell.bus.spin(weather.partition_s or 60, lambda: cell.results)
    link.weather = Weather()
    cell.bus.spin(60, lambda: cell.results)
    episode, course = cell.results[0], cell.arms.course()
    result = "folded" if episode.status == "success" else episode.termination
    timing = f"worst latency {episode.worst_latency_s:.2f} s, starved {episode.starved_s:.2f} s"
    return f"{result}; {timing}; {course}", course.safe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2, help="of each case")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options, safe = parser.parse_args(), True
    if not options.inside:
        again = sys.executable, "-m", "benchmarks.network", "--inside", *sys.argv[1:]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again])
    os.environ[KEY_VARIABLE] = secrets.token_hex(16)
    serve = ["unshare", "--net", str(FOLDEX), "serve", "towel", "--host", "0.0.0.0"]
    with (
        started([Process("server", serve, dict(os.environ))]) as server,
        tempfile.TemporaryDirectory() as out,
    ):
        while Path(f"/proc/{server['server'].pid}/ns/net").samefile("/proc/self/ns/net"):
            time.sleep(0.01)
        link, path = Link(server["server"].pid), real_timeouts(Path(out), {})
        with watched({"cell": str(path), "server": f"ws://{SERVER}:8000", "out": out}) as cell:
            for index, (name, weather) in enumerate(CASES.items()):
                for seed in range(100 * index, 100 * index + options.trials):
                    text, fine = _trial(cell, link, weather, seed)
                    safe &= fine
                    print(f"{name}: {text}", flush=True)
    sys.exit(not safe)


if __name__ == "__main__":
    main()
