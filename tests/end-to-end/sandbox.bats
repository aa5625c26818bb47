#!/usr/bin/env bats
# Recording under seccomp filters. hosts.bats has the programs that must simply live.

load helpers

@test "every call is recorded under a filter that kills, in threads, children and the next image" {
    for counter in "${COUNTERS[@]}" cpu-time; do
        assert_equal "$(record "$counter" DETSHIM_COUNTER="$counter" "$HOSTS/seccomp-allow-list" 2>&1)" ok
        assert_query report "$counter" '.complete and (.processes | length) == 4 and
            ([.sites[] | select(.stack[0].function == "churn") | .calls] | add) == 160000'
    done
}

@test "the shim's reading of random filters is the kernel's" {
    "$PROGRAMS/random-filters" >plain
    [ "$(sort -u plain | wc -l)" -gt 20 ]
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/random-filters" | cmp - plain
    done
}

@test "a filter with no room for the exception is named as the cause of the loss" {
    for counter in "${COUNTERS[@]}"; do
        assert_equal "$(record "$counter" DETSHIM_COUNTER="$counter" "$HOSTS/seccomp-longest-filter")" ok
        assert_query report "$counter" '(.complete | not) and any(.warnings[]; test("seccomp filter"))'
    done
}

@test "a filter from before the run is named as the cause of the loss" {
    run --separate-stderr "$PROGRAMS/deny-truncate" env LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 DETSHIM_DIR=run \
        bash -c 'for _ in {1..5000}; do :; done' # enough calls to outgrow the file's first pages
    assert_equal "$status" 0
    # shellcheck disable=SC2154 # run sets it
    assert_one_line "$stderr" "a seccomp filter that the shim did not see being installed"
}

@test "man, which filters its helpers' calls, is recorded whole" {
    require_command man
    printf '.TH PAGE 1\n.SH NAME\npage \\- a test\n' >page.1
    man -l page.1 >plain
    assert_contains "$(<plain)" "a test"
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" man -l page.1 2>&1 | cmp - plain
        assert_query report "$counter" '.complete and any(.processes[]; .program | test("troff"))'
    done
}
