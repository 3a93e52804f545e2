"""Frees the shared memory that Fast DDS leaves when a process is killed: 70 MB for a camera."""

from contextlib import suppress
from pathlib import Path

from foldex_ros.episodes.disk import try_lock

FOLDER = Path("/dev/shm")
_NAME = "fast*s_" + "[0-9a-f]" * 16


def reclaim(since_s: float) -> None:
    """Remove those made since then that have no owner. One locks its file before it makes one."""
    for segment in FOLDER.glob(_NAME):
        lock = segment.with_name(f"{segment.name}_el")
        with suppress(OSError), lock.open("rb") as file:
            if lock.stat().st_mtime >= since_s and try_lock(file):
                segment.unlink()
                lock.unlink()
