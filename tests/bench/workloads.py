"""The programs that are measured. Each function prepares its input and gives the command."""
import subprocess
from argparse import Namespace
from pathlib import Path
from typing import Callable, Iterator

from measuring import SCRATCH, Command

SOURCES = Path(__file__).resolve().parent.parent / "workloads"
# The system's own: one that is earlier on PATH is often a version manager's shell script.
PYTHON = "/usr/bin/python3"

Workloads = dict[str, Callable[[], Command]]


def chosen(options: Namespace, workloads: Workloads) -> Iterator[tuple[str, Command]]:
    for name, prepare in workloads.items():
        if not options.workloads or name in options.workloads:
            yield name, prepare()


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
    (SCRATCH / "lines.txt").write_text("".join(f"{n * 2654435761 % 2**32} {n}\n" for n in numbers))
    return "lines.txt"


def making() -> Command:
    for number in range(12):
        (SCRATCH / f"part{number}.c").write_text((SOURCES.parent / "bench/cost.c").read_text())
    return Command(["make", "-s", "-B", "-j4", *(f"part{number}.o" for number in range(12))])


def crate() -> Command:
    folder = SCRATCH / "crate"
    folder.mkdir(exist_ok=True)
    subprocess.run([SOURCES / "parallel/make-crate", "derived"], cwd=folder, check=True)
    return Command(["sh", "-c", "cd crate && rm -rf target && cargo build --offline --quiet"])


def write(name: str, text: str) -> str:
    (SCRATCH / name).parent.mkdir(parents=True, exist_ok=True)
    (SCRATCH / name).write_text(text)
    return name


def rust_tool(name: str) -> Path:
    """The one on PATH is often rustup, which would be measured too."""
    return Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()) / "bin" / name


def c_source(number: int) -> str:
    return ("#include <string.h>\n"
            f"int count{number}(const char *s) {{ int n = 0; while ((s = strchr(s, {number + 48}))) n++, s++; return n; }}\n")


def rust_source(number: int) -> str:
    return f"pub fn sum(items: &[u32]) -> u32 {{ items.iter().map(|item| item * {number}).sum() }}\n"


def small_files() -> Command:
    objects = [write(f"files/file{number}.c", c_source(number)).replace(".c", ".o") for number in range(40)]
    return Command(["make", "-s", "-B", "CC=gcc", "CFLAGS=-O2", *objects], ["MAKEFLAGS="])


def small_crates() -> Command:
    for number in range(20):
        write(f"crates/crate{number}/src/lib.rs", rust_source(number))
        write(f"crates/crate{number}/Cargo.toml",
              f'[package]\nname = "crate{number}"\nversion = "1.0.0"\nedition = "2021"\n')
    write("crates/Cargo.toml", '[workspace]\nresolver = "2"\nmembers = ["crate*"]\n')
    check = f"cd crates && rm -rf target && '{rust_tool('cargo')}' check --offline --quiet"
    return Command(["sh", "-c", check], [f"RUSTC={rust_tool('rustc')}", "MAKEFLAGS="])


def java(kernel: str) -> Command:
    subprocess.run(["javac", "-d", SCRATCH, SOURCES / "Kernels.java"], check=True)
    return Command(["java", "Kernels", kernel])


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
SHORT: Workloads = {
    "gcc-short": lambda: Command(["gcc", "-O2", "-c", write("short.c", c_source(1))]),
    "rustc-short": lambda: Command([rust_tool("rustc"), "--crate-type=lib", "--emit=metadata",
                                    write("short.rs", rust_source(3))]),
    "python-short": lambda: Command([PYTHON, "-c", "import argparse, json, subprocess"]),
}
BUILDS: Workloads = {"make-40": small_files, "cargo-check-20": small_crates}
PROCESSES: Workloads = {
    "true-200": lambda: Command(["bash", "-c", "for _ in {1..200}; do /bin/true; done"]),
}
GENERATED: Workloads = {
    "node-allocation": lambda: Command(["node", SOURCES / "tree.js"]),
    "node-numeric": lambda: Command(["node", SOURCES / "kernels.js", "numeric"]),
    "node-calls": lambda: Command(["node", SOURCES / "kernels.js", "calls"]),
    "java-allocation": lambda: java("allocation"),
    "java-numeric": lambda: java("numeric"),
    "java-calls": lambda: java("calls"),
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
EVERY = {**COUNTING, **FURTHER, **SHORT, **BUILDS, **PROCESSES, **GENERATED, **PARALLEL, **TRACING}
