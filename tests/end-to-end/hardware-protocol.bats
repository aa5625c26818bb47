# Reading hardware counters, on the model PMU. The truth to compare with is instructions:soft.
load helpers
load model

WORK=(allocations 100 2)

setup() {
    common_setup
    require_model
    local soft=$BATS_FILE_TMPDIR/soft
    [ -d "$soft" ] || record_soft "$soft" LD_BIND_NOW=1 "$PROGRAMS/counted" "${WORK[@]}"
    TRUTH=$(intervals "$soft")
    assert_equal "$(jq length <<<"$TRUTH")" 19
}

assert_true_counts() {
    assert_equal "$(intervals run)" "$TRUTH"
}

# assert_against_truth CONDITION: on an array of {count, flagged, truth}.
assert_against_truth() {
    local paired
    paired=$(intervals run | jq -c --argjson truth "$TRUTH" \
        '[., $truth] | transpose | map(.[0] + {truth: .[1].count})')
    [ "$(jq "$1" <<<"$paired")" = true ] || fail "not true: $1" "$paired"
}

@test "undisturbed, both hardware counters equal instructions:soft in every interval" {
    modelled --interrupts 0 -- DETSHIM_COUNTER=instructions:u "${WORK[@]}"
    assert_true_counts
    assert_counter instructions:u false
    modelled --interrupts 0 -- DETSHIM_COUNTER="$MINUS_IRQS" DETSHIM_STACK=1 "${WORK[@]}"
    assert_true_counts
    assert_counter "$MINUS_IRQS" false # its self-test saw no interrupt
    run -1 grep "with guests" log
    assert_logged "open type 0 config 0x1 user pinned"
    assert_logged "open type 4 config 0x1cb user member"
    assert_logged "rdpmc lfence" 56
}

@test "so do functions hooked in place, marked functions, longjmp, signals, vfork and fork" {
    record_soft soft LD_BIND_NOW=1 DETSHIM_MARKERS=marked_function "$PROGRAMS/counted" detours
    modelled --interrupts 500 -- DETSHIM_MARKERS=marked_function detours
    assert_equal "$(intervals run)" "$(intervals soft)"
    assert_query report run '.regions[0] | .name == "marked_function" and .calls == 2'
}

@test "interrupts make instructions:u noisy" {
    modelled --interrupts 150 -- DETSHIM_COUNTER=instructions:u "${WORK[@]}"
    assert_against_truth 'all(.count >= .truth) and any(.count > .truth + 1)'
}

@test "interrupts are taken off, even between two reads, and kept in the trace" {
    modelled --interrupts 80 -- "${WORK[@]}"
    assert_true_counts
    assert_query report run '.interrupts > 20 and .facts.page_faults == "free"'
}

@test "moves between registers, overflows and interrupts together change no count" {
    modelled --interrupts 300 --switches 300 --wraps 300 -- "${WORK[@]}"
    assert_true_counts
    assert_logged switch 20
    assert_logged wrap 20
}

@test "nor do they with cpuid, on registers of 40 bits that carry into their high half" {
    modelled --width 40 --interrupts 300 --switches 300 -- DETSHIM_SERIALIZE=cpuid "${WORK[@]}"
    assert_true_counts
    assert_logged "rdpmc cpuid" 56
    assert_query report run '.facts.serializer == "cpuid"'
}

@test "nor with mfence on 32 bits, or with serialize on 64" {
    local noise=(--interrupts 0 --switches 200 --wraps 200 -- DETSHIM_COUNTER=instructions:u)
    modelled --width 32 "${noise[@]}" DETSHIM_SERIALIZE=mfence "${WORK[@]}"
    assert_true_counts
    assert_logged "rdpmc mfence" 56
    modelled --width 64 --has-serialize "${noise[@]}" DETSHIM_SERIALIZE=serialize "${WORK[@]}"
    assert_true_counts
    assert_logged "rdpmc serialize" 56
}

@test "page faults add one each to instructions:u, and the default counter takes them off" {
    require_perf_events
    local stores='.regions[] | select(.name == "stores").total' truth
    record_soft soft LD_BIND_NOW=1 "$PROGRAMS/counted" faults 0
    truth=$(query report soft "$stores")
    modelled --page-faults --interrupts 0 -- DETSHIM_COUNTER=instructions:u faults 60
    assert_query report run "($stores) == $truth + 60 and .facts.page_faults == \"included\""

    modelled --page-faults -- faults 0
    mv run base
    modelled --page-faults --switches 300 -- faults 60
    assert_query report run "($stores) == $truth and .exact and .facts.page_faults == \"subtracted\""
    run -0 "$DETSHIM" diff --fail-above stores=0 base run
    modelled --page-faults --wraps 300 -- DETSHIM_STACK=1 "${WORK[@]}"
    assert_true_counts
}

@test "r0420 takes off exceptions too" {
    modelled "${ZEN[@]}" --interrupts 300 --exceptions 300 -- \
        DETSHIM_COUNTER=instructions-minus-r0420:u "${WORK[@]}"
    assert_true_counts
    assert_counter instructions-minus-r0420:u true
}

# The model's disturbances fall elsewhere with every compiler, and may spoil a whole start-up.
record_until_partly_flagged() {
    local seed
    for seed in $(seq 20); do
        modelled --seed "$seed" "$@" -- DETSHIM_COUNTER="$MINUS_IRQS" "${WORK[@]}" || continue
        [ "$(intervals run | jq 'map(.flagged) | indices([true, false]) != []')" = false ] || return 0
    done
    fail "no run had a flagged interval followed by a clean one"
}

@test "an interval in which others had the counters is flagged, never scaled, and the rest are true" {
    record_until_partly_flagged --outages 1500
    assert_against_truth 'all(if .flagged then .count <= .truth + 100 else .count == .truth end)'
    assert_counter "$MINUS_IRQS" false
}

@test "a pinned group that has lost its registers for good is opened again" {
    record_until_partly_flagged --evictions 2500
    assert_against_truth 'all(.flagged or .count == .truth)'
}

# A fault shows only where a disturbance meets it, and that differs from compiler to compiler. The
# sound library must be right under the very disturbances that catch the broken one.
assert_fault_is_caught() {
    local work=(DETSHIM_COUNTER="${COUNTER:-$MINUS_IRQS}" "${WORK[@]}")
    local seed wrong='any((.count - .truth | fabs) > 1 and (.flagged | not))'
    for seed in $(seq 20); do
        SHIM=$BUILD/tests/pmu/faults/$1/libdetshim.so modelled --seed "$seed" "${@:2}" -- "${work[@]}" ||
            continue # the library's self-test has caught it first
        assert_against_truth "$wrong" 2>/dev/null || continue
        modelled --seed "$seed" "${@:2}" -- "${work[@]}"
        assert_true_counts
        return
    done
    fail "no run gave a wrong count"
}

@test "the model catches a library that does not subtract" {
    assert_fault_is_caught no-subtraction --interrupts 150
}

@test "the model catches a library that does not extend the sign" {
    COUNTER=instructions:u assert_fault_is_caught no-sign-extension --wraps 150 --interrupts 0
}

@test "the model catches a library that counts its retries" {
    assert_fault_is_caught retries-count --switches 300
}
