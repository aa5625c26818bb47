"""Measures detshim beside the plain run, Valgrind and heaptrack. `make bench` calls this."""
import argparse
import platform
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from statistics import geometric_mean

from measuring import BUILD, DETSHIM, SCRATCH, SOFT, Command, Table, checked_report, interleave, size_of
from profiles import profiles
from speed import TARGETS, speed
from suites import suites
from workloads import COUNTING, EVERY, FURTHER, PARALLEL, TRACING, Workloads, chosen


def allocating(processes: int, threads: int, rounds: int) -> Command:
    return Command([BUILD / "tests/bench/threads", *map(str, (processes, threads, rounds))])


def compare_counting(options: Namespace, workloads: Workloads, target: str) -> None:
    tools = ["detshim"] if options.no_cachegrind else ["detshim", "Cachegrind"]
    table = Table(f"Counting with {SOFT} and no hooks, as ratios to the plain run", target,
                  "", "plain s", *(f"{tool} {what}" for tool in tools for what in ("CPU", "peak")))
    rows = []
    for name, plain in chosen(options, workloads):
        commands = [plain.under_shim("soft", counter=SOFT, hooks="none"), plain.under_cachegrind()]
        base, *costs = interleave(options.repeats, plain, *commands[:len(tools)])
        checked_report("soft")
        rows.append([part for cost in costs for part in (cost.cpu / base.cpu, cost.peak / base.peak)])
        table.row(name, base.cpu, *rows[-1])
    table.row("geometric mean", "", *map(geometric_mean, zip(*rows)))


def counting(options: Namespace) -> None:
    compare_counting(options, COUNTING, "CPU at most 1.3 as a geometric mean, and none above 2.2")


def further(options: Namespace) -> None:
    compare_counting(options, FURTHER, "the same, on other programs")


def schedule(options: Namespace) -> None:
    for title, workloads, limit in [("Long workloads", COUNTING, 1.1), ("Parallel ones", PARALLEL, 1.3)]:
        table = Table(f"{title} with +schedule and no hooks, beside the translator without it",
                      f"CPU at most {limit}; elapsed time close to CPU time",
                      "", "without, s", "CPU", "elapsed / CPU")
        for name, plain in chosen(options, workloads):
            free, turns = interleave(options.repeats, plain.under_shim("free", counter=SOFT, hooks="none"),
                                     plain.under_shim("turns", defuse="+schedule", hooks="none"))
            if checked_report("turns")["schedule"]["given_up"]:
                sys.exit(f"the schedule of {name} was given up")
            table.row(name, free.cpu, turns.cpu / free.cpu, turns.elapsed / turns.cpu)


def tracing(options: Namespace) -> None:
    table = Table("Hooks with default stacks: CPU time, then peak memory, as ratios to the plain run",
                  "`zero` adds at most 0.15 of what heaptrack adds; `soft` is no slower than heaptrack",
                  "", "plain s", "zero", "soft", "heaptrack", "zero's share",
                  "zero peak", "soft peak", "heaptrack peak")
    reading = []
    for name, plain in chosen(options, TRACING):
        base, zero, soft, peer = interleave(
            options.repeats, plain, plain.under_shim("zero", counter="zero"),
            plain.under_shim("soft", counter=SOFT), plain.under_heaptrack())
        table.row(name, base.cpu, *(cost.cpu / base.cpu for cost in (zero, soft, peer)),
                  (zero.cpu - base.cpu) / (peer.cpu - base.cpu),
                  *(cost.peak / base.peak for cost in (zero, soft, peer)))
        checked_report("zero")
        calls = sum(function["calls"] for function in checked_report("soft")["allocator"])
        ours, theirs = interleave(options.repeats, Command([DETSHIM, "report", "soft"]),
                                  Command(["heaptrack_print", *(SCRATCH / "heaptrack").iterdir()]))
        reading.append((name, calls / 1e6, size_of("soft") / calls,
                        ours.cpu, theirs.cpu, ours.peak, theirs.peak))
    table = Table("The trace of the `soft` run, and reading it",
                  "at most 8 bytes a call; `report` is no slower than heaptrack_print",
                  "", "M calls", "bytes a call", "report s", "heaptrack_print s",
                  "report MiB", "heaptrack_print MiB")
    for row in reading:
        table.row(*row)


