#!/usr/bin/env bats
# DETSHIM_EVENTS: software events on the real kernel; hardware events and TopDown on the model PMU.
# shellcheck disable=SC2016,SC2154 # single quotes are for jq and sh; `run` sets $stderr

load helpers
load ../events/helpers

# record_scene SCENE EVENTS [WRAPPER...]: leaves the report in report.json.
record_scene() {
    rm -rf run
    "${@:3}" env LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 DETSHIM_DIR=run DETSHIM_EVENTS="$2" \
        DETSHIM_COUNTER="${COUNTER:-cpu-time}" "$REGIONS" "$1"
    "$DETSHIM" report --json run >report.json
}

# assert_faults REGION LEAST [MARGIN]: of the first event.
assert_faults() {
    assert_json report.json "region(\"$1\").events[0] |
        .dropped == 0 and (.count | between($2; $2 + ${3:-3}))"
}

assert_nested_scene() {
    assert_faults inner 3000 "$1"
    assert_faults outer 4000 "$1"
    assert_faults recursive 2000 "$1"
    assert_faults empty 0 "$1"
    assert_json report.json 'region("sleep").events[1] | .name == "CS" and .count >= 10'
    assert_json report.json 'region("outer") | .events[2].count > 0 and .events[0].stretches == 6'
}

@test "each region gets its page faults, and none of the markers' own" {
    record_scene nested 'page-faults, CS, task-clock'
    assert_nested_scene 3
    run -0 "$DETSHIM" report run
    assert_matches "$output" $'Region +page-faults +CS +task-clock\n'
    assert_matches "$output" $'\ninner +3,00[0-3] '
}

@test "where perf events are forbidden, resource usage gives the same" {
    record_scene nested 'page-faults, CS, task-clock' "$DENY_PERF"
    assert_nested_scene 3
}

@test "reading events changes no count of the translator's" {
    require_translator
    COUNTER=instructions:soft record_scene nested ""
    assert_json report.json 'region("outer") | has("events") | not'
    without=$(jq -c '[.regions[] | [.name, .self, .total]]' report.json)
    COUNTER=instructions:soft record_scene nested 'page-faults, CS, task-clock'
    assert_equal "$(jq -c '[.regions[] | [.name, .self, .total]]' report.json)" "$without"
    assert_nested_scene 30
    assert_contains "$("$DETSHIM" report run)" "include the translator's own work"
}

@test "threads, forks and execs count for themselves, and an unended call has no events" {
    record_scene family page-faults
    assert_faults thread 3000 12
    assert_faults child 2000 12
    assert_faults ended 1200
    assert_faults parent 0 200
    assert_json report.json 'region("unended") | .events[0].count == null and
        .calls_without_events == 1'
    assert_matches "$("$DETSHIM" report run)" $'\nunended +not counted'
}

@test "a descriptor that the program reuses is never read, and the event comes back" {
    require_perf_events
    record_scene reuse-descriptors page-faults:u
    assert_json report.json 'region("robbed").events[0] | .count == null and .dropped == 1'
    assert_faults afterwards 1000
}

@test "libpfm4's names work under plain LD_PRELOAD, and leave the program no trace of the lookup" {
    require_perf_events
    COUNTER=PERF_COUNT_SW_PAGE_FAULTS:u record_scene family perf::PERF_COUNT_SW_PAGE_FAULTS_MIN:u
    assert_faults ended 1200
    assert_json report.json 'region("ended").total | between(1200; 1210)'
    run -0 env --block-signal=CHLD LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 DETSHIM_COUNTER=zero \
        DETSHIM_EVENTS=PERF_COUNT_SW_PAGE_FAULTS grep -E '^(Sig|Shd)Pnd' /proc/self/status
    assert_matches "$output" $'^SigPnd:\t0+\nShdPnd:\t0+$'

    mkdir alone && cp "$SHIM" alone/
    run -125 env LD_PRELOAD="$PWD/alone/libdetshim.so" DETSHIM_EVENTS=PERF_COUNT_SW_CPU_CLOCK true
    assert_one_line "$output" 'need the `detshim` command beside the library'
}

@test "libpfm4's names are looked up once for a run, and other names need no command" {
    require_perf_events
    mkdir alone && cp "$SHIM" "$DETSHIM" alone/
    SHIM=$PWD/alone/libdetshim.so record run DETSHIM_COUNTER=zero \
        DETSHIM_EVENTS=PERF_COUNT_SW_PAGE_FAULTS:u sh -c 'rm alone/detshim; "$0" nested' "$REGIONS"
    "$DETSHIM" report --json run >report.json
    assert_faults inner 3000
    SHIM=$PWD/alone/libdetshim.so COUNTER=minor-faults:u record_scene nested \
        '{software/config=2/,type=1,config=5}:u'
    assert_faults inner 3000

    printf '#!/bin/sh\nhead -c 528 /dev/zero' >alone/detshim && chmod +x alone/detshim
    run -125 env LD_PRELOAD="$PWD/alone/libdetshim.so" DETSHIM_EVENTS=PERF_COUNT_SW_CPU_CLOCK true
    assert_one_line "$output" "of the same release"
}

