#!/usr/bin/env bats
# The other sources of noise, and real programs that reach ±0 without them.

load helpers

# jemalloc_option NAME [VARIABLE=VALUE...]: as jemalloc itself reports it.
jemalloc_option() {
    record run LD_PRELOAD="$SHIM $(library_path libjemalloc.so)" "${@:2}" "$PYTHON" -c 'import sys
from ctypes import *
value, size = c_ssize_t(), c_size_t(int(sys.argv[2]))
assert CDLL(None).mallctl(sys.argv[1].encode(), byref(value), byref(size), None, c_size_t()) == 0
print(value.value)' "opt.${1%:*}" "${1#*:}"
}

# mimalloc_delay [VARIABLE=VALUE...]: milliseconds before it purges, or -1 for never. Before version
# 2.1 it purged by decommitting.
mimalloc_delay() {
    record run LD_PRELOAD="$SHIM $(library_path libmimalloc.so)" MIMALLOC_VERBOSE=1 "$@" \
        "$PROGRAMS/many-records" 1 2>&1 | awk '
            /option .allow_decommit.: 0/ { never = 1 }
            /option .(decommit|purge)_delay.:/ { delay = $4 }
            END { print never ? -1 : delay }'
}

@test "purge switches jemalloc's decay off and keeps the user's settings" {
    [ -n "$(library_path libjemalloc.so)" ] || skip "jemalloc is not installed"
    assert_equal "$(jemalloc_option dirty_decay_ms:8) $(jemalloc_option muzzy_decay_ms:8)" "-1 -1"
    assert_equal "$(jemalloc_option dirty_decay_ms:8 DETSHIM_DEFUSE=-purge)" 10000
    assert_equal "$(jemalloc_option dirty_decay_ms:8 MALLOC_CONF=narenas:3)" -1
    assert_equal "$(jemalloc_option narenas:4 MALLOC_CONF=narenas:3)" 3
    assert_equal "$(jemalloc_option dirty_decay_ms:8 MALLOC_CONF=dirty_decay_ms:77)" 77
}

@test "purge switches mimalloc's timed purging off and keeps the user's settings" {
    [ -n "$(library_path libmimalloc.so)" ] || skip "mimalloc is not installed"
    assert_matches "$(mimalloc_delay DETSHIM_DEFUSE=-purge)" '^[1-9][0-9]{0,3}$'
    assert_equal "$(mimalloc_delay)" -1
    assert_equal "$(mimalloc_delay MIMALLOC_{DECOMMIT,PURGE}_DELAY=77)" 77
}

@test "thread-start waits until a new thread blocks or ends, but not for ever" {
    for counter in "${COUNTERS[@]}"; do
        assert_equal "$(record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/thread-start")" 20
    done
}

@test "clock gives repeatable readings while sleeps and timers still work" {
    assert_different "$(record real "$PROGRAMS/clocks")" "$("$PROGRAMS/clocks")"
    for counter in "${COUNTERS[@]}"; do
        for name in first again; do
            record "$name$counter" DETSHIM_COUNTER="$counter" DETSHIM_DEFUSE=+clock "$PROGRAMS/clocks" >$name
        done
        diff first again
    done
}

@test "node's timers fire under clock" {
    require_command node
    assert_equal "$(record run DETSHIM_DEFUSE=+clock node -e 'setTimeout(() => console.log("fired"), 100)')" fired
}

@test "pid gives repeatable ids that still work" {
    script='echo $$ $BASHPID; (echo $BASHPID); sleep 100 & kill $!; wait $!; echo $?
        trap "echo caught" USR1; kill -USR1 $$; test -d /proc/$$/fd && echo listed'
    first=$(record first DETSHIM_DEFUSE=+pid bash -c "$script")
    assert_matches "$first" '143.caught.listed$'
    assert_equal "$(record again DETSHIM_DEFUSE=+pid bash -c "$script")" "$first"
    assert_different "$(record a bash -c 'echo $$')" "$(record b bash -c 'echo $$')"
}

@test "Perl reaches ±0" {
    record_runs 10 runs perl -e 'my %table = map { $_ => rand } 1 .. 2000; print join(",", %table), "\n"'
    assert_no_noise runs
    assert_equal "$(sort -u runs.*.out | wc -l)" 1
}

@test "Python with its random module reaches ±0" {
    record_runs 10 runs "$PYTHON" -B -c 'import random, uuid; print(random.random(), uuid.uuid4())'
    assert_no_noise runs
    assert_equal "$(sort -u runs.*.out | wc -l)" 1
}

@test "gcc -O2 -c reaches ±0 in all three processes" {
    record_runs 10 runs DETSHIM_DEFUSE=+clock gcc -O2 -c -I "$ROOT" "$ROOT/tests/programs/markers.c" -o /dev/null
    assert_no_noise runs
    assert_query aggregate runs '[.threads[] | select(.intervals > 100)] | length >= 3'
}

@test "a program with its own allocator and a plugin on a worker thread reaches ±0" {
    program=("$PROGRAMS/built-in-allocator" "$PROGRAMS/built-in-allocator.so")
    record_runs 10 runs DETSHIM_RANDOM_FROM=plugins DETSHIM_MARKERS=expand "${program[@]}"
    assert_equal "$(sort -u runs.*.out | wc -l)" 1
    assert_query aggregate runs '.threads | max_by(.intervals) |
        .aligned and .intervals > 150 and .exact_intervals == .intervals'
    assert_query report runs/1 'any(.regions[]; .name == "expand" and .calls == 1)'
    record_runs 2 noisy DETSHIM_DEFUSE=-random "${program[@]}"
    assert_query aggregate noisy '.first_divergence != null'
}
