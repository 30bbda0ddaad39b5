# SPDX-License-Identifier: GPL-2.0-only
"""Running programs for scripts/bench, and measuring them."""

import ctypes
import json
import os
import re
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build/bench"
TOOLS = ROOT / "build/tools"
RINGPROF = ROOT / "build/ringprof"
PR_SET_CHILD_SUBREAPER = 36

Word = str | int | Path

COUNTED = "guest, module, instruction count"
HOST = "host, --source perf"
RECORD: list[Word] = [RINGPROF, "record", "--source", "perf"]


class Unmeasured(Exception):
    """Why a row has no figure."""


@dataclass
class Line:
    what: str
    ours: str
    peer: str
    target: str
    met: bool | None  # None: this machine cannot measure it
    where: str


Lines = Iterator[Line]


@dataclass
class Usage:
    wall: float
    cpu: float
    peak_mb: float


def run(*command: Word) -> str:
    done = subprocess.run([str(word) for word in command], cwd=WORK, errors="replace",
                          stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise Unmeasured(f"{Path(str(command[0])).name} failed: {done.stderr.strip()[-400:]}")
    return done.stdout


def info(profile: str) -> Any:
    return json.loads(run(RINGPROF, "info", "--json", profile))


def in_guest(options: list[str], *measurement: Word) -> dict[str, int]:
    # NUMA balancing would add work of its own, at moments that differ from run to run.
    lines = run(ROOT / "scripts/guest", "--timeout", 3000, "--work", WORK, *options,
                "--append", "numa_balancing=disable",
                "./bench-guest", *measurement).splitlines()
    return {name: int(number) for name, number in map(str.split, lines)}


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def reap_orphans() -> None:
    try:
        while True:
            os.wait()
    except ChildProcessError:
        pass


def measure(*command: Word) -> Usage:
    """The CPU time covers every descendant, orphans too. Nothing else may be running for us."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # An earlier row's orphans, such as a browser's, must not be charged to this command.
    reap_orphans()
    cpu, began = children_cpu(), time.monotonic()
    run("/usr/bin/time", "-f", "%M", "-o", "peak", *command)
    wall = time.monotonic() - began
    reap_orphans()
    return Usage(wall, children_cpu() - cpu, int((WORK / "peak").read_text()) * 1024 / 1e6)


def peak_mb_without_rings(*command: Word) -> float:
    """Of the command's own process. Its rings are resident from the start."""
    peak = rings = 0
    with subprocess.Popen([str(word) for word in command], cwd=WORK,
                          stderr=subprocess.DEVNULL) as process:
        own = Path(f"/proc/{process.pid}")
        while process.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", (own / "status").read_text()):
                peak = int(found[1])
            if not rings and peak:
                time.sleep(1)
                rings = sum(map(int, re.findall(r"perf_event\]\n(?:.*\n)*?Rss:\s*(\d+)",
                                                (own / "smaps").read_text())))
            time.sleep(0.05)
    if process.returncode:
        raise Unmeasured(f"{Path(str(command[0])).name} failed")
    return (peak - rings) * 1024 / 1e6
