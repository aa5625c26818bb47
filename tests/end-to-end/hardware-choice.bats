# Which counter is chosen on which machine, on the model PMU.
load helpers
load model

setup() {
    common_setup
    require_model
}

# choose [OPTION...] -- [VARIABLE=VALUE...]: a run that does next to nothing.
choose() {
    run --separate-stderr modelled "$@" loops 0 0
}

# assert_chosen COUNTER EXACT [PART OF THE WARNING]
assert_chosen() {
    assert_equal "$status" 0
    assert_counter "$1" "$2"
    if [ $# -eq 2 ]; then assert_equal "$stderr" ""; else assert_one_line "$stderr" "$3"; fi
}

assert_refused() {
    assert_equal "$status" 125
    assert_one_line "$stderr" "$1"
}

@test "a documented event on bare metal is taken without waiting for interrupts" {
    choose "${ZEN[@]}" --
    assert_chosen "$MINUS_IRQS" true
    assert_logged "open type 4 config 0x2c user member"
}

@test "in a guest it is taken only if the self-test passes" {
    choose --guest --interrupts 400 --
    assert_chosen "$MINUS_IRQS" true
    choose --guest --interrupts 400 --interrupt-event 0x99 --
    assert_chosen instructions:soft true
}

@test "a guessed event is refused where interrupts add nothing to be taken off" {
    choose --cpu intel:6:7e --interrupts 400 --exact-interrupts --
    assert_chosen instructions:soft true
}

@test "a counter that is named and fails its self-test is not exact, and says why" {
    choose --cpu intel:6:7e --interrupts 400 --interrupt-event 0x99 -- DETSHIM_COUNTER="$MINUS_IRQS"
    assert_chosen "$MINUS_IRQS" false "saw no interrupt on event r01cb"
}

@test "a CPU with no known event needs DETSHIM_IRQ_EVENT" {
    local westmere=(--cpu intel:6:2c --interrupts 400 --interrupt-event 0x011d --)
    choose "${westmere[@]}" DETSHIM_COUNTER="$MINUS_IRQS"
    assert_refused DETSHIM_IRQ_EVENT
    choose "${westmere[@]}" DETSHIM_IRQ_EVENT=r011d
    assert_chosen "$MINUS_IRQS" true
}

@test "SpecLockMap is detected, with the remedy, and it does spoil counts" {
    choose "${ZEN[@]}" --spec-lock-map --
    assert_chosen instructions:soft true "wrmsr -a 0xc0011020"
    run --separate-stderr modelled "${ZEN[@]}" --spec-lock-map -- DETSHIM_COUNTER="$MINUS_IRQS" locks 50
    assert_chosen "$MINUS_IRQS" false "SpecLockMap is on"
    record_soft soft LD_BIND_NOW=1 "$PROGRAMS/counted" locks 50
    local locks='.regions[] | select(.name == "locks").total'
    [ "$(query report run "$locks")" -gt "$(query report soft "$locks")" ]
}

@test "a counter that cannot be had is refused with the cause and the remedy" {
    local named=DETSHIM_COUNTER=$MINUS_IRQS
    choose --refuse 2 -- "$named"
    assert_refused "PMU virtualisation"
    choose --refuse 1 -- "$named"
    assert_refused seccomp
    choose --rdpmc-off -- "$named"
    assert_refused "echo 1 | sudo tee"
    choose --locked-pages 1 -- "$named"
    assert_refused "ulimit -l"
    choose --dead -- "$named"
    assert_refused "does not follow a loop"
    choose -- "$named" DETSHIM_SERIALIZE=serialize
    assert_refused "no \`serialize\` instruction"
    choose -- DETSHIM_COUNTER=instructions-minus-r0420:u
    assert_refused "Zen alone"
}

@test "a hybrid machine is confined to one type of core, and its events are that type's" {
    taskset -c 0 true && taskset -c 1 true || skip "it needs CPUs 0 and 1"
    mkdir -p devices/cpu_{core,atom}
    echo 4 >devices/cpu_core/type && echo 1 >devices/cpu_core/cpus
    echo 10 >devices/cpu_atom/type && echo 0 >devices/cpu_atom/cpus
    local hybrid=(--cpu intel:12:1 --devices "$PWD/devices" --interrupts 400 -- affinity 0 0)

    assert_equal "$(taskset -pc 0,1 "$BASHPID" >/dev/null && modelled "${hybrid[@]}")" 1
    assert_logged "open type 0 config 0x400000001 user pinned"
    assert_equal "$(taskset -pc 0 "$BASHPID" >/dev/null && modelled "${hybrid[@]}")" 0
    assert_logged "open type 0 config 0xa00000001 user pinned"
    assert_logged "open type 10 config 0x1cb user member"
    assert_counter "$MINUS_IRQS" true
}

@test "doctor shows each counter's deviation" {
    "$MODEL" "${ZEN[@]}" --guest --interrupts 400 -- "$DETSHIM" doctor --json >doctor.json
    jq -e --arg main "$MINUS_IRQS" '
        (.counters | map({(.name): .}) | add) as $by |
        .default_counter == $main and all(.counters[]; .available) and
        ($by[$main] | .exact and .self_test.deviation == 0 and .self_test.interrupts > 1) and
        ($by["instructions:u"] | (.exact | not) and .self_test.deviation > 1) and
        .machine.hypervisor == "Model" and .machine.spec_lock_map == "off" and
        .machine.cpuid_counters == "8 general, 0 fixed" and
        .machine.interrupt_event == "r002c (Zen 3, documented)"' doctor.json || fail "$(cat doctor.json)"
}
