# Running the library as shipped under the model PMU of tests/pmu.
# shellcheck disable=SC2034 # the variables are for the files that load this one
load counted

MODEL=$BUILD/tests/pmu/model-pmu
MINUS_IRQS=instructions-minus-irqs:u
ZEN=(--cpu amd:19:21)

# modelled [OPTION...] -- [VARIABLE=VALUE...] SCENARIO [ARGUMENT...]: records `counted` into a new
# folder `run`, and the model's log into `log`. There are interrupts, which a self-test needs.
modelled() {
    local options=() settings=()
    while [ "$1" != -- ]; do
        options+=("$1") && shift
    done
    while shift && [[ $1 == *=* ]]; do
        settings+=("$1")
    done
    rm -rf run
    timeout -k 2 "$HANG_LIMIT" "$MODEL" --skip-to-read --interrupts 400 --log log "${options[@]}" -- \
        env LD_PRELOAD="$SHIM" LD_BIND_NOW=1 DETSHIM_QUIET=1 DETSHIM_DIR=run DETSHIM_STACK=0 \
        "${settings[@]}" "$PROGRAMS/counted" "$@"
}

# assert_logged LINE [AT LEAST]
assert_logged() {
    local count
    count=$(grep -c -x "$1" log) || true
    [ "$count" -ge "${2:-1}" ] || fail "the model logged '$1' $count times, not ${2:-1} or more"
}

assert_counter() {
    assert_equal "$(query report run '"\(.counter) exact=\(.exact)"')" "$1 exact=$2"
}
