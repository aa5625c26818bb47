"""Reads the steps that single-step_x86_64.c wrote.

Run as `steps.py FILE DISTANCE`, it prints for each region what tests/differential/probe_client_x86_64.c
must find there if its deadlines are so many instructions apart.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

STOP_ALIGNMENT = 16
FIRST_LIBRARY_ADDRESS = 0x500000000000


class Step(NamedTuple):
    kind: str
    pc: int
    stack_pointer: int
    next_pc: int
    next_stack_pointer: int


@dataclass
class Region:
    name: str
    steps: list[Step] = field(default_factory=list)
    maps: list[str] = field(default_factory=list)


def read_regions(path: str) -> Iterator[Region]:
    open_regions: dict[str, Region] = {}
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            task, kind, rest = line.rstrip("\n").split(" ", 2)
            if kind == "begin":
                open_regions[task] = Region(rest)
            elif kind == "end":
                yield open_regions.pop(task)
            elif kind == "map":
                open_regions[task].maps.append(rest)
            else:
                open_regions[task].steps.append(Step(kind, *(int(n, 16) for n in rest.split())))


def is_code(region: Region, address: int) -> bool:
    for line in region.maps:
        addresses, permissions = line.split()[:2]
        start, end = (int(bound, 16) for bound in addresses.split("-"))
        if start <= address < end:
            return "x" in permissions
    return False


def deadlines_reached(steps: list[Step], distance: int) -> int:
    reached = deadline = 0
    for count, step in enumerate(step for step in steps if step.kind != "signal"):
        if step.kind.endswith("-back") and count >= deadline:
            reached += 1 + count % distance
            deadline = count + distance
    return reached


def tally(region: Region, deadline_distance: int) -> list[int]:
    steps = region.steps
    logged = [step for step in steps if step.kind.startswith(("call", "return", "jump"))]
    if deadline_distance > 1:
        logged = [step for step in logged if not step.kind.endswith("-back")]
    return [
        sum(step.kind != "signal" for step in steps),
        *(sum(step.kind.startswith(kind) for step in logged) for kind in ("call", "return", "jump")),
        sum(step.next_pc for step in logged if step.next_pc < FIRST_LIBRARY_ADDRESS) % 2**32,
        deadlines_reached(steps, deadline_distance),
        sum(step.next_pc % STOP_ALIGNMENT == 0 and is_code(region, step.next_pc) for step in steps),
    ]


if __name__ == "__main__":
    for region in read_regions(sys.argv[1]):
        print(region.name, *tally(region, int(sys.argv[2])))
