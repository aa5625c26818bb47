# Counters and `detshim doctor` on this very machine. The tests of real hardware skip without a PMU.
load helpers
load counted

# Of one counter in doctor's answer.
diagnosis() {
    jq -r --arg name "$1" ".counters[] | select(.name == \$name) | $2" "$BATS_FILE_TMPDIR/doctor.json"
}

setup_file() {
    unset "${!DETSHIM_@}"
    "$DETSHIM" doctor --json >"$BATS_FILE_TMPDIR/doctor.json"
}

@test "doctor is right about which counters can be had" {
    local name
    for name in $(jq -r '.counters[].name' "$BATS_FILE_TMPDIR/doctor.json"); do
        run --separate-stderr record "$name" DETSHIM_COUNTER="$name" "$PROGRAMS/counted" loops
        if [ "$(diagnosis "$name" .available)" = true ]; then
            assert_equal "$status" 0
            assert_equal "$(query report "$name" .counter)" "$name"
        else
            assert_equal "$status" 125
            assert_one_line "$stderr" "$name is not available: $(diagnosis "$name" .reason)"
        fi
    done
    [ -d zero ]
}

@test "doctor self-tests the translator, and leaves nothing behind" {
    require_translator
    assert_equal "$(diagnosis instructions:soft '[.exact, .self_test.expected, .self_test.deviation] | @text')" \
        "[true,20202000,0]"
    TMPDIR=$PWD run -0 "$DETSHIM" doctor
    assert_matches "$output" "instructions:soft +available, exact +20,202,000 +0"
    assert_matches "$output" "CPU .*Hypervisor .*perf_event_paranoid .*ASLR .*Default counter: instructions"
    assert_equal "$(ls -A)" ""
}

@test "doctor without the library says so, and still exits 0" {
    cp "$DETSHIM" .
    run -0 ./detshim doctor
    assert_contains "$output" "libdetshim.so is not beside the command"
}

@test "invalid counter settings are refused with what is valid" {
    run --separate-stderr -125 record run DETSHIM_SERIALIZE=sfence true
    assert_one_line "$stderr" "unknown instruction 'sfence'; use "
    run --separate-stderr -125 record run DETSHIM_IRQ_EVENT=459 true
    assert_one_line "$stderr" "write it like r01cb"
    run --separate-stderr -125 record run DETSHIM_COUNTER=instructions:sotf true
    assert_one_line "$stderr" "instructions:soft"
    DETSHIM_SERIALIZE=sfence run --separate-stderr -2 "$DETSHIM" doctor
    assert_one_line "$stderr" "unknown instruction 'sfence'"
}

@test "the clocks count a thread that is still running at exit, and zero counts nothing" {
    local name
    for name in cpu-time wall-time; do
        record "$name" DETSHIM_COUNTER="$name" "$PROGRAMS/counted" abandon-running 1000000
        assert_query report "$name" '.unit == "nanoseconds" and (.exact | not) and all(.threads[]; .total > 0)'
    done
    record zero DETSHIM_COUNTER=zero "$PROGRAMS/counted" allocations
    assert_query report zero '.total == 0 and .in_allocator.calls == 3'
}

@test "a software event serves as the counter, in children too" {
    require_perf_events
    record run DETSHIM_COUNTER=page-faults:u "$PROGRAMS/counted" forks 1 3
    assert_query report run '.counter == "page-faults:u" and .unit == "events" and .flagged_intervals == 0'
    assert_query report run '(.processes | length) == 2 and all(.processes[]; .total > 0 and .total < 1000)'
}

# assert_loops_within RUN EXPECTED TOLERANCE THREADS
assert_loops_within() {
    local excess
    excess=$(loop_excess "$1")
    assert_equal "$(wc -w <<<"$excess")" "$4"
    jq -e -R "[splits(\" \") | split(\"=\")[1] | splits(\",\") | tonumber - $2 | fabs] | max <= $3" \
        <<<"$excess" || fail "not within $3 of $2: $excess"
}

@test "silicon: instructions:u counts a known loop, give or take its interrupts" {
    require_pmu
    record run DETSHIM_COUNTER=instructions:u "$PROGRAMS/counted" loops 10000000 5
    assert_loops_within run 20000000 20000 1
}

@test "silicon: the default counter is within one an interval, on threads and in children" {
    local name=instructions-minus-irqs:u
    [ "$(uname -m)" = x86_64 ] || name=instructions:u
    require_pmu
    ! grep -qw hypervisor /proc/cpuinfo || skip "a hypervisor disturbs the counters"
    assert_equal "$(diagnosis $name '.available and .exact')" true
    # Two intervals are compared, and a first pass may take a page fault in either.
    record threads DETSHIM_COUNTER=$name LD_BIND_NOW=1 "$PROGRAMS/counted" crowd 20000000 5
    assert_loops_within threads 40000000 3 3
    record children DETSHIM_COUNTER=$name LD_BIND_NOW=1 "$PROGRAMS/counted" forks 20000000 5
    assert_loops_within children 40000000 3 2
}
