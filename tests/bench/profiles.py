"""What profiles cost to record, to keep and to read, beside Callgrind."""
import subprocess
from argparse import Namespace
from statistics import geometric_mean

from measuring import DETSHIM, SCRATCH, Command, Table, checked_report, interleave, size_of
from workloads import COUNTING, chosen


def packed_size(folder: str) -> int:
    pack = SCRATCH / f"{folder}.pack"
    pack.unlink(missing_ok=True)
    subprocess.run([DETSHIM, "pack", "-o", pack, SCRATCH / folder], check=True, capture_output=True)
    return pack.stat().st_size


def profiles(options: Namespace) -> None:
    """Callgrind runs once, since it is slow."""
    kinds = ["lines", "paths"]
    tools = kinds if options.no_cachegrind else [*kinds, "Callgrind"]
    table = Table("Profiles with no hooks: CPU time as a ratio to the plain run",
                  "as geometric means, `lines` at most 2.0 and `paths` at most 3.0", "", "plain s", *tools)
    rows, reading = [], []
    for name, plain in chosen(options, COUNTING):
        commands = [plain.under_shim(kind, profile=kind, hooks="none") for kind in kinds]
        base, *costs = interleave(options.repeats, plain, *commands)
        for kind in kinds:
            checked_report(kind)
        sizes = [packed_size(kind) for kind in kinds]
        readers = [Command([DETSHIM, "report", "paths"])]
        if not options.no_cachegrind:
            costs.append(plain.under_callgrind().run())
            sizes.append(size_of("callgrind"))
            readers.append(Command(["callgrind_annotate", "callgrind/out"]))
        rows.append([cost.cpu / base.cpu for cost in costs])
        table.row(name, base.cpu, *rows[-1])
        reading.append((name, *(size // 1000 for size in sizes),
                        *(cost.cpu for cost in interleave(options.repeats, *readers))))
    table.row("geometric mean", "", *map(geometric_mean, zip(*rows)))
    table = Table("Packed profiles beside Callgrind's file, and reading the `paths` profile",
                  "no larger than Callgrind's file; `report` is no slower than callgrind_annotate",
                  "", *(f"{tool} KB" for tool in tools), *["report s", "callgrind_annotate s"][:len(tools) - 1])
    for row in reading:
        table.row(*row)
