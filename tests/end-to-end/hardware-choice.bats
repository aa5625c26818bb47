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

@test "a documented event on bare metal is taken, but only after its self-test" {
    choose "${ZEN[@]}" --
    assert_chosen "$MINUS_IRQS" true
    assert_logged "open type 4 config 0x2c user member"
    choose --cpu intel:6:55 --dead-interrupts --page-faults --
    assert_chosen instructions:soft true
    choose --cpu intel:6:55 --dead-interrupts -- DETSHIM_COUNTER="$MINUS_IRQS"
    assert_chosen "$MINUS_IRQS" false "saw no interrupt on event r01cb"
}

@test "the self-test's short intervals catch a read that is rarely late" {
    choose --skids 41 -- DETSHIM_COUNTER="$MINUS_IRQS"
    assert_chosen "$MINUS_IRQS" false "3 in one loop"
}

@test "a guest takes the translator, without one rdpmc, unless the hardware is named" {
    choose --guest --
    assert_chosen instructions:soft true
    run -1 grep rdpmc log
    choose --guest -- DETSHIM_COUNTER="$MINUS_IRQS"
    assert_chosen "$MINUS_IRQS" true
}

# series OPTION...: three runs, after the first of which the interrupt event dies or comes to life.
series() {
    rm -rf runs
    LD_BIND_NOW=1 "$MODEL" --skip-to-read --interrupts 400 --flip-after 1 "$@" -- \
        "$DETSHIM" run -n 3 -o runs --stack 0 -- "$PROGRAMS/counted" loops 0 0 >summary.txt 2>&1
    local folder
    for folder in runs/*; do
        query report "$folder" '"\(.counter) \(.exact) \(.facts.environment_size)"'
    done
}

@test "a series keeps its first run's counter, and says if that stops being exact" {
    run -0 series
    local size=${lines[0]##* }
    assert_equal "${lines[*]}" "$MINUS_IRQS true $size $MINUS_IRQS false $size $MINUS_IRQS false $size"
    run -0 series --dead-interrupts
    assert_equal "${#lines[@]} $(sort -u <<<"$output")" "3 instructions:soft true $size"
}

@test "a guessed event is refused where interrupts add nothing to be taken off" {
    choose --cpu intel:6:7e --exact-interrupts --
    assert_chosen instructions:soft true
}

@test "a counter that is named and fails its self-test is not exact, and says why" {
    choose --cpu intel:6:7e --interrupt-event 0x99 -- DETSHIM_COUNTER="$MINUS_IRQS"
    assert_chosen "$MINUS_IRQS" false "saw no interrupt on event r01cb"
}

@test "a CPU with no known event needs DETSHIM_IRQ_EVENT" {
    local westmere=(--cpu intel:6:2c --interrupt-event 0x011d --)
    choose "${westmere[@]}" DETSHIM_COUNTER="$MINUS_IRQS"
    assert_refused DETSHIM_IRQ_EVENT
    choose "${westmere[@]}" DETSHIM_IRQ_EVENT=r011d
    assert_chosen "$MINUS_IRQS" true
}

@test "SpecLockMap is detected, and it does spoil counts" {
    choose "${ZEN[@]}" --spec-lock-map --
    assert_chosen instructions:soft true "\`detshim doctor\` says how"
    [[ $stderr != *wrmsr* ]]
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
        .default_counter == "instructions:soft" and all(.counters[]; .available) and
        ($by[$main] | .exact and .self_test.deviation == 0 and .self_test.interrupts > 1 and
            .self_test.short_loops >= 64) and
        ($by["instructions:u"] | (.exact | not) and .self_test.deviation > 1) and
        .machine.hypervisor == "Model" and .machine.spec_lock_map == "off" and
        .machine.cpuid_counters == "8 general, 0 fixed" and
        .machine.interrupt_event == "r002c (Zen 3, documented)"' doctor.json || fail "$(cat doctor.json)"
}

@test "doctor alone says how to turn SpecLockMap off, and how to make reads faster" {
    "$MODEL" "${ZEN[@]}" --spec-lock-map --rdpmc-off -- "$DETSHIM" doctor --json >doctor.json
    assert_matches "$(jq -r '.warnings[]' doctor.json)" "wrmsr -a 0xc0011020.*two system calls.*rdpmc"
}
