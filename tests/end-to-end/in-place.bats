#!/usr/bin/env bats
# Calls that pass by the exported symbols, and the shim's own traces in what libc reads.

load helpers

@test "a deeply bound plugin's allocations and frees are recorded once each" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS"/deep-binding{,.so}
        assert_query report "$counter" '([.sites[] | select(.bytes == .calls * 7001) | .calls] | add == 3)
            and ([.sites[] | select(.bytes == .calls * 7002) | .calls] | add == 5)
            and all(.sites[] | select(.bytes % 7001 == 0 or .bytes % 7002 == 0); .unfreed_bytes == 0)'
    done
}

@test "shells that several threads start at once are all followed" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" DETSHIM_DEFUSE=-thread-start "$PROGRAMS/shells-at-once"
        assert_query report "$counter" '.complete and (.processes | length == 13)'
    done
}

@test "the length of the trace's path does not change what libc counts in the map" {
    require_translator
    script='import ctypes; c = ctypes.CDLL(None); c.pthread_self.restype = ctypes.c_void_p
assert c.pthread_getattr_np(ctypes.c_void_p(c.pthread_self()), ctypes.create_string_buffer(99)) == 0'
    long=$(printf 'x%.0s' {1..90})
    for name in a "$long"; do
        record_soft "$name" /usr/bin/python3 -I -B -c "$script"
    done
    assert_equal "$(query report "$long" .total)" "$(query report a .total)"
}

@test "a program whose name starts with a dot gets a folder that the reader finds" {
    cp /bin/true .wrapped
    LD_PRELOAD=$SHIM DETSHIM_QUIET=1 ./.wrapped
    [ -d detshim.out/wrapped.0001 ]
    "$DETSHIM" report
}

@test "hooks and marks survive a move of the program's text" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" DETSHIM_MARKERS=serve "$PROGRAMS/text-on-huge-pages"
        assert_query report "$counter" '.complete and [.regions[].calls] == [30] and
            (.allocator[] | select(.function == "malloc") | .bytes) == 30 * 4242'
    done
}

@test "a hook whose function the program rewrites is a loss, and the new code runs" {
    require_translator
    record_soft run "$PROGRAMS/text-on-huge-pages" rewrite
    assert_query report run '(.complete | not) and any(.warnings[]; test("rewrote"))'
}
