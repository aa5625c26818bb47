# Loaded by every end-to-end test. Each test starts in an empty folder of its own, with no
# DETSHIM_ variable set. A file that defines its own `setup` calls `common_setup` first.
# shellcheck disable=SC2034 # the variables are for the files that load this one

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
# Where the shim and its altered copies were built; `make test-checked` names another folder.
LIBRARIES=${LIBRARIES:-$BUILD}
SHIM=$LIBRARIES/libdetshim.so
DETSHIM=$BUILD/detshim
PROGRAMS=$BUILD/tests/programs
HOSTS=$BUILD/tests/hosts
WORKLOADS=$ROOT/tests/workloads
# The system's own: one that is earlier on PATH is often a version manager's shell script.
PYTHON=/usr/bin/python3
# Seconds after which a program counts as hung. No test measures time.
HANG_LIMIT=${HANG_LIMIT:-120}

common_setup() {
    unset "${!DETSHIM_@}" LD_PRELOAD COLUMNS
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

setup() {
    common_setup
}

# preloaded [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]: runs it under the shim's defaults.
preloaded() {
    timeout -k 2 "$HANG_LIMIT" env LD_PRELOAD="$SHIM" "$@"
}

# record FOLDER [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]: likewise, quietly and into FOLDER.
record() {
    preloaded DETSHIM_QUIET=1 DETSHIM_DIR="$1" "${@:2}"
}

# record_soft FOLDER ...: likewise, under the translator.
record_soft() {
    record "$1" DETSHIM_COUNTER=instructions:soft "${@:2}"
}

# query COMMAND RUN [JQ OPTION...] FILTER: a jq filter's raw result on `detshim COMMAND --json RUN`.
query() {
    local json
    json=$("$DETSHIM" "$1" --json "$2") || return
    jq -r -c "${@:3}" <<<"$json"
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [ "$1" = "$2" ] || fail "expected: $2" "  actual: $1"
}

assert_different() {
    [ "$1" != "$2" ] || fail "both are: $1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# assert_lacks TEXT PART
assert_lacks() {
    [[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

# assert_matches TEXT REGULAR_EXPRESSION
assert_matches() {
    [[ $1 =~ $2 ]] || fail "expected to match: $2" "in: $1"
}

# assert_query COMMAND RUN [JQ OPTION...] CONDITION
assert_query() {
    [ "$(query "$@")" = true ] ||
        fail "not true of $1 $2: ${*:3}" "$(query "$1" "$2" 'del(.sites)' | cut -c 1-3000)"
}

# assert_one_line TEXT PART: TEXT is a single message of detshim's that has PART in it.
assert_one_line() {
    [[ $1 == "detshim: "* && $1 != *$'\n'* ]] || fail "expected one line from detshim, got: $1" ||
        return
    assert_contains "$1" "$2"
}

# A skip must test for its own reason, by other means than the code under test. A failure of
# detshim, or of a tool such as the model PMU, is never a reason. See also tests/allowed-skips.txt.

# machine_has FEATURE: one of those in tests/programs/probe.c. Ends the test if the probe is broken.
machine_has() {
    local status=0
    "$PROGRAMS/probe" "$1" || status=$?
    [[ $status == 0 || $status == 77 ]] || exit "$status"
    return "$status"
}

require_ptrace() {
    machine_has ptrace || skip "ptrace is forbidden here"
}

require_perf_events() {
    machine_has software-events || skip "perf events are not permitted"
}

require_pmu() {
    machine_has hardware-counters || skip "this machine has no hardware counters"
}

require_no_pmu() {
    ! machine_has hardware-counters || skip "this machine has hardware counters"
}

require_model() {
    [ "$(uname -m)" = x86_64 ] || skip "the model PMU needs x86-64"
    require_ptrace
    ! grep -qsx 2 /sys/bus/event_source/devices/cpu*/rdpmc ||
        skip "rdpmc is open to all here, so the model cannot catch it"
}

require_command() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

require_translator() {
    [ "$(uname -m)" = x86_64 ] || skip "instructions:soft needs x86-64"
}

# The counters that the shim's behaviour is checked under: the translator, and one without it.
COUNTERS=(zero)
[ "$(uname -m)" != x86_64 ] || COUNTERS+=(instructions:soft)

# record_runs TIMES FOLDER ...: runs under the translator, into FOLDER/N. Each run's output goes to
# FOLDER.N.out. They are moved there only at the end: programs list their folder.
record_runs() {
    local number aside=$BATS_TEST_TMPDIR/runs
    require_translator
    mkdir "$aside" "$aside/traces"
    # The first reading of a file can change its access time, which later runs then see.
    env "${@:3}" >/dev/null </dev/null
    for number in $(seq "$1"); do
        record_soft "$aside/traces/$number" "${@:3}" >"$aside/$2.$number.out" </dev/null
    done
    mv "$aside/traces" "$2"
    mv "$aside"/*.out .
    rmdir "$aside"
}

# assert_no_noise FOLDER: the runs in it agree in every interval.
assert_no_noise() {
    query aggregate "$1" -e '.aligned and .intervals > 0 and .exact_intervals == .intervals and
        .total.min == .total.max' >/dev/null || fail "$("$DETSHIM" aggregate "$1" 2>&1)"
}

# library_path NAME: of an installed library, such as libjemalloc.so; nothing if there is none.
library_path() {
    PATH=$PATH:/sbin ldconfig -p | awk -v name="$1" 'index($1, name) == 1 && !found++ { print $NF }'
}
