#!/usr/bin/env bats
# Each page's commands print what the page shows. tests/end-to-end/manual.bats does the README.

load ../end-to-end/helpers

follow() {
    require_translator
    "$ROOT/tests/manual/follow.py" "$ROOT/docs/$1"
}

@test "the tutorial" {
    follow tutorial.md
}

@test "CI" {
    follow ci.md
}

@test "the heap" {
    follow heap.md
}

@test "regions and markers" {
    follow markers.md
}

@test "benchmarks" {
    follow benchmarks.md
}

@test "profiles" {
    follow profiles.md
}

@test "pages and exports" {
    follow viewing.md
}

@test "threads" {
    follow threads.md
}

@test "the same count on any machine" {
    follow any-machine.md
}

@test "static programs" {
    follow static-programs.md
}

@test "events" {
    follow events.md
}

@test "Rust builds" {
    require_command cargo
    follow rustc.md
}
