#!/usr/bin/env bats
# `stat`, `events` and DETSHIM_EVENTS on a real kernel with an exact counter.

load ../end-to-end/helpers
load ../events/helpers

# each_guest SCRIPT CHECK: runs CHECK in the folder that the script left in each counting guest.
each_guest() {
    for guest in max cortex-a57; do
        cp -r "$BUILD/arm64/results/$guest/$1" "$guest"
        [ "$(cat "$guest/status")" = 0 ] || fail "$1 failed in $guest:" "$(cat "$guest/log")"
        (cd "$guest" && "$2")
    done
}

check_multiplexing() {
    assert_json alone.json '.events[0] | .share == 1 and (.count | between(400000000; 400500000))'
    assert_json shared.json '.events | length == 12 and all(.share | between(0.45; 0.55))'
    assert_json shared.json '.events | all(.scaled | near(400000000; 2000000))'
    assert_json shared.json '.warnings == [] and (.intervals | length >= 4) and
        ([.intervals[].events[0].count] | add) == .events[0].count'
}

@test "twelve events on six counters are each scaled to within 0.5% of a known count" {
    each_guest stat check_multiplexing
}

check_short_run() {
    assert_json short.json '.events | all(.supported and .share < 1 and .count > 0)'
    assert_json short.json '.warnings[0] | test("too short to scale well")'
}

@test "a group too large for the CPU is split, and a short run gets a warning" {
    each_guest stat check_short_run
}

check_defaults() {
    assert_json default.json 'ratio("cycles"; "cpi") | .together and (.value | near(1; 0.01))'
    assert_json default.json 'event("page-faults").count > 600'
    assert_json default.json 'event("branch-misses") | .count == null and (.supported | not)'
    assert_json tracepoint.json '.events[0].count == 2'
    assert_json scan.json '[.events[] | select(.count > 0).name] == ["r0008:u"]'
    assert_json encoded.json '[.events[].config] == [8, 17]'
}

@test "the default sets, a tracepoint, a scan and the kernel's own names" {
    each_guest stat check_defaults
}

check_regions() {
    for run in registers descriptors crowded faults; do
        "$DETSHIM" report --json "$run" >"$run.json"
    done
    for run in registers descriptors; do
        assert_json "$run.json" 'region("plain").events[0].count | between(12000; 13500)'
        assert_json "$run.json" 'region("switched").events[0].dropped == 0'
    done
    assert_json registers.json 'region("plain").total - region("tiny").total | near(11998; 4)'
    assert_json crowded.json '(.regions | length == 2) and all(.regions[]; .flagged_intervals == 0 and
        (.events | (.[0].count | between(6000; 12000)) and .[7].count == null))'
    assert_json faults.json 'region("child").events[0].count | between(2000; 2012)'
}

@test "events at markers, by mrs and by read; those that do not fit never displace the counter" {
    each_guest region-events check_regions
}
