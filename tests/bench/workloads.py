"""The programs that are measured. Each function prepares its input and gives the command."""
import subprocess
from pathlib import Path
from typing import Callable

from measuring import SCRATCH, Command

SOURCES = Path(__file__).resolve().parent.parent / "workloads"
# The system's own: one that is earlier on PATH is often a version manager's shell script.
PYTHON = "/usr/bin/python3"

Workloads = dict[str, Callable[[], Command]]


def sqlite() -> Command:
    return Command(["sqlite3", ":memory:", f".read '{SOURCES / 'index.sql'}'"])


def compression() -> Command:
    (SCRATCH / "binary").write_bytes(Path(PYTHON).read_bytes()[:3_000_000])
    return Command(["xz", "-T1", "-6", "-c", "binary"])


def compiler() -> Command:
    subprocess.run(["g++", "-E", SOURCES / "containers.cc", "-o", SCRATCH / "input.ii"], check=True)
    path = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return Command([path, "-quiet", "-fpreprocessed", "-O0", "input.ii", "-o", "/dev/null"])


def containers() -> Command:
    program = SCRATCH / "containers"
    if not program.exists():
        subprocess.run(["g++", "-O2", "-g", SOURCES / "containers.cc", "-o", program], check=True)
    return Command([program])


def lines() -> str:
    numbers = range(1_500_000)
    (SCRATCH / "lines").write_text("".join(f"{n * 2654435761 % 2**32} {n}\n" for n in numbers))
    return "lines"


def making() -> Command:
    for number in range(12):
        (SCRATCH / f"part{number}.c").write_text((SOURCES.parent / "bench/cost.c").read_text())
    return Command(["make", "-s", "-B", "-j4", *(f"part{number}.o" for number in range(12))])


def crate() -> Command:
    folder = SCRATCH / "crate"
    folder.mkdir(exist_ok=True)
    subprocess.run([SOURCES / "parallel/make-crate", "derived"], cwd=folder, check=True)
    return Command(["sh", "-c", "cd crate && rm -rf target && cargo build --offline --quiet"])


COUNTING: Workloads = {
    "python": lambda: Command([PYTHON, SOURCES / "dicts.py"]),
    "sqlite": sqlite,
    "xz": compression,
    "cc1plus": compiler,
    "perl": lambda: Command(["perl", SOURCES / "hashes.pl"]),
}
FURTHER: Workloads = {
    "sort": lambda: Command(["sort", "--parallel=1", "-S", "400M", lines()], ["LC_ALL=C"]),
    "awk": lambda: Command(["awk", "-f", SOURCES / "words.awk", lines()]),
    "bash": lambda: Command(["bash", SOURCES / "loops.bash"]),
    "python-calls": lambda: Command([PYTHON, SOURCES / "calls.py"]),
}
COSTLY: Workloads = {
    "short-compile": lambda: Command(["gcc", "-O2", "-c", SOURCES.parent / "bench/cost.c"]),
    "python-start": lambda: Command([PYTHON, "-c", "import argparse, json, subprocess"]),
    "processes": lambda: Command(["bash", "-c", "for _ in {1..200}; do /bin/true; done"]),
    "node": lambda: Command(["node", SOURCES / "tree.js"]),
}
PARALLEL: Workloads = {
    "zstd-T2": lambda: Command(["zstd", "-T2", "-B2M", "-7", "-c", lines()]),
    "xz-T2": lambda: Command(["xz", "-T2", "-0", "-c", lines()]),
    "sort-2": lambda: Command(["sort", "--parallel=2", "-S", "400M", lines()], ["LC_ALL=C"]),
    "pipeline": lambda: Command(["sh", "-c", f"tr 1-5 a-e <{lines()} | gzip -1 | gunzip | wc"]),
    "fifo": lambda: Command(["sh", "-c", f"rm -f fifo; mkfifo fifo; cat {lines()} >fifo & wc <fifo"]),
    "make-j4": making,
    "rustc": lambda: Command(["rustc", "--edition", "2021", "-O", "-C", "codegen-units=4",
                              SOURCES.parent / "hosts/rust-panics.rs"]),
    "cargo": crate,
}
TRACING: Workloads = {
    "containers": containers,
    "python": lambda: Command([PYTHON, SOURCES / "dicts.py"], ["PYTHONMALLOC=malloc"]),
    "sqlite": sqlite,
}
