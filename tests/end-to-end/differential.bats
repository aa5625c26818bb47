#!/usr/bin/env bats
# Seeded random programs must end in the same state natively and translated. To search further:
#     SEEDS="$(seq 1000)" bats tests/end-to-end/differential.bats

load helpers
load ../oracles/stepping
load ../differential/random

assert_same_state() {
    rm -rf run
    ./random 100 >native.out
    record_soft run "$@" ./random 100 >translated.out
    diff native.out translated.out
    assert_query report run .exact
}

assert_storm_adds_only_handlers() {
    rm -rf run
    record_soft run ./random 20 storm >storm.out
    diff <(./random 20) <(cut -d ' ' -f 1,2 storm.out)
    while read -r kind _ storms signals; do
        read -r calm one stormy < <(query report run --arg kind "$kind" \
            'INDEX(.regions[]; .name) | [.[$kind + ("", "-signal", "-storm")].total] | @sh')
        [ "$one" -gt "$calm" ]
        assert_equal "$kind $stormy" "$kind $((storms * calm + signals * (one - calm)))"
    done <storm.out
}

# assert_rewrites_add_nothing [VARIABLE=VALUE...]
assert_rewrites_add_nothing() {
    rm -rf run
    record_soft run "$@" ./random 20 rewrite >rewrite.out
    diff <(./random 20) <(cut -d ' ' -f 1,2 rewrite.out)
    read -r _ _ runs < <(grep ^writable rewrite.out)
    assert_query report run "INDEX(.regions[]; .name) |
        .[\"writable-rewritten\"].total == $runs * .writable.total"
    assert_query report run '.exact and (.profile.total // .total) == .total'
}

@test "random code ends in the same state" {
    for seed in ${SEEDS:-$(seq 100 119)}; do
        build_random "$seed"
        assert_same_state
    done
}

@test "random code ends in the same state when the code cache keeps filling" {
    for seed in ${SEEDS:-200 201}; do
        build_random "$seed"
        assert_same_state DETSHIM_CODE_CACHE=64K
    done
}

@test "random code with EVEX forms ends in the same state" {
    build_random 300 evex
    grep -qw avx512vl /proc/cpuinfo || skip "this processor has no AVX-512"
    for seed in ${SEEDS:-$(seq 300 304)}; do
        build_random "$seed" evex
        assert_same_state
    done
}

@test "random code counts as single-stepping does, up to and after each fault" {
    for seed in ${SEEDS:-1 2 4}; do
        build_random "$seed"
        step_through ./random 2
        assert_counts_as_stepped ./random 2
    done
}

@test "a storm of signals sees only the program's pcs, and adds only its handlers to the count" {
    for seed in ${SEEDS:-$(seq 400 403)}; do
        build_random "$seed"
        assert_storm_adds_only_handlers
    done
}

@test "all that holds with the lookups and checks that the other vendor's processors get" {
    export SHIM=$LIBRARIES/tests/differential/other-vendor/libdetshim.so
    for seed in ${SEEDS:-500 501}; do
        build_random "$seed"
        assert_same_state
        assert_same_state DETSHIM_CODE_CACHE=64K
        assert_storm_adds_only_handlers
    done
    step_through ./random 2
    assert_counts_as_stepped ./random 2
    assert_equal "$(record_soft rewritten "$HOSTS/every-byte-of-code-rewritten_x86_64")" ok
}

@test "all that holds while writable code is write-protected, and written to, again and again" {
    export SHIM=$LIBRARIES/tests/differential/eager/libdetshim.so
    for seed in ${SEEDS:-600 601}; do
        build_random "$seed"
        assert_same_state DETSHIM_CODE_CACHE=64K
        assert_storm_adds_only_handlers
        assert_rewrites_add_nothing
        assert_rewrites_add_nothing DETSHIM_PROFILE=paths
    done
    step_through ./random 2
    assert_counts_as_stepped ./random 2
}

@test "DETSHIM_COMPARE_CODE=1 keeps hot code writable" {
    require_translator
    export SHIM=$LIBRARIES/tests/differential/eager/libdetshim.so
    assert_equal "$(record_soft protected "$HOSTS/hot-code-rewritten_x86_64")" ok
    run record_soft compared DETSHIM_COMPARE_CODE=1 "$HOSTS/hot-code-rewritten_x86_64"
    [[ $output == *"heatings++ < MOST_HEATINGS" ]]
}
