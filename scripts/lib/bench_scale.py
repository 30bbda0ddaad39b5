# SPDX-License-Identifier: GPL-2.0-only
"""The rows of scripts/bench for a server, large programs and many files."""

import json
import re
import shutil
from pathlib import Path

from lib.bench_tools import (COUNTED, HOST, RECORD, RINGPROF, ROOT, TOOLS, WORK, Line, Lines,
                             Unmeasured, Word, in_guest, info, measure, peak_mb_without_rings, run)

MINUTES_A_DAY = 1440


def unpack(package: str) -> Path:
    """Installing it would start a server, or add its debug files to every other row."""
    if not (WORK / package).exists():
        run("apt-get", "-qq", "download", package)
        archive = next(WORK.glob(f"{package}_*.deb"))
        run("dpkg-deb", "--extract", archive, package)
        archive.unlink()
    return WORK / package


def postgres() -> Lines:
    unpack("postgresql-15")
    unpack("postgresql-client-15")
    rate = in_guest(["--icount"], "postgres", 80_000)
    profile = info("postgres.rprof")
    if profile["lost"] or profile["complete"] < 0.99 * profile["user_stacks"]:
        raise Unmeasured("the profile lacks samples or complete stacks")
    ours, peer, dwarf = (1 - rate[name] / rate["plain"] for name in ("ringprof", "perf", "dwarf"))
    yield Line("Throughput lost, PostgreSQL", f"{ours:.1%}", f"perf record -g {peer:.1%}",
               "at most twice perf's", ours <= 2 * peer, COUNTED)
    yield Line("The same", f"{ours:.1%}", f"perf dwarf {dwarf:.1%}", "less than perf's",
               ours < dwarf, COUNTED)


def debug_mb(file: Path) -> float:
    """What its DWARF unpacks to."""
    sizes = re.findall(r"ZLIB, ([0-9a-f]+),", run("readelf", "--section-details", "--wide", file))
    return sum(int(size, 16) for size in sizes) / 1e6


def large_debug() -> Lines:
    largest = max(unpack("librados2-dbg").rglob("*.debug"), key=lambda file: file.stat().st_size)
    run("gcc", "-O2", "-o", "rados", ROOT / "tests/workloads/rados.c", "-l:librados.so.2")
    in_guest(["--icount"], "large_debug", 200)
    counts = info("large-debug.rprof")
    rows = json.loads(run(RINGPROF, "report", "--json", "--by", "module,file", "large-debug.rprof"))
    if not any("libceph-common" in row["module"] and row["file"] for row in rows["rows"]):
        raise Unmeasured("the profile has no lines in Ceph's library")
    size = debug_mb(largest)
    yield Line(f"Lost while {size:.0f} MB of DWARF is read",
               f"{counts['lost']:,} of {counts['samples']:,}", "-", "none, of 200 MB or more",
               size >= 200 and not counts["lost"] and not counts["shortened"], COUNTED)


def large_library() -> Lines:
    (WORK / "large.cc").write_text(
        '#include <regex>\nbool has(const char *s) { return std::regex_search(s, std::regex("a")); }\n')
    compile_it = "for _ in 1 2 3 4 5; do clang++ -O2 -c large.cc; done"
    peak = peak_mb_without_rings(*RECORD, "-F", 4000, "-o", "clang.rprof", "--", "sh", "-c", compile_it)
    yield Line("Peak memory, clang++ at 4,000 Hz", f"{peak:.0f} MB", "-", "under 100 MB", peak < 100,
               HOST)


def many_mappings() -> Lines:
    run("gcc", "-O2", "-o", "mappings", ROOT / "tests/workloads/mappings.c")
    took = in_guest(["--icount"], "mappings", 100, 15_100, 60_100)
    few, many = ((took[f"ringprof-{count}"] - took[f"plain-{count}"] -
                  took["ringprof-100"] + took["plain-100"]) / (count - 100)
                 for count in (15_100, 60_100))
    yield Line("Instructions a mapping, of 60,000", f"{many:,.0f}", f"of 15,000: {few:,.0f}",
               "within a fifth of that", many <= 1.2 * few, COUNTED)


def many_files() -> Lines:
    folder = WORK / "day"
    folder.mkdir(exist_ok=True)
    files = [folder / f"{minute:04}.rprof" for minute in range(MINUTES_A_DAY)]
    for minute, file in enumerate(files):
        run(TOOLS / "make_profile", file, "--minute", minute, 60_000, 20_000)
    size = sum(file.stat().st_size for file in files) / 1e6
    half = len(files) // 2
    commands: dict[str, list[Word]] = {
        "report": ["report", *files],
        "report --tree": ["report", "--tree", *files],
        "diff": ["diff", *files[:half], "vs", *files[half:]],
        **{name: ["export", "-f", name, "-o", "day.out", *files]
           for name in ("folded", "pprof", "flamegraph")}}
    for name, command in commands.items():
        usage = measure(RINGPROF, *command)
        yield Line(f"A day of files, {name}", f"{usage.peak_mb:.0f} MB, {usage.wall:.0f} s",
                   f"(files: {size:.0f} MB)", "under 300 MB", usage.peak_mb < 300, "host")
    shutil.rmtree(folder)
