# SPDX-License-Identifier: GPL-2.0-only
"""Measuring a recorder that is left running, with all its processes."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Iterator

from lib.bench_tools import WORK, Unmeasured, Word


@contextlib.contextmanager
def running(*command: Word) -> Iterator[int]:
    """Yields the pid, and ends the command's process group afterwards."""
    with subprocess.Popen([str(word) for word in command], cwd=WORK, start_new_session=True,
                          stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            if process.poll() is not None:
                raise Unmeasured(f"{Path(str(command[0])).name} ended early")
            os.killpg(process.pid, signal.SIGTERM)


def family(pid: int) -> Iterator[Path]:
    yield Path(f"/proc/{pid}")
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        yield from family(int(child))


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for process in family(pid)
               for path in process.glob("task/*/schedstat")) / 1e9


def kilobytes(path: Path, field: str) -> int:
    return sum(map(int, re.findall(rf"^{field}:\s*(\d+)", path.read_text(), re.MULTILINE)))


def memory_mb(pid: int, field: str) -> float:
    """The reader's `field` of /proc/PID/status, which counts its rings, with what the other
    processes have of their own and what --last holds."""
    reader, *others = family(pid)
    total = kilobytes(reader / "status", field)
    total += sum(kilobytes(process / "smaps_rollup", "Private_Dirty") for process in others)
    for descriptor in (reader / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "memfd:ringprof-last" in os.readlink(descriptor):
                total += descriptor.stat().st_blocks // 2
    return total * 1024 / 1e6


def descriptors(pid: int) -> int:
    return sum(len(os.listdir(process / "fd")) for process in family(pid))


def typical_use(pid: int, until: float) -> tuple[float, float]:
    """Megabytes and descriptors: the means of the ten seconds up to that time."""
    time.sleep(max(0, until - 10 - time.monotonic()))
    readings = []
    for _ in range(20):
        time.sleep(0.5)
        readings.append((memory_mb(pid, "VmRSS"), descriptors(pid)))
    memory, counts = zip(*readings)
    return sum(memory) / len(memory), sum(counts) / len(counts)
