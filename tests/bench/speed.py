"""The targets for speed, each beside the plain run, Cachegrind and an earlier release."""
import os
import subprocess
from argparse import Namespace
from pathlib import Path
from statistics import geometric_mean, median
from typing import Callable, NamedTuple, Optional, Union

from measuring import BUILD, SCRATCH, SOFT, Command, Table, checked_report, interleave
from workloads import BUILDS, COUNTING, GENERATED, PROCESSES, SHORT, SOURCES, TRACING, Workloads, chosen

RELEASE = "44c9fdb"
LATER_RUNS = 10
# A short program is run this many times as often, since a single time says little.
SHORT_REPEATS = 3


class Ratios(NamedTuple):
    """CPU times over the plain run's. None is what was not measured."""
    ours: float
    release: Optional[float]
    peer: Optional[float]


def build_release() -> Optional[Path]:
    """Its build folder, or None if the history does not hold it."""
    folder = SCRATCH / RELEASE
    if not (folder / "Makefile").exists():
        archive = subprocess.run(["git", "-C", SOURCES.parent.parent, "archive", RELEASE],
                                 capture_output=True, check=False)
        if archive.returncode:
            print(f"\nNOT MEASURED: commit {RELEASE}, which is not in this checkout's history")
            return None
        folder.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", folder, "BUILD=build", "all"], check=True)
    return folder / "build"


def cpu_times(repeats: int, *commands: Optional[Command]) -> list[Optional[float]]:
    costs = iter(interleave(repeats, *filter(None, commands)))
    return [next(costs).cpu if command else None for command in commands]


def ratios_of(plain: Optional[float], ours: Optional[float], *others: Optional[float]) -> tuple[float, Ratios]:
    assert plain and ours
    release, peer = (time / plain if time else None for time in others)
    return plain, Ratios(ours / plain, release, peer)


class Speed:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.release = None if options.no_release else build_release()

    def cachegrind(self, plain: Command) -> Optional[Command]:
        return None if self.options.no_cachegrind else plain.under_cachegrind()

    def counting(self, plain: Command, repeats: int) -> tuple[float, Ratios]:
        ours, release = (build and plain.under_shim(name, build, counter=SOFT, hooks="none")
                         for name, build in [("soft", BUILD), ("release", self.release)])
        times = cpu_times(repeats, plain, ours, release, self.cachegrind(plain))
        checked_report("soft")
        return ratios_of(*times)

    def later_runs(self, plain: Command, repeats: int) -> tuple[float, Ratios]:
        """The difference between a longer and a shorter series, so `detshim run` itself counts."""
        series = [build and plain.in_series(name, runs, build)
                  for name, build in [("series", BUILD), ("release", self.release)]
                  for runs in (2, 2 + LATER_RUNS)]
        peer, *times = cpu_times(repeats, self.cachegrind(plain), *[plain] * LATER_RUNS, *series)
        base, times = median(filter(None, times[:LATER_RUNS])), times[LATER_RUNS:]
        checked_report(f"series/{2 + LATER_RUNS:04}")
        ours, release = (longer and shorter and (longer - shorter) / LATER_RUNS
                         for shorter, longer in (times[:2], times[2:]))
        return ratios_of(base, ours, release, peer)

    def tracing(self, plain: Command, repeats: int) -> tuple[float, Ratios]:
        ours, release = (build and plain.under_shim(name, build, counter="zero")
                         for name, build in [("zero", BUILD), ("release", self.release)])
        times = cpu_times(repeats, plain, ours, release, plain.under_heaptrack())
        checked_report("zero")
        return ratios_of(*times)


def ratio_itself(ratios: Ratios) -> Optional[float]:
    return ratios.ours


def share_of_release(ratios: Ratios) -> Optional[float]:
    return ratios.release and (ratios.ours - 1) / (ratios.release - 1)


def share_of_peer(ratios: Ratios) -> Optional[float]:
    return ratios.peer and (ratios.ours - 1) / (ratios.peer - 1)


class Target(NamedTuple):
    title: str
    workloads: Workloads
    limit: float
    measure: Callable[[Speed, Command, int], tuple[float, Ratios]] = Speed.counting
    figure: Callable[[Ratios], Optional[float]] = ratio_itself
    peer: str = "Cachegrind"
    of_mean: bool = False


FIGURE_NAMES = {ratio_itself: "detshim's ratio", share_of_release: f"its share of what {RELEASE} adds",
                share_of_peer: "its share of what heaptrack adds"}
TARGETS = {
    "short": Target("One short run with nothing cached", SHORT, 0.5, figure=share_of_release),
    "builds": Target("Builds, starting cold", BUILDS, 2.0),
    "later-runs": Target("The later runs of `run -n`", SHORT, 2.0, Speed.later_runs),
    "processes": Target("Many processes", PROCESSES, 3.0),
    "generated": Target("Generated code", GENERATED, 2.0),
    "long": Target("Long workloads", COUNTING, 1.3, of_mean=True),
    "stacks": Target("Tracing with stacks and the `zero` counter", TRACING, 0.15, Speed.tracing,
                     share_of_peer, "heaptrack"),
}


def cells(ratios: Ratios, target: Target, judged: bool) -> list[Union[str, float]]:
    figure = target.figure(ratios)
    verdict = "" if figure is None or not judged else "met" if figure <= target.limit else "MISSED"
    return [*("-" if cell is None else cell for cell in (*ratios, figure)), verdict]


def mean_of(rows: list[Ratios]) -> Ratios:
    ours, release, peer = (None if None in column else geometric_mean(column) for column in zip(*rows))
    assert ours
    return Ratios(ours, release, peer)


def speed(options: Namespace) -> None:
    measurer = Speed(options)
    for target in map(TARGETS.__getitem__, options.targets):
        commands = list(chosen(options, target.workloads))
        if not commands:
            continue
        table = Table(f"{target.title}: CPU time as a ratio to the plain run",
                      f"{FIGURE_NAMES[target.figure]} is at most {target.limit}",
                      "", "plain ms", "detshim", RELEASE, target.peer, "figure", "")
        is_short = target.workloads in (SHORT, PROCESSES) and target.measure is Speed.counting
        repeats = options.repeats * (SHORT_REPEATS if is_short else 1)
        rows = []
        for name, plain in commands:
            seconds, ratios = target.measure(measurer, plain, repeats)
            table.row(name, round(seconds * 1e3), *cells(ratios, target, not target.of_mean))
            rows.append(ratios)
        if target.of_mean:
            table.row("geometric mean", "", *cells(mean_of(rows), target, True))
