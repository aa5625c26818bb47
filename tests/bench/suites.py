"""`detshim bench` on a suite of many small benchmarks, beside Callgrind."""
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from measuring import DETSHIM, SCRATCH, Command, Table, checked_report, interleave

BENCHMARKS = 200
ROOT = Path(__file__).resolve().parent.parent.parent


def suites(options: Namespace) -> None:
    program = SCRATCH / "small-benchmarks"
    subprocess.run(["c++", "-O2", "-g", f"-DBENCHMARKS={BENCHMARKS}", ROOT / "tests/bench/small_benchmarks.cc",
                    "-o", program, "-lbenchmark", "-pthread"], check=True)
    folder = SCRATCH / "suite"
    commands = {"detshim bench": Command([DETSHIM, "bench", "-o", folder, "--", program], output=folder)}
    if not options.no_cachegrind:
        commands.update(under_callgrind(program))
    costs = interleave(options.repeats, *commands.values())
    rows = [region for region in checked_report("suite")["regions"] if region.get("iterations")]
    if len(rows) != BENCHMARKS:
        sys.exit(f"the run in {folder} has {len(rows)} benchmarks")
    table = Table(f"A suite of {BENCHMARKS} small benchmarks of Google Benchmark",
                  "5 times as fast as Callgrind with independent rows", "Tool", "CPU seconds", "Over detshim")
    for name, cost in zip(commands, costs):
        table.row(name, cost.cpu, cost.cpu / costs[0].cpu)


def under_callgrind(program: Path) -> dict[str, Command]:
    """Both ways have a warm pass and a measured one, of a single iteration each. Only a process for
    each benchmark gives rows that are independent, as those of `detshim bench` are."""
    whole = Command([program, "--benchmark_min_time=0", "--benchmark_repetitions=2"]).under_callgrind()
    each = f'for n in $(seq {BENCHMARKS}); do "$@" --benchmark_filter="/$n\\$" || exit; done'
    return {"Callgrind, one each": Command(["sh", "-c", each, "sh", *whole.words], output=whole.output),
            "Callgrind, one for all": whole}
