#!/usr/bin/env bats
# No test can hide in a skip.

load helpers

# run_tests FILE: with tests/run, in a build folder of this test's own.
run_tests() {
    env -i PATH="${PATH#"$BATS_LIBEXEC:"}" BUILD="$PWD/build" ALLOWED_SKIPS="${allowed-}" \
        "$ROOT/tests/run" "$1"
}

@test "with a list of allowed skips, any other skip is a failure" {
    printf '@test "%s" {\n%s\n}\n' listed 'skip "this processor has no AVX-512"' \
        longer 'skip "this processor has no AVX-512, or so"' bare skip passing true >sample.bats
    run -0 run_tests "$PWD/sample.bats"
    assert_equal "${lines[-1]}" "1 passed, 0 failed, 3 skipped"
    allowed=$ROOT/tests/allowed-skips.txt run -1 run_tests "$PWD/sample.bats"
    assert_equal "${lines[-1]}" "1 passed, 2 failed, 1 skipped"
}

@test "a model PMU that only exits 99 fails its tests" {
    require_model
    mkdir -p build/tests/pmu
    ln -s "$SHIM" "$DETSHIM" build
    ln -s "$PROGRAMS" build/tests
    printf '#!/bin/sh\nexit 99\n' >build/tests/pmu/model-pmu
    chmod +x build/tests/pmu/model-pmu
    run -1 run_tests tests/end-to-end/hardware-life.bats
    assert_matches "${lines[-1]}" '^0 passed, [1-9][0-9]* failed, 0 skipped$'
}

@test "a host may skip only if it does so without the shim" {
    mkdir -p build/tests/hosts
    ln -s "$SHIM" build
    # shellcheck disable=SC2016 # the host expands it
    printf '#!/bin/sh\n[ -z "$LD_PRELOAD$ALWAYS" ] || exit 77\necho ok\n' >build/tests/hosts/host
    chmod +x build/tests/hosts/host
    run -1 "$ROOT/tests/hosts/run" build/tests/hosts/host zero
    ALWAYS=1 run -77 "$ROOT/tests/hosts/run" build/tests/hosts/host zero
}
