#!/usr/bin/env bats
# `detshim bench` on GoogleTest and a newer Google Benchmark. Debian's is in end-to-end/bench.bats.
# shellcheck disable=SC2034,SC2317 # helpers.bash reads SUITE, and calls build

load ../end-to-end/helpers
load helpers

setup() {
    common_setup
    require_translator
}

@test "Google Benchmark, in a version from 1.8 on" {
    require_command micromamba
    local prefix=$BUILD/tests/newer-benchmark
    [ -e "$prefix/lib/libbenchmark.so" ] ||
        micromamba create -q -y -p "$prefix" -c conda-forge 'benchmark>=1.8'
    build() {
        g++ -O2 -g -I"$ROOT" "$(flags_of "$1")" "$SUITES/google-benchmark.cc" -o suite \
            -isystem "$prefix/include" -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lbenchmark -pthread
    }
    SUITE=(./suite)
    check_harness growing --benchmark_filter=heap
    check_google_benchmark
    assert_withholding --benchmark_filter=wants
}

@test "GoogleTest" {
    build() {
        g++ -O2 -g -I"$ROOT" "$(flags_of "$1")" "$SUITES/googletest.cc" -o suite \
            -lgtest_main -lgtest -pthread
    }
    SUITE=(./suite)
    check_harness Plain.growing --gtest_filter=*heap
    assert_names base Plain.{heap,growing,lazy,elsewhere_thread,wants_variable} Fixture.steady \
        Sizes/Fixture.rounds/{0,1} Typed/{0,1}.steady
    assert_rows base 'steady|lazy|rounds/0' 5 2000 2020
    assert_rows base rounds/1 1 6000 6020
    assert_rows base elsewhere 1 2000000 2020000
    assert_withholding --gtest_filter=*wants*

    bench cold --warmup 0 -- ./suite --gtest_filter=*lazy
    assert_rows cold lazy 1 2000000 2000020
    run -1 bench skipped -- ./suite --gtest_filter=*skipped
    assert_contains "$output" 'skipped these, so they have no row: Plain.skipped'
    strip suite
    run -1 bench stripped -- ./suite --gtest_filter=*heap
    assert_contains "$output" 'Build ./suite with its symbols'
}
