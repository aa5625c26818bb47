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
