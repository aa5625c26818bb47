#!/usr/bin/env bats
# `detshim bench` on each real harness. Debian's Google Benchmark is in end-to-end/bench.bats.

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

# make_crate [LINE...]: the lines go at the end of its manifest. Its dependencies are built once.
make_crate() {
    require_command cargo
    mkdir -p src benches .cargo
    cp "$SUITES/lib.rs" src
    printf '%s\n' '[package]' 'name = "suite"' 'version = "1.0.0"' 'edition = "2021"' \
        '[profile.release.package.suite]' 'codegen-units = 1' \
        '[features]' 'plain = []' 'longer = []' 'crowded = []' "$@" >Cargo.toml
    printf '%s\n' '[source.crates-io]' 'replace-with = "debian"' '[source.debian]' \
        'directory = "/usr/share/cargo/registry"' '[net]' 'offline = true' >.cargo/config.toml
    build() {
        sed -i "/^default = /d; /^\[features\]/a default = [\"$1\"]" Cargo.toml
    }
}

make_criterion_crate() {
    [ -n "$(compgen -G '/usr/share/cargo/registry/criterion-[0-9]*')" ] ||
        skip "librust-criterion-dev is not installed"
    make_crate '[dev-dependencies]' 'criterion = "*"' '[[bench]]' 'name = "timing"' \
        'harness = false' '[profile.bench.package."*"]' 'opt-level = 0' "$@"
    cp "$SUITES/criterion.rs" benches/timing.rs
    export CARGO_TARGET_DIR=$BUILD/tests/criterion
    SUITE=(cargo bench -q)
}

@test "cargo test" {
    make_crate
    SUITE=(cargo test -q --release)
    check_harness tests::growing heap
    assert_names base tests::{heap,growing,steady,elsewhere_thread,hashes,wants_variable} \
        tests::starts_as_under_cargo
    assert_rows base steady 1 2000 2100
    assert_rows base elsewhere 1 2000000 2020000
    assert_withholding wants

    run -1 bench ignored -- "${SUITE[@]}" -- --ignored
    assert_contains "$output" 'tests::never failed with status 101'
    run -1 bench none -- cargo bench -q
    assert_contains "$output" 'has no benchmark to run'
    echo mistake >>src/lib.rs
    run -1 bench broken -- "${SUITE[@]}"
    assert_contains "$output" 'cargo ended with status 101'
}

@test "cargo's build has the whole environment, and namesakes get their targets' names" {
    make_crate
    mkdir tests
    echo '#[test] fn same() { assert_eq!(env!("FOR_THE_BUILD"), "yes"); }' | tee tests/{one,two}.rs
    echo '#[test] #[should_panic] fn panics() { panic!() }' >tests/three.rs
    cd src
    FOR_THE_BUILD=yes bench ../base -- cargo test -q -- same starts_as panics
    assert_names ../base 'one: same' 'two: same' panics tests::starts_as_under_cargo
}

@test "the manual's runner and wrapper record the program and one compilation" {
    make_crate
    echo 'fn main() { suite::spin(5000000) }' >src/main.rs
    sed -n '/^#!.bin.sh/,/^exec/p' "$ROOT/docs/benchmarks.md" >count-rustc
    chmod +x count-rustc
    PATH=$BUILD:$PATH
    eval "$(grep _RUNNER= "$ROOT/docs/benchmarks.md")"
    assert_query report program '.total > 10000000 and .total < 11000000'
    rm src/main.rs
    eval "$(grep RUSTC_WRAPPER= "$ROOT/docs/benchmarks.md" | sed s/mycrate/suite/)"
    assert_contains "$(query report compilation tostring)" '"--crate-name","suite"'
    assert_query aggregate compilation '.runs == 1'
}

@test "Criterion" {
    make_criterion_crate
    check_harness growing heap
    assert_names base heap growing 'steady (a+b)' steady_batched elsewhere_thread slow custom \
        wants_variable rounds/{1000,3000}
    assert_rows base 'steady|rounds/1000' 3 2000 2020
    assert_rows base custom 1 2000 2100
    assert_query report base '[.regions[] | select(.caveat) | .name] == ["custom"]'
    assert_rows base rounds/3000 1 6000 6020
    assert_rows base elsewhere 1 2000000 2020000
    assert_equal "$(rows base | grep ^heap | cut -f 3-)" $'8\t240\t492000'
    assert_equal "$(rows base | grep ^slow | cut -f 3)" 2
    assert_withholding wants
    [ ! -e "$CARGO_TARGET_DIR/criterion" ]
}

@test "pytest" {
    "$PYTHON" -c 'import pytest_benchmark' || skip "python3-pytest-benchmark is not installed"
    build() {
        echo 'void call_growing_loop(void) { growing_loop(); }' |
            cc -O2 -g -shared -fPIC -include "$SUITES/work.h" "$(flags_of "$1")" -x c - -o project/work.so
        cp "$SUITES/pytest_suite.py" project/test_suite.py
        [ "$1" != crowded ] || sed -i 's/^# CROWDED/def test_added(): pass\
holes = [bytes(23 * size) for size in range(200)][::2]/' project/test_suite.py
    }
    mkdir project
    SUITE=("$PYTHON" -m pytest project)
    check_harness project/test_suite.py::test_growing -k heap
    assert_names base project/test_suite.py::{test_{growing,heap,lazy,fixture,wants_variable},Classic::test_steady} \
        project/test_suite.py::test_{steady'['{100,200}']',elsewhere_{thread,child}}
    assert_rows base 'steady|fixture' 4 5000 50000
    assert_rows base lazy 1 1 5000
    assert_rows base elsewhere 2 10000000 1000000000
    assert_withholding -k wants
    bench examples -- "${SUITE[@]}" --doctest-modules -k count_to
    assert_rows examples count_to 1 10000 10000000
    assert_equal "$(find . -name '*cache*' -o -name .benchmarks)" ''
}
