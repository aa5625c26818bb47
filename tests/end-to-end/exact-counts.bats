#!/usr/bin/env bats
# instructions:soft against single-stepping, and against itself from run to run.

load helpers
load ../oracles/stepping

VARIED=("$PROGRAMS/varied-code_x86_64" "$PROGRAMS/varied-code_x86_64.so")

@test "varied code counts as single-stepping does, whatever is recorded" {
    step_through "${VARIED[@]}"
    assert_equal "$(wc -l <stepped.counts)" 23
    assert_contains "$(<stepped.counts)" "known-length 304"
    for setting in DETSHIM_STACK={32,0,200} DETSHIM_HOOKS=marker DETSHIM_DEFUSE=aslr \
        DETSHIM_CODE_CACHE=64K DETSHIM_MARKERS='*alloc,*printf*,qsort*,*_bytes,jump_back,on_signal,in_*'; do
        assert_counts_as_stepped "$setting" "${VARIED[@]}"
    done
}

@test "a program's total does not depend on what is recorded" {
    require_translator
    record_soft first DETSHIM_STACK=32 DETSHIM_HOOKS=alloc,random,marker "$PROGRAMS/each-hook"
    # Of the same length, because the size of the environment moves the stack.
    record_soft other DETSHIM_STACK=00 DETSHIM_HOOKS='none               ' "$PROGRAMS/each-hook"
    assert_query report first --argjson other "$(query report other .total)" \
        '.total == $other and .total > 10000'
}

@test "a conservative collector finds none of the translator's data to scan" {
    require_translator
    assert_equal "$(record_soft run "$PROGRAMS/collector-roots")" "$("$PROGRAMS/collector-roots")"
}

@test "ten runs of a hash-seeded Python script agree in every interval" {
    record_runs 10 runs "$PYTHON" -B "$WORKLOADS/seeded.py"
    assert_no_noise runs
    assert_query aggregate runs '.runs == 10 and .intervals > 2000'
    assert_equal "$(sort -u runs.*.out | wc -l)" 1
    "$DETSHIM" aggregate --require-exact runs
}

@test "with nothing defused, they do not" {
    record_runs 10 runs DETSHIM_DEFUSE=none "$PYTHON" -B "$WORKLOADS/seeded.py"
    assert_query aggregate runs '.total.min < .total.max'
    assert_equal "$(sort -u runs.*.out | wc -l)" 10
    run -3 "$DETSHIM" aggregate --require-exact runs
}

@test "reading the clock costs the same every time" {
    record_runs 3 runs "$PYTHON" -B -c 'import time
for _ in range(200000): time.monotonic_ns()'
    assert_no_noise runs
}

@test "a thread that meets an untranslatable instruction goes on, and the trace says from where" {
    require_translator
    run -0 --separate-stderr record_soft run "$PROGRAMS/leave-translator_x86_64"
    assert_equal "$output" "went on"
    assert_query report run '(.exact | not) and .complete'
    assert_query report run '[.sites[] | select(.bytes == 777 * .calls) | .calls] | add == 30'
    assert_query report run '[.regions[] | select(.total > 0) | .name] | contains(["before", "other-thread"])'
    assert_contains "$("$DETSHIM" dump run)" far_return
}

@test "a system call that the kernel restarts counts once" {
    require_translator
    record_soft run "$PROGRAMS/restarted-read"
    assert_query report run '.exact and ([.regions[] | select(.name != "warm-up") | .total] |
        length == 2 and .[0] == .[1] and .[0] > 0)'
}