@test "a bad or impossible event stops the run with one line, before anything is made" {
    while IFS='|' read -r events part; do
        run -125 preloaded DETSHIM_EVENTS="$events" touch ran
        assert_one_line "$output" "$part"
    done <<'EOF'
faults, cahce-misses|DETSHIM_EVENTS: unknown event 'cahce-misses'; did you mean 'cache-misses'?
event=0xcb,umask=zz|not 'zz'
skl::uops_issued:nope|'nope' is refused by libpfm4
cs:u|cannot count cs:u: it happens only in the kernel
cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs,cs|at most 16 events
EOF
    run -125 "$DENY_PERF" env LD_PRELOAD="$SHIM" DETSHIM_EVENTS=topdown touch ran
    assert_one_line "$output" "cannot count topdown: "
    assert_equal "$(ls)" ""
}

@test "processes with different events are not added up, and a child never stops for a bad one" {
    run -0 --separate-stderr record run DETSHIM_COUNTER=zero DETSHIM_EVENTS=faults sh -c \
        '"$0" unended; DETSHIM_EVENTS=cs "$0" unended; DETSHIM_EVENTS=nope "$0" unended' "$REGIONS"
    assert_one_line "$stderr" "this process has no further events"
    assert_query report run '.regions | length == 2 and all(has("events") | not)'
    assert_contains "$("$DETSHIM" report run)" "processes differ in DETSHIM_EVENTS"
}

@test "model: hardware events are read from registers or by read, even after a raw fork" {
    require_model
    record_scene raw-fork instructions:u,r00e4:u on_model plain --switches 300 --log log --
    assert_json report.json '.regions | length == 2 and all(.events |
        (.[0].count | between(6000; 7500)) and (.[1].count | between(12000; 15000)))'
    grep -q '^rdpmc' log
    run -1 grep '^call 16$' log # ioctl, which comes before every read of a descriptor

    record_scene raw-fork instructions:u on_model plain --rdpmc-off --
    assert_json report.json 'region("child").events[0].count | between(6000; 7500)'
}

@test "model: a stretch without a counter is dropped" {
    require_model
    record_scene raw-fork instructions:u on_model plain --outages 300 --
    assert_json report.json 'region("before").events[0] | .count == null and .dropped == 1'
}

# The model's locked instructions have shares of 10, 0, 0 and 90, and the others 60, 4, 20 and 16.
assert_pipeline_shares() {
    assert_json report.json 'region("plain").topdown | (.too_short | not) and .dropped == 0 and
        (.retiring | near(0.6; 0.01)) and (.bad_speculation | near(0.04; 0.01)) and
        (.frontend_bound | near(0.2; 0.01)) and (.backend_bound | near(0.16; 0.01))'
    assert_json report.json 'region("locked").topdown |
        (.retiring | near(0.35; 0.02)) and (.backend_bound | near(0.53; 0.02))'
}

@test "model: TopDown by rdpmc resets, drops switched stretches and flags short regions" {
    require_model
    record_scene pipeline topdown,cycles:u on_model sapphire-rapids --log log --
    assert_pipeline_shares
    # 8,000 locked instructions are 80% memory bound, and the rest, the marker's own too, 6%.
    assert_json report.json 'region("locked").topdown |
        .memory_bound - (0.06 + 800000 * (0.8 - 0.06) / .slots) | near(0; 0.01)'
    assert_json report.json 'region("locked").topdown.core_bound | near(0.1; 0.02)'
    assert_json report.json 'region("switched") | .events[0].dropped == 0 and (.topdown |
        .stretches == 2 and .dropped == 1 and (.slots | between(400000; 600000)))'
    assert_json report.json 'region("tiny").topdown.too_short'
    [ "$(grep -c '^reset' log)" -ge 2 ]
    run -0 "$DETSHIM" report run
    assert_matches "$output" 'Region +Retiring +Bad speculation +Frontend +Backend'
    assert_matches "$output" $'\nswitched [ 0-9.%]+1 of 2 dropped'
    assert_matches "$output" $'\ntiny [ 0-9.%]+too short'
}

@test "model: TopDown without rdpmc goes through the kernel, and loses nothing to a switch" {
    require_model
    record_scene pipeline topdown on_model ice-lake --rdpmc-off --
    assert_pipeline_shares
    assert_json report.json 'region("switched").topdown | .dropped == 0 and .memory_bound == null'
}

@test "model: TopDown that does not fit names the NMI watchdog" {
    require_model
    local preload=(env LD_PRELOAD="$SHIM" DETSHIM_COUNTER=zero) reason="do not fit together: the NMI watchdog"
    run -125 on_model ice-lake --slots-held -- "${preload[@]}" DETSHIM_EVENTS=topdown true
    assert_one_line "$output" "$reason"
    run -125 "$BUILD/tests/pmu/model-pmu" --devices "$BUILD/tests/events/devices/plain" \
        --cpu amd:19:61 --held 4 -- "${preload[@]}" DETSHIM_EVENTS=instructions:u,topdown true
    assert_one_line "$output" "$reason"
    on_model ice-lake --slots-held -- "$DETSHIM" stat --topdown --json -o stat.json "$SPIN"
    assert_contains "$(jq -r .topdown.reason stat.json)" "$reason"
}

# The model answers cpuid only once it steps, which the first event sees to.
@test "model: TopDown on Zen 4 comes from ordinary events" {
    require_model
    COUNTER=zero record_scene raw-fork instructions:u,topdown timeout "$HANG_LIMIT" \
        "$BUILD/tests/pmu/model-pmu" --devices "$BUILD/tests/events/devices/plain" --cpu amd:19:61 --
    assert_json report.json 'region("before") | (.events | length == 1) and (.topdown |
        (.retiring | near(0.4; 0.1)) and (.bad_speculation | near(0.1; 0.05)) and
        (.frontend_bound | near(0.1; 0.02)) and (.backend_bound | near(0.3; 0.05)) and .too_short)'
}
