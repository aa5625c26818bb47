# Hardware counters through the life of threads and processes, and their cost, on the model PMU.
load helpers
load model

setup() {
    common_setup
    require_model
}

@test "a forked child opens its own counter, whether or not a hook saw the fork" {
    modelled -- forks 100
    assert_equal "$(loop_excess run)" "main=200 p1=200"
    assert_counter "$MINUS_IRQS" true
    modelled -- forks-unseen 100
    assert_matches "$(loop_excess run)" '^main=200 [a-z0-9]+=200$'
}

@test "the faults of a fork are taken off in parent and child" {
    require_perf_events
    modelled --page-faults -- forks 100
    assert_equal "$(loop_excess run)" "main=200 p1=200"
    assert_query report run '.exact and .facts.page_faults == "subtracted"'
}

@test "a program started by vfork and exec inherits the counter, and its parent goes on counting" {
    modelled "${ZEN[@]}" -- spawns 100
    assert_matches "$(loop_excess run)" '^main=200 [a-z0-9]+=200$'
    assert_equal "$(grep -c 'config 0x825' log)" 1
}

@test "each thread has its own counter, and those beyond the locked-memory limit are flagged" {
    run --separate-stderr -0 modelled --locked-pages 6 -- crowd 100
    assert_equal "$(loop_excess run)" "t1=200 t2=200 t3=flagged"
    assert_one_line "$stderr" "ulimit -l"
}

@test "a thread that is asleep at exit keeps its count" {
    modelled -- abandon-asleep 2000
    assert_query report run '.threads[] | select(.id == "t1") | .cut_off and .total >= 4000 and .total < 4200'
}

without_descriptors() {
    local path
    for path in /proc/"$BASHPID"/fd/*; do
        [ "${path##*/}" -le 2 ] || eval "exec ${path##*/}>&-"
    done
    "$@"
}

@test "the program sees no descriptor, and may close them all" {
    run -0 without_descriptors modelled -- descriptors 100
    assert_equal "$(loop_excess run)" "main=200"
}

@test "a program that stops all perf events has that interval flagged, and the next ones true" {
    modelled -- disables 100
    assert_query report run '.regions[] | select(.name == "disabled") | .flagged_intervals == 1'
    assert_equal "$(loop_excess run)" "main=200"
}

@test "any event is read from its register, or by system call where rdpmc is off" {
    modelled --switches 300 -- DETSHIM_COUNTER=cycles:u marks 0 2
    assert_logged "rdpmc lfence" 12
    modelled --rdpmc-off -- DETSHIM_COUNTER=cycles:u loops 100
    assert_equal "$(loop_excess run)" "main=600"
    assert_counter cycles:u false
}

@test "instructions:u falls back to a system call too, and still equals instructions:soft" {
    record_soft soft LD_BIND_NOW=1 "$PROGRAMS/counted" allocations
    modelled --rdpmc-off --interrupts 0 -- DETSHIM_COUNTER=instructions:u allocations
    assert_equal "$(intervals run)" "$(intervals soft)"
}

# The scenario sets its hooks between two calls of sched_get_priority_max.
@test "a hook makes no system call" {
    modelled --interrupts 300 --switches 300 -- marks 0 5
    assert_equal "$(sed -n '/^call 146$/,/^call 146$/p' log | grep '^call' | xargs)" "call 146 call 146"
    [ "$(sed -n '/^call 146$/,/^call 146$/p' log | grep -c '^rdpmc')" -ge 40 ]
}

assert_read_costs_at_most() {
    local cost
    cost=$("$ROOT/tests/pmu/read-cost" "$BUILD" "$1")
    awk "BEGIN { exit !($cost > 2 && $cost <= $2) }" || fail "a read of $1 costs $cost instructions"
}

@test "a read costs at most 11 instructions, and 22 with interrupts subtracted" {
    assert_read_costs_at_most instructions:u 11
    assert_read_costs_at_most "$MINUS_IRQS" 22
}