def start_up(options: Namespace) -> None:
    table = Table("Start-up of /bin/true, with the default hooks", "at most 15 ms more; a small file",
                  "", "added CPU ms", "added elapsed ms", "trace bytes")
    plain = Command(["/bin/true"])
    for counter in ("auto", SOFT, "zero"):
        base, cost = interleave(10 * options.repeats, plain, plain.under_shim("true", counter=counter))
        table.row(counter, (cost.cpu - base.cpu) * 1e3, (cost.elapsed - base.elapsed) * 1e3,
                  size_of("true"))


def threads(options: Namespace) -> None:
    """Two processes share nothing, so they show what the machine itself makes of two busy CPUs."""
    table = Table("CPU nanoseconds for each malloc or free, and ratios to one thread",
                  "at most 1.15 for 2 threads", "", "1 thread", "2 threads", "2 processes")
    for name, rounds, settings in [("plain", 50_000_000, {}),
                                   ("zero", 5_000_000, {"counter": "zero"}),
                                   ("soft", 5_000_000, {"counter": SOFT}),
                                   ("soft, no hooks", 50_000_000, {"counter": SOFT, "hooks": "none"})]:
        commands = [allocating(*shape, rounds) for shape in [(1, 1), (1, 2), (2, 1)]]
        if settings:
            commands = [command.under_shim("threads", **settings) for command in commands]
        one, *pairs = interleave(3 * options.repeats, *commands)
        table.row(name, one.cpu * 1e9 / (2 * rounds), *(pair.cpu / 2 / one.cpu for pair in pairs))


def scaling(options: Namespace) -> None:
    table = Table("Longer and more runs", "memory stays level, and so does the time for a record",
                  "", "shim MiB", "report MiB", "aggregate MiB", "report ns", "aggregate ns")
    for runs, calls in [(2, 2_000_000), (8, 2_000_000), (2, 20_000_000)]:
        folder = f"runs-{runs}-{calls}"
        shim = [allocating(1, 1, calls // 2).under_shim(f"{folder}/{number}", counter=SOFT).run()
                for number in range(runs)]
        report, aggregate = interleave(options.repeats, Command([DETSHIM, "report", f"{folder}/0"]),
                                       Command([DETSHIM, "aggregate", folder]))
        table.row(f"{runs} runs of {calls // 10**6} M calls", shim[0].peak, report.peak, aggregate.peak,
                  report.cpu * 1e9 / calls, aggregate.cpu * 1e9 / (runs * calls))


def reads(_options: Namespace) -> None:
    if platform.machine() != "x86_64":
        print("\nThe cost of a hardware read is not measured: the model PMU needs x86-64")
        return
    table = Table("Instructions for one hardware read, beyond `zero`, single-stepped on the model PMU",
                  "at most 11, and 22 with interrupts subtracted", "", "instructions")
    for name, counter in [("plain", "instructions:u"), ("less interrupts", "instructions-minus-irqs:u")]:
        script = Path(__file__).parent.parent / "pmu/read-cost"
        table.row(name, float(subprocess.check_output([script, BUILD, counter])))


SECTIONS = {"speed": speed, "counting": counting, "further": further, "profiles": profiles,
            "schedule": schedule, "tracing": tracing,
            "start-up": start_up, "threads": threads, "scaling": scaling, "reads": reads,
            "suites": suites}


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{len(models)} x {models[0]}" if models else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS,
                        help="the tables of the section `speed`")
    parser.add_argument("--workloads", nargs="+", choices=EVERY)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-cachegrind", action="store_true", help="leave out Cachegrind and Callgrind")
    parser.add_argument("--no-release", action="store_true", help="leave out the earlier release")
    options = parser.parse_args()
    SCRATCH.mkdir(exist_ok=True)
    print(f"{describe_machine()}, Linux {platform.release()}; medians of {options.repeats}")
    for section in options.sections:
        SECTIONS[section](options)


if __name__ == "__main__":
    main()
