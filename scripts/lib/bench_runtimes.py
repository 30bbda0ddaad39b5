# SPDX-License-Identifier: GPL-2.0-only
"""The rows for Python and Java: what their frames cost, and whether other profilers agree."""

import json
import math
import re
import shutil
import zipfile
from collections import Counter
from pathlib import Path
from typing import Iterator

from lib.bench_tools import (COUNTED, HOST, RECORD, RINGPROF, ROOT, WORK, Line, Lines, Unmeasured,
                             Word, in_guest, peak_mb_without_rings, run)

JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")
# Each method is compiled by itself, and at the same moment in every run.
STEADY_JVM = ["-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:-Inline", "-XX:+UseSerialGC"]
PY_SPY = "py-spy=0.4"
PYTHON_TESTS = ["test_dataclasses", "test_difflib", "test_enum", "test_fractions", "test_pprint",
                "test_statistics", "test_typing"]

Stack = tuple[list[str], int]


def second_run_cost(measurement: str, *command: Word) -> float:
    """Instructions a sample. The first run has paid for what a recording does once for each file."""
    took = in_guest(["--icount"], measurement, *command)
    stacks = run(RINGPROF, "export", "-f", "folded", "runtime.rprof").splitlines()
    whole = sum(int(line.split()[-1]) for line in stacks
                if "[truncated]" not in line and line.count("down") >= 29)
    if whole < 0.97 * 2 * took["plain"] / 1e6:
        raise Unmeasured("the profile lacks samples or whole stacks")
    return (took["ringprof"] - took["plain"]) / (took["ringprof"] / 1e6)


def runtimes() -> Lines:
    """Each command spins for some 10,000 samples, since a few million instructions come or not."""
    steady: list[Word] = ["./steady", 3_400_000_000]
    python: list[Word] = ["python3", "-S", "steady.py"]
    commands: dict[str, list[Word]] = {
        "Instructions a sample, Python": [*python, "same", 500_000_000],
        "The same, 30 different functions": [*python, "different", 500_000_000],
        "Instructions a sample, Java": [JDK / "bin/java", *STEADY_JVM, "Steady", 1_250_000_000],
        "The same, interpreted": [JDK / "bin/java", "-Xint", "-XX:+UseSerialGC", "Steady", 100_000_000]}
    shutil.copy(ROOT / "tests/workloads/steady.py", WORK)
    run(JDK / "bin/javac", "-d", ".", ROOT / "tests/workloads/Steady.java")
    native = second_run_cost("runtime_cost", *steady)
    beside = f"steady.c {native:,.0f}"
    for what, command in commands.items():
        ours = second_run_cost("runtime_cost", *command)
        yield Line(what, f"{ours:,.0f}", beside, "at most twice that", 0 < ours <= 2 * native, COUNTED)
    ours = second_run_cost("bystander_cost", *steady)
    yield Line("The same, steady.c after a Python", f"{ours:,.0f}", beside, "within 2% of that",
               ours <= 1.02 * native, COUNTED)


def large_jvm() -> Lines:
    run(JDK / "bin/javac", "-d", ".", ROOT / "tests/workloads/Methods.java")
    peak = peak_mb_without_rings(*RECORD, "-F", 5000, "-o", "methods.rprof", "--", JDK / "bin/java",
                                 "-XX:-UseCodeCacheFlushing", "Methods", 20_000)
    rows = json.loads(run(RINGPROF, "report", "--json", "methods.rprof"))["rows"]
    seen = sum(row["function"].startswith("Copy") for row in rows)
    if seen < 19_000:
        raise Unmeasured(f"only {seen:,} methods have samples")
    yield Line("Peak memory, 20,000 Java methods", f"{peak:.0f} MB", "-", "under 100 MB", peak < 100, HOST)


def read_folded(text: str) -> Iterator[Stack]:
    for line in text.splitlines():
        stack, _, count = line.rpartition(" ")
        yield stack.split(";"), int(count)


def user_stacks(profile: str, comm: str) -> list[Stack]:
    return list(read_folded(run(RINGPROF, "export", "-f", "folded", "--user-only", "--comm", comm,
                                profile)))


def wholeness(what: str, stacks: list[Stack], unnamed: str, where: str) -> Line:
    """A stack that was cut short counts against it, whether or not it got as far as the runtime."""
    counts: Counter[bool] = Counter()
    for frames, count in stacks:
        is_faulty = any(frame == "[truncated]" or re.fullmatch(unnamed, frame) for frame in frames)
        if is_faulty or any(frame.endswith("_[j]") for frame in frames):
            counts[is_faulty] += count
    if counts.total() < 1000:
        raise Unmeasured(f"only {counts.total()} samples were in the runtime's code")
    share = counts[False] / counts.total()
    return Line(f"Whole and named, {what}", f"{share:.2%}", f"of {counts.total():,} samples",
                "at least 99%", share >= 0.99, where)


