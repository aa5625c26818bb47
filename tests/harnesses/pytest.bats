#!/usr/bin/env bats
# `detshim bench` on pytest.

load ../end-to-end/helpers
load helpers

setup() {
    common_setup
    require_translator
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
