# For the tests of events, after end-to-end/helpers.bash.
# shellcheck disable=SC2034 # the variables are for the files that load this one

LOAD=$PROGRAMS/event-load
SPIN=$PROGRAMS/event-spin
REGIONS=$PROGRAMS/event-regions
DENY_PERF=$PROGRAMS/deny-perf

# on_model DEVICES [MODEL OPTION...] -- COMMAND...: DEVICES is one of make-devices' machines.
on_model() {
    timeout -k 2 "$HANG_LIMIT" "$BUILD/tests/pmu/model-pmu" --step-while-open \
        --devices "$BUILD/tests/events/devices/$1" "${@:2}"
}

require_model() {
    [ "$(uname -m)" = x86_64 ] || skip "the model PMU needs x86-64"
}

# is_available EVENT
is_available() {
    "$DETSHIM" events --json --list "$1" |
        jq -e --arg name "$1" 'any(.events[]; .name == $name and .available)' >/dev/null
}

require_perf_events() {
    "$DETSHIM" stat --json -o available.json -e page-faults:u true
    jq -e '.events[0].supported' available.json >/dev/null || skip "perf events are not permitted"
}

require_no_pmu() {
    ! is_available instructions || skip "this machine has hardware counters"
}

# assert_json FILE CONDITION: a jq condition, which may use the functions below.
assert_json() {
    # shellcheck disable=SC2016 # these are jq's variables
    local functions='
        def between($low; $high): . != null and . >= $low and . <= $high;
        def near($value; $margin): between($value - $margin; $value + $margin);
        def event($name): first(.events[] | select(.name == $name)) // error("no \($name)");
        def region($name): first(.regions[] | select(.name == $name)) // error("no \($name)");
        def ratio($event; $name): [.ratios[] | select(.event == $event and .name == $name)][0];'
    [ "$(jq "$functions $2" "$1")" = true ] ||
        fail "not true: $2" "$(jq -c 'del(.sites)' "$1" | cut -c 1-4000)"
}
