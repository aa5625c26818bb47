#!/usr/bin/env bats
# `detshim bench` on cargo's tests and on Criterion.

load ../end-to-end/helpers
load helpers

setup() {
    common_setup
    require_translator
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
        'harness = false' '[profile.bench.package."*"]' 'opt-level = 0'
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
