#!/usr/bin/python3
"""Runs the commands that a page of the manual shows, and checks their output against the page.

In a ```console block, a line that starts with "$ " is a command, which a final backslash continues.
The lines under it are its stdout and stderr. A page's commands run in one bash, which starts in a
copy of docs/examples/. Each must exit with 0, unless the next is `echo $?`.

Output matches if it differs only in spacing, blank lines and counts. A count is a number that is not
part of a word, a line number or a line of its own; zero matches only zero. "..." matches any text,
and alone on its line any number of lines.
"""
import argparse
import dataclasses
import functools
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from typing import Iterator, Optional

ROOT = pathlib.Path(__file__).resolve().parents[2]
ELLIPSIS = "..."
SHOW_STATUS = "echo $?"
COUNT = re.compile(r"(?<![\w:.,])\d+(?:[,.]\d+)*(?![.,]?\w)")


@dataclasses.dataclass
class Step:
    command: str
    expected: list[str]
    output_line: int  # the index in the page of the first expected line


def read_steps(lines: list[str]) -> list[Step]:
    steps: list[Step] = []
    in_console = False
    for index, line in enumerate(lines):
        if line.startswith("```"):
            in_console = line == "```console"
        elif in_console and line.startswith("$ "):
            steps.append(Step(line[2:], [], index + 1))
        elif in_console and steps[-1].command.endswith("\\"):
            steps[-1].command += "\n" + line
            steps[-1].output_line += 1
        elif in_console:
            steps[-1].expected.append(line)
    return steps


def without_counts(line: str) -> str:
    if line.strip().isdigit():
        return line.strip()
    return COUNT.sub(lambda count: count[0] if count[0] == "0" else "N", " ".join(line.split()))


def line_matches(expected: str, actual: str) -> bool:
    parts = (re.escape(part) for part in without_counts(expected).split(ELLIPSIS))
    return re.fullmatch(".*".join(parts), without_counts(actual)) is not None


def match(expected: list[str], output: list[str]) -> Optional[list[str]]:
    """The expected lines with the output's own counts, or None if the output does not match."""
    actual = [line for line in output if line.strip()]

    @functools.cache
    def rest(wanted: int, seen: int) -> Optional[list[str]]:
        if wanted == len(expected):
            return [] if seen == len(actual) else None
        line = expected[wanted]
        if not line.strip():
            continuations = [seen]
        elif line.strip() == ELLIPSIS:
            continuations = list(range(seen, len(actual) + 1))
        elif seen < len(actual) and line_matches(line, actual[seen]):
            continuations = [seen + 1]
            line = line if ELLIPSIS in line else actual[seen]
        else:
            return None
        tails = (rest(wanted + 1, start) for start in continuations)
        return next(([line, *tail] for tail in tails if tail is not None), None)

    return rest(0, 0)


def environment(installed: bool) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items()
                 if not name.startswith(("DETSHIM_", "MAKE", "MFLAGS"))}
    if not installed:
        build = os.environ.get("BUILD", str(ROOT / "build"))
        variables.update(PATH=f"{build}:{variables['PATH']}", LD_LIBRARY_PATH=build,
                         CPATH=str(ROOT / "include"))
    # The pages show the translator's output, which a machine with a PMU would not choose.
    return {**variables, "COLUMNS": "100", "DETSHIM_COUNTER": "instructions:soft"}


def run_steps(steps: list[Step], folder: pathlib.Path,
              variables: dict[str, str]) -> Iterator[tuple[int, list[str]]]:
    """Yields each command's status and output."""
    with tempfile.NamedTemporaryFile() as output, subprocess.Popen(
            ["bash"], cwd=folder, env=variables, text=True, bufsize=1,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        assert shell.stdin and shell.stdout
        status = 0
        for step in steps:
            shell.stdin.write(f"(exit {status}); eval {shlex.quote(step.command)} </dev/null "
                              f">{shlex.quote(output.name)} 2>&1; echo $?\n")
            status = int(shell.stdout.readline())
            yield status, pathlib.Path(output.name).read_text("utf-8").splitlines()


def follow(page: pathlib.Path, folder: pathlib.Path, options: argparse.Namespace) -> None:
    lines = page.read_text("utf-8").splitlines()
    steps = read_steps(lines)
    if not steps:
        sys.exit(f"{page} has no commands in a console block")
    shutil.copytree(page.parent / ("docs/examples" if page.name == "README.md" else "examples"), folder)
    updates = []
    for index, (status, output) in enumerate(run_steps(steps, folder, environment(options.installed))):
        step = steps[index]
        transcript = "\n".join([f"$ {step.command}", *output])
        place = f"{page}:{step.output_line}"
        if status != 0 and SHOW_STATUS not in [later.command for later in steps[index + 1:index + 2]]:
            sys.exit(f"{transcript}\n{place}: the command exited with status {status}")
        matched = match(step.expected, output)
        if options.show:
            print(transcript, flush=True)
        elif matched is None and (step.expected or not options.update):
            sys.exit("\n".join([transcript, f"{place}: the page shows other output:", *step.expected]))
        updates.append((step, output if matched is None else matched))
    if options.update:
        for step, output in reversed(updates):
            lines[step.output_line:step.output_line + len(step.expected)] = output
        page.write_text("\n".join(lines) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=pathlib.Path)
    parser.add_argument("--update", action="store_true",
                        help="write the real counts into the page, and the output of commands that show none")
    parser.add_argument("--show", action="store_true", help="print the output instead of checking it")
    parser.add_argument("--folder", type=pathlib.Path, help="run in this new folder, and keep it")
    parser.add_argument("--installed", action="store_true",
                        help="use the detshim on PATH, not the one in $BUILD")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        follow(options.page, options.folder or pathlib.Path(scratch, "examples"), options)


if __name__ == "__main__":
    main()
