"""Running commands in turn, and printing what they cost."""
import json
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Optional, Sequence, Union

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
SCRATCH = BUILD / "bench"
DETSHIM = BUILD / "detshim"
SOFT = "instructions:soft"

Words = Sequence[Union[str, Path]]


class Cost(NamedTuple):
    cpu: float  # seconds, of the whole process tree
    elapsed: float
    peak: float  # MiB, of the largest process


@dataclass
class Command:
    words: Words
    variables: Sequence[str] = field(default_factory=list)
    output: Optional[Path] = None  # a folder, emptied before each run

    def under_shim(self, output: str, build: Path = BUILD, **settings: str) -> "Command":
        folder = SCRATCH / output
        settings = {"quiet": "1", "dir": str(folder), **settings}
        added = [f"DETSHIM_{name.upper()}={value}" for name, value in settings.items()]
        preload = f"LD_PRELOAD={build / 'libdetshim.so'}"
        return Command(self.words, [*self.variables, preload, *added], folder)

    def in_series(self, output: str, runs: int, build: Path = BUILD) -> "Command":
        folder = SCRATCH / output
        options: Words = ["-n", str(runs), "-o", folder, "--no-report", "--counter", SOFT, "--hooks", "none"]
        return Command([build / "detshim", "run", *options, "--", *self.words], self.variables, folder)

    def under_heaptrack(self) -> "Command":
        folder = SCRATCH / "heaptrack"
        return Command(["heaptrack", "-o", folder / "trace", *self.words], self.variables, folder)

    def under_cachegrind(self) -> "Command":
        options = ["--tool=cachegrind", "--cache-sim=no", "--trace-children=yes",
                   "--cachegrind-out-file=/dev/null"]
        return Command(["valgrind", *options, *self.words], self.variables)

    def under_callgrind(self) -> "Command":
        folder = SCRATCH / "callgrind"
        options = ["--tool=callgrind", f"--callgrind-out-file={folder / 'out'}"]
        return Command(["valgrind", *options, *self.words], self.variables, folder)

    def run(self) -> Cost:
        if self.output:
            shutil.rmtree(self.output, ignore_errors=True)
            self.output.mkdir(parents=True)
        figures = SCRATCH / "cost"
        words = [BUILD / "tests/bench/cost", figures, "env", *self.variables, *self.words]
        result = subprocess.run(words, cwd=SCRATCH, stdin=subprocess.DEVNULL,
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
        if result.returncode:
            sys.exit(f"failed: {' '.join(map(str, words[2:]))}\n{result.stderr.decode()[-2000:]}")
        cpu, elapsed, peak = map(float, figures.read_text().split())
        return Cost(cpu, elapsed, peak / 1024)


def interleave(repeats: int, *commands: Command) -> list[Cost]:
    """Each command's medians. They take turns, so that a slow spell of the machine hits all."""
    rounds = [[command.run() for command in commands] for _ in range(repeats)]
    return [Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds)]


def checked_report(folder: str) -> dict[str, Any]:
    """A run that lost records or left the translator would look faster than it is."""
    report: dict[str, Any] = json.loads(subprocess.check_output([DETSHIM, "report", "--json", SCRATCH / folder]))
    if not report["complete"] or (report["counter"] == SOFT and not report["exact"]):
        sys.exit(f"the run in {SCRATCH / folder} is incomplete or not exact")
    return report


def size_of(folder: str) -> int:
    return sum(path.stat().st_size for path in (SCRATCH / folder).iterdir())


class Table:
    """Prints rows as they come."""

    def __init__(self, title: str, target: str, *headings: str) -> None:
        self.widths = [22, *(max(len(heading), 7) for heading in headings[1:])]
        print(f"\n{title}\nTarget: {target}\n")
        self.row(*headings)

    def row(self, name: str, *cells: Union[str, float]) -> None:
        texts = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
        aligned = (text.rjust(width) for text, width in zip(texts, self.widths[1:]))
        print(name.ljust(self.widths[0]), *aligned, sep="  ", flush=True)