def agreement(ours: Counter[str], peer: str, theirs: Counter[str], where: str) -> Line:
    """Compares the shares of the functions that either profiler has among its top ten."""
    sizes = ours.total(), theirs.total()
    if min(sizes) < 500:
        raise Unmeasured(f"too few samples to compare: {sizes[0]}, and {sizes[1]} from {peer}")
    worst = 0.0
    with open(WORK / f"{peer}.tsv", "w") as table:
        for name in dict(ours.most_common(10) + theirs.most_common(10)):
            shares = ours[name] / sizes[0], theirs[name] / sizes[1]
            both = (ours[name] + theirs[name]) / sum(sizes)
            errors = (shares[0] - shares[1]) / math.sqrt(both * (1 - both) * sum(1 / n for n in sizes))
            print(name, *(f"{share:.2%}" for share in shares), f"{errors:+.1f}", sep="\t", file=table)
            worst = max(worst, abs(errors))
    return Line("Its top ten, standard errors apart", f"{worst:.1f}", f"{peer}, {sizes[1]:,} samples",
                "at most 3", worst <= 3, where)


def python_work() -> Lines:
    where = "guest, module"
    has_peer = bool(shutil.which("micromamba"))
    peer: list[Word] = ["./py-spy", "record", "-r", 25, "-f", "raw", "-o", "py-spy.folded", "--"]
    if has_peer:
        shutil.copy(Path(run(ROOT / "scripts/setup-runtime", PY_SPY).strip()) / "bin/py-spy", WORK)
    in_guest([], "python_tests", *(peer if has_peer else []), "python3", "-m", "test", *PYTHON_TESTS)
    stacks = user_stacks("python.rprof", "python3")
    # The evaluation loop has no frame of its own while it starts and ends, but then it calls none.
    yield wholeness("CPython's tests", [(frames[:-1], count) for frames, count in stacks],
                    "_PyEval_EvalFrameDefault", where)
    if not has_peer:
        yield Line("Its top ten", "-", "py-spy", "-", None, "py-spy needs micromamba to be installed")
        return
    ours: Counter[str] = Counter()
    theirs: Counter[str] = Counter()
    # py-spy has only Python's frames, and names them without their classes.
    for frames, count in stacks:
        if own := [frame for frame in frames if frame.endswith("_[j]")]:
            ours[own[-1].removesuffix("_[j]").split(".")[-1]] += count
    for frames, count in read_folded((WORK / "py-spy.folded").read_text()):
        if frames[-1]:
            theirs[frames[-1].split(" (")[0]] += count
    yield agreement(ours, "py-spy", theirs, where)


def java_work() -> Lines:
    with zipfile.ZipFile(JDK / "lib/src.zip") as archive:
        sources = [name for name in archive.namelist()
                   if name.startswith("java.desktop/") and name.endswith(".java")]
        archive.extractall(WORK / "jdk", sources)
    (WORK / "sources").write_text("".join(f"jdk/{name}\n" for name in sources))
    javac: list[Word] = [*RECORD, "-o", "javac.rprof", "--", JDK / "bin/javac", "-nowarn", "-d", "classes",
                         "--patch-module", "java.desktop=jdk/java.desktop", "@sources"]
    run(*javac)
    yield wholeness("javac", user_stacks("javac.rprof", "javac"), r".*0x[0-9a-f]+_\[j\]|n?method_\[j\]", HOST)
    run(*javac, "-J-XX:StartFlightRecording:filename=javac.jfr,settings=none,"
        "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=2ms")
    stacks = user_stacks("javac.rprof", "javac")
    ours: Counter[str] = Counter()
    # JFR has only the samples that are in a Java method itself.
    for frames, count in stacks:
        if found := re.fullmatch(r"((?:com|java|jdk|sun)\..*)_\[[ij]\]", frames[-1]):
            ours[found[1]] += count
    printed = run(JDK / "bin/jfr", "print", "--events", "jdk.ExecutionSample", "--stack-depth", 1,
                  "javac.jfr")
    theirs = Counter(re.findall(r"stackTrace = \[\s*([^(]+)\(", printed))
    # It drops those that meet a frame half made, which is all of some short methods', and that raises
    # every other share. So the top methods are compared only with each other.
    top = dict(ours.most_common(10) + theirs.most_common(10))
    yield agreement(Counter({name: ours[name] for name in top}), "JFR",
                    Counter({name: theirs[name] for name in top}), HOST)
