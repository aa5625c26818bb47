#!/usr/bin/env bats
# Whatever builds the shim, it counts as single-stepping does.

load ../end-to-end/helpers
load ../oracles/stepping

# counts_exactly_with VARIABLE=VALUE...
counts_exactly_with() {
    local varied=("$PROGRAMS/varied-code_x86_64" "$PROGRAMS/varied-code_x86_64.so")
    # shellcheck disable=SC2034 # the helpers use them
    local SHIM=$PWD/built/libdetshim.so DETSHIM=$PWD/built/detshim
    step_through "${varied[@]}"
    make -s -C "$ROOT" BUILD="$PWD/built" "$@"
    for setting in DETSHIM_STACK=32 DETSHIM_CODE_CACHE=64K; do
        assert_counts_as_stepped "$setting" "${varied[@]}"
    done
    record_runs 2 runs "$PYTHON" -B "$WORKLOADS/seeded.py"
    assert_no_noise runs
    record untranslated DETSHIM_COUNTER=cpu-time "$PROGRAMS/each-hook"
    assert_query report untranslated '.complete and (.sites | length) > 0'
}

@test "gcc -O0" {
    counts_exactly_with CC=gcc CFLAGS=-O0
}

@test "gcc -O3 -flto -march=native" {
    counts_exactly_with CC=gcc CFLAGS='-O3 -flto -march=native' LDFLAGS=-flto
}

@test "gcc with all of Debian's hardening" {
    require_command dpkg-buildflags
    export DEB_BUILD_MAINT_OPTIONS=hardening=+all
    eval "$(dpkg-buildflags --export=sh)"
    CFLAGS+=" -fcf-protection -fstack-clash-protection" counts_exactly_with CC=gcc
    nm -D built/detshim | grep -q __stack_chk_fail
    readelf -d built/detshim | grep -q BIND_NOW
}

@test "clang -O0" {
    require_command clang
    counts_exactly_with CC=clang CFLAGS=-O0
}

@test "clang -O3" {
    require_command clang
    counts_exactly_with CC=clang CFLAGS=-O3
}
