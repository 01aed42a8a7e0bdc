"""Runs programs for the benchmarks, and holds what was measured."""

import dataclasses
import operator
import os
import pathlib
import platform
import re
import resource
import subprocess
import time
from collections.abc import Callable, Sequence

BUILD = pathlib.Path(__file__).resolve().parents[2] / "build"
BIN = BUILD / "bin"
CORES = sorted(os.sched_getaffinity(0))

Command = Sequence[object]

# Runs a command with driftgate, simdjson and the C library kept from AVX-512.
AVX2_ALONE = [
    "env",
    f"LD_PRELOAD={BUILD / 'tools' / 'libavx2_alone.so'}",
    "SIMDJSON_FORCE_IMPLEMENTATION=haswell",
    "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ",
]


class Unmeasured(Exception):
    """A row cannot be measured; the others still are."""


@dataclasses.dataclass
class Ratio:
    """A line of the table of ratios."""

    HEADER = ["Work", "Beside", "Ours", "Theirs", "Ratio", "With AVX2 alone"]

    work: str
    beside: str
    ours: str
    theirs: str
    ratio: float
    avx2_ratio: float | None = None

    def cells(self) -> list[str]:
        ratios = ["" if r is None else f"{r:.3g}" for r in (self.ratio, self.avx2_ratio)]
        return [self.work, self.beside, self.ours, self.theirs, *ratios]


@dataclasses.dataclass
class Figure:
    """A measurement that has no peer."""

    HEADER = ["Measure", "Result"]

    what: str
    value: str

    def cells(self) -> list[str]:
        return [self.what, self.value]


@dataclasses.dataclass
class Usage:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    output: str


@dataclasses.dataclass
class Bench:
    work: pathlib.Path
    pools: pathlib.Path | None
    site: pathlib.Path | None
    runs: int

    def pool(self, role: str) -> pathlib.Path:
        """The "reference" or "current" pool of unsw-recon."""
        path = self.pools and self.pools / f"unsw-recon.{role}.csv.gz"
        if not path or not path.exists():
            raise Unmeasured(f"name the folder with unsw-recon.{role}.csv.gz with --pools")
        return path

    def made(self, name: str, make: Callable[[pathlib.Path], object]) -> pathlib.Path:
        """The path of an input, which make(path) writes unless an earlier run has."""
        path = self.work / name
        if not path.exists():
            self.work.mkdir(parents=True, exist_ok=True)
            draft = self.work / f"draft-{name}"
            make(draft)
            draft.rename(path)
        return path

    def best(self, command: Command, cores: int = 1) -> Usage:
        return self.best_of_each([command], cores)[0]

    def best_of_each(self, commands: Sequence[Command], cores: int = 1) -> list[Usage]:
        """The quickest run of each: by processor time on one core, and by the clock on more.

        The commands take turns, so that all meet the same noise.
        """
        turns = [[run(command, cores) for command in commands] for _ in range(self.runs)]
        seconds = operator.attrgetter("cpu_seconds" if cores == 1 else "wall_seconds")
        return [min(runs, key=seconds) for runs in zip(*turns)]


def run(command: Command, cores: int = len(CORES)) -> Usage:
    """Runs a whole process on so many cores, and says what it used."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    # A child's peak memory starts from its parent's, so a small parent must report it.
    done = subprocess.run(
        ["/usr/bin/time", "--format=\n%M", *map(str, command)],
        preexec_fn=lambda: os.sched_setaffinity(0, CORES[-cores:]),
        capture_output=True,
        text=True,
    )
    wall_seconds = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise Unmeasured(f"{command[0]} failed: {done.stderr[-2000:]}")
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Usage(cpu_seconds, wall_seconds, int(done.stderr.split()[-1]) / 1024, done.stdout)


def cpu_facts() -> str:
    return pathlib.Path("/proc/cpuinfo").read_text()


def has_avx2() -> bool:
    return " avx2 " in cpu_facts()


def hardware() -> str:
    name = re.search(r"model name\s*: (.*)", cpu_facts())
    vectors = "AVX-512" if " avx512f " in cpu_facts() else "no AVX-512"
    return f"{name[1] if name else platform.machine()}, {len(CORES)} cores, {vectors}."
