"""Usage: compare_profile.py STEPS DUMP [paths]
       compare_profile.py STEPS --list REGION MODULE

Compares a profile, as `detshim dump --json` prints it, with single-stepping: in each region, how often
every instruction ran and, with `paths`, every function's calls and inclusive count. The region named
"empty" is taken off both sides, since they disagree by a constant about the edges.

With --list, prints the offset and the count of each instruction that the region ran in the module.
"""

import json
import re
import subprocess
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from steps import Region, Step, read_regions

PAGE = 4096
FIXED_EXECUTABLE = 2
# Stack pointers that are further apart than this are on different stacks.
STACK_DISTANCE = 1 << 16

Address = tuple[str, int]  # a module's file and an offset; generated code has only its place in a page
Tally = Counter[tuple[str, str, int]]


@cache
def readelf(path: str, option: str) -> str:
    command = ["readelf", "--wide", "--debug-dump=no-follow-links", option, path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@cache
def unwind_entries(path: str) -> list[tuple[int, int]]:
    found = re.findall(r"FDE cie=\w+ pc=(\w+)\.\.(\w+)", readelf(path, "--debug-dump=frames"))
    return sorted((int(start, 16), int(end, 16)) for start, end in found)


@cache
def extent_of(address: Address) -> tuple[str, int, bool]:
    """The start of the unwind entry that covers the address, or else of the gap; and which it is."""
    path, offset = address
    entries = unwind_entries(path) if path else []
    index = bisect_right(entries, (offset, sys.maxsize))
    start, end = entries[index - 1] if index else (0, 0)
    return (path, start, True) if offset < end else (path, end, False)


@cache
def is_stub(address: Address) -> bool:
    path, offset = address
    sections = re.findall(r"\.plt\S*\s+PROGBITS\s+(\w+) \w+ (\w+)", readelf(path, "-S") if path else "")
    return any(0 <= offset - int(start, 16) < int(size, 16) for start, size in sections)


@cache
def is_relocated(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(17)[16] != FIXED_EXECUTABLE


class AddressSpace:
    def __init__(self, maps: list[str]) -> None:
        self.ranges: list[tuple[int, int, str, int]] = []
        biases: dict[str, int] = {}
        for line in maps:
            fields = line.split()
            start, end = (int(bound, 16) for bound in fields[0].split("-"))
            if Path(fields[-1]).is_file() and "(deleted)" not in line:
                bias = biases.setdefault(fields[-1], start if is_relocated(fields[-1]) else 0)
                self.ranges.append((start, end, fields[-1], bias))

    def locate(self, pc: int) -> Address:
        for start, end, path, bias in self.ranges:
            if start <= pc < end:
                return path, pc - bias
        return "", pc % PAGE


@dataclass
class Frame:
    function: Address
    slot: int  # it is gone once the stack pointer is above this
    tail: bool = False
    starts_path: bool = False


@dataclass
class SlowStack:
    """One list of frames for each stack. Every instruction is credited to every function on it."""

    space: AddressSpace
    tally: Tally
    frames: list[Frame] = field(default_factory=list)
    others: list[tuple[int, list[Frame]]] = field(default_factory=list)
    last_stack_pointer: int = 0  # after a branch: a switch of stacks loads the new one before its own

    def credit(self) -> None:
        first = max((i for i, frame in enumerate(self.frames) if frame.starts_path), default=0)
        for function in {frame.function for frame in self.frames[first:]}:
            self.tally["total", *function] += 1

    def enter(self, frame: Frame, target: Address) -> None:
        self.frames.append(frame)
        self.tally["calls", *frame.function] += target == frame.function

    def switch_stacks(self, step: Step) -> None:
        self.others.append((step.stack_pointer, self.frames))
        near = [other for other in self.others if abs(other[0] - step.next_stack_pointer) < STACK_DISTANCE]
        self.others = [other for other in self.others if other not in near]
        self.frames = near[-1][1] if near else []

    def arrive(self, step: Step, target: Address) -> None:
        """Control is at the target by some other way than a call."""
        path, start, is_function = extent_of(target)
        function = (path, start) if is_function and not is_stub(target) else target
        if not self.frames:
            self.enter(Frame(function, sys.maxsize, starts_path=True), target)
            return
        top = self.frames[-1]
        if extent_of(top.function) == extent_of(target):
            return
        chain = len(self.frames) - 1
        while self.frames[chain].tail:
            chain -= 1
        back = [i for i in range(chain, len(self.frames)) if self.frames[i].function == function]
        if back or is_stub(top.function):
            index = back[0] if back else -1
            left = self.frames[index]
            del self.frames[index:]
            self.enter(Frame(function, left.slot, left.tail, left.starts_path), target)
        else:
            self.enter(Frame(function, top.slot, tail=True), target)

    def follow(self, step: Step) -> None:
        target = self.space.locate(step.next_pc)
        if step.kind == "signal":
            # The frame beneath the handler's holds the code that it returns to.
            self.frames.append(Frame(("signal", 0), step.next_stack_pointer + 8, starts_path=True))
            self.enter(Frame(target, step.next_stack_pointer, starts_path=True), target)
            return
        self.credit()
        if step.kind == "call":
            self.enter(Frame(target, step.next_stack_pointer), target)
            return
        if step.kind in ("plain", "string") and 0 < step.next_pc - step.pc < 16:
            return
        if abs(step.next_stack_pointer - self.last_stack_pointer) > STACK_DISTANCE:
            self.switch_stacks(step._replace(stack_pointer=self.last_stack_pointer))
        while self.frames and self.frames[-1].slot < step.next_stack_pointer:
            self.frames.pop()
        if self.frames and self.frames[-1].function == ("signal", 0):
            self.frames[-1].function = extent_of(target)[:2]
        self.arrive(step, target)

    def run(self, steps: list[Step]) -> None:
        self.last_stack_pointer = steps[0].stack_pointer
        for step in steps:
            self.follow(step)
            if step.kind not in ("plain", "string"):
                self.last_stack_pointer = step.next_stack_pointer


def tally_steps(region: Region, tally: Tally, with_paths: bool) -> None:
    space = AddressSpace(region.maps)
    for pc, count in Counter(step.pc for step in region.steps if step.kind != "signal").items():
        tally["self", *space.locate(pc)] += count
    if with_paths:
        # The first steps are in syscall(), on the way back to measure().
        first = next(i for i, step in enumerate(region.steps) if step.kind == "return") + 1
        stack = SlowStack(space, tally)
        stack.frames = [Frame(extent_of(space.locate(region.steps[first].pc))[:2], sys.maxsize)]
        stack.run(region.steps[first:])


@cache
def real_path(path: str) -> str:
    return str(Path(path).resolve()) if path else ""


def tally_dump(path: str) -> dict[str, Tally]:
    tallies: dict[str, Tally] = defaultdict(Counter)
    tally: Tally = Counter()
    paths: dict[int, set[Address]] = {}
    with open(path, encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if row["type"] == "scope":
                tally, paths = tallies[row["region"]], {0: set()}
            if row["type"] not in ("instruction", "path", "pruned"):
                continue
            offset = int(row["offset"], 16)
            address = (real_path(row["module"]), offset if row["module"] else offset % PAGE)
            if row["type"] == "instruction":
                tally["self", *address] += row["count"]
                continue
            tally["calls", *address] += row["calls"]
            if row["type"] == "pruned":
                tally["total", *address] += row["total"]
                continue
            paths[row["id"]] = paths[row["parent"]] | {address}
            for function in paths[row["id"]]:
                tally["total", *function] += row["self"] + row["pruned"]
    return tallies


def list_counts(name: str, module: str) -> None:
    tally: Tally = Counter()
    for region in read_regions(sys.argv[1]):
        if region.name == name:
            tally_steps(region, tally, False)
    for (_, path, offset), count in tally.items():
        if path == real_path(module):
            print(hex(offset), count)


def main() -> int:
    if sys.argv[2] == "--list":
        list_counts(*sys.argv[3:])
        return 0
    with_paths = len(sys.argv) > 3
    stepped: dict[str, Tally] = defaultdict(Counter)
    for region in read_regions(sys.argv[1]):
        tally_steps(region, stepped[region.name], with_paths)
    recorded = tally_dump(sys.argv[2])
    compared = differences = 0
    for name, tally in stepped.items():
        for key in sorted(tally.keys() | recorded[name].keys()):
            # Only the profile knows the functions that were on the stack before the region.
            if key[0] != "self" and ("total", *key[1:]) not in tally:
                continue
            expected = tally[key] - stepped["empty"][key]
            found = recorded[name][key] - recorded["empty"][key]
            compared += 1
            if expected != found:
                differences += 1
                print(f"{name}: {key[0]} of {key[1]}+{key[2]:#x}: stepped {expected}, recorded {found}")
    print(f"{compared} compared, {differences} differ")
    return differences > 0


if __name__ == "__main__":
    sys.exit(main())
