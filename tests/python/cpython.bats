#!/usr/bin/env bats

load ../end-to-end/helpers

export HANG_LIMIT=1200

# passes_with DEFUSALS: the module of CPython's tests that this test is named after.
passes_with() {
    require_translator
    "$PYTHON" -c 'import test.test_os' 2>/dev/null || skip "CPython's test suite is not installed"
    # test_time sets the machine's clock if it may.
    local unprivileged=()
    [ "$EUID" -ne 0 ] || unprivileged=(setpriv --bounding-set -sys_time --inh-caps -sys_time)
    run record_soft "$BATS_TEST_TMPDIR/run" DETSHIM_HOOKS=none DETSHIM_DEFUSE="$1" TMPDIR="$PWD" \
        "${unprivileged[@]}" "$PYTHON" -m test -W "${BATS_TEST_DESCRIPTION%%,*}" </dev/null
    assert_contains "$output" 'Tests result: SUCCESS'
    assert_equal "$status" 0
}

@test "test_os" { passes_with +clock,+pid; }
@test "test_posix" { passes_with +clock,+pid; }
@test "test_time" { passes_with +clock,+pid; }
@test "test_subprocess" { passes_with +clock,+pid; }

@test "test_os, taking turns" { passes_with +schedule; }
@test "test_posix, taking turns" { passes_with +schedule; }
@test "test_time, taking turns" { passes_with +schedule; }
@test "test_subprocess, taking turns" { passes_with +schedule; }
