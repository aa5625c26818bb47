#!/usr/bin/env bats
# `detshim bench`, on Google Benchmark. `make test-harnesses` has the other harnesses.
# shellcheck disable=SC2034 # harnesses/helpers.bash reads SUITE

load helpers
load ../harnesses/helpers

build() {
    cp "$BUILD/tests/harnesses/$1" suite
}

setup() {
    common_setup
    require_translator
    build plain
    SUITE=(./suite)
}

@test "rows repeat, hold only the measured part, and move only with their own code" {
    check_harness growing --benchmark_filter=heap
    check_google_benchmark
}

@test "the table has a row for each benchmark, in the harness's order" {
    run -0 bench base --iterations 4 -- ./suite '--benchmark_filter=copy|heap'
    assert_matches "$output" $'Instructions +Allocations +Bytes +Iterations\nheap +[0-9,.]+ +30 +61,500 +4\ncopy/8 +[0-9.]+ +0 +0 +4\ncopy/512 +[0-9.]+ +1 +513 +4$'
    run -0 bench series -n 2 -- ./suite --benchmark_filter=heap
    assert_matches "$output" 'heap +[0-9,.]+ +±0 '
}

@test "the result is an ordinary run" {
    bench base --profile paths -- ./suite '--benchmark_filter=growing|elsewhere'
    assert_query report base '.exact and .complete and .warnings == []'
    "$DETSHIM" pack -o base.pack base
    assert_equal "$(rows base.pack)" "$(rows base)"
    run -0 "$DETSHIM" report base.pack --region elsewhere_pool --html page.html
    assert_lacks "$output" warning
    grep -q 'Benchmark, per iteration' page.html
    for row in growing elsewhere_{thread,child,pool}; do
        assert_equal "$("$DETSHIM" report --json --region "$row" base | jq '[.functions[].self] | add')" \
            "$(rows base | grep "^$row" | cut -f 2)"
    done
}

@test "a region of the program's own adds to no benchmark of its name" {
    bench base --markers paused,allocate_blocks -- ./suite '--benchmark_filter=paused|heap'
    assert_rows base '^paused$' 1 2000 2020
    assert_query report base '.regions[] | select(.name == "heap > allocate_blocks").calls == 20'
}

@test "client requests that the harness's frame overrides are not ignored in silence" {
    run -0 bench base --hooks +valgrind -- ./suite --benchmark_filter=heap
    assert_contains "$output" "client requests are ignored, because google-benchmark frames"
}

@test "the gate cannot judge other iterations, or suites with nothing in common" {
    bench base -- ./suite --benchmark_filter=heap
    bench fewer --iterations 5 -- ./suite --benchmark_filter=heap
    bench other -- ./suite --benchmark_filter=growing
    run -1 "$DETSHIM" diff base fewer --fail-above 1%
    assert_contains "$output" '10 iterations in the base and 5 in the new'
    run -1 "$DETSHIM" diff base other --fail-above 1%
    assert_contains "$output" 'no benchmark is on both sides'
}

@test "a failure names the withheld variables, and leaves a run that no gate passes" {
    assert_withholding '--benchmark_filter=wants|heap'
    assert_names withheld heap
    run -1 "$DETSHIM" diff withheld withheld --fail-above 1%
    assert_contains "$output" 'could not be measured: wants_variable'
    "$DETSHIM" bench -o withheld --overwrite --defuse -environment -- ./suite --benchmark_filter=wants
    "$DETSHIM" diff withheld withheld --fail-above 1%
}

@test "an unknown harness and an empty suite are errors, and a wrapper needs --harness" {
    printf '#!/bin/sh\n./suite "$@"\n' >wrapper
    chmod +x wrapper
    run -1 bench base -- ./wrapper
    assert_one_line "$output" 'name one with --harness'
    run -1 bench base -- ./suite --benchmark_filter=nothing
    assert_one_line "$output" 'has no benchmark to run'
    run -2 bench base --harness other -- ./suite
    run -125 bench base --seed wrong -- ./suite
    [ ! -e base ]
    bench base --harness google-benchmark -- ./wrapper --benchmark_filter=lazy
    assert_rows base lazy 1 2000 2020
}

@test "a counter without the translator sees the same calls" {
    bench base --counter zero --defuse none -- ./suite '--benchmark_filter=heap|paused|min_time'
    assert_equal "$(rows base | cut -f 1,3- | xargs)" \
        'heap 10 300 615000 paused 10 0 0 steady/min_time:100.000 10 0 0'
}
