# instructions:u on a real arm64 kernel. See guest/counting.sh and guest/doctor.sh.
load ../end-to-end/helpers
load ../end-to-end/counted

GUESTS=$BUILD/arm64/results
COUNTING_GUESTS=(max cortex-a57) # with registers of 64 bits and of 32
EXCESS=10000000

# assert_excess RUN EXPECTED: in both guests.
assert_excess() {
    local guest
    for guest in "${COUNTING_GUESTS[@]}"; do
        assert_equal "$(loop_excess "$GUESTS/$guest/counting/$1")" "$2"
        assert_equal "$(cat "$GUESTS/$guest/counting/$1.err")" ""
    done
}

# assert_in_guests COMMAND RUN CONDITION
assert_in_guests() {
    local guest
    for guest in "${COUNTING_GUESTS[@]}"; do
        assert_query "$1" "$GUESTS/$guest/counting/$2" "$3"
    done
}

@test "every script ran to its end" {
    local script
    for script in "$GUESTS"/{max,cortex-a57}/{counting,doctor,unprivileged} "$GUESTS"/uncounted/{doctor,shim}; do
        [ "$(cat "$script/status")" = 0 ] || fail "$script:" "$(cat "$script/log")"
    done
}

@test "auto is instructions:u, and exact across timer ticks" {
    assert_in_guests report loops '.counter == "instructions:u" and .exact and .complete'
    assert_excess loops "main=$EXCESS"
}

@test "none of the shim's instructions is in a gap or in a call" {
    local guest
    for guest in "${COUNTING_GUESTS[@]}"; do
        assert_equal "$(intervals "$GUESTS/$guest/counting/known" | jq -c '.[-3:] | map(.count)')" "[102,7,12]"
    done
}

@test "a marked function counts its own instructions, whichever comes first in it" {
    assert_in_guests report moved \
        '(.regions | length) == 10 and all(.regions[]; .total == (.name | split("_")[-1] | tonumber))'
}

@test "threads, children and signal handlers are counted exactly" {
    assert_excess crowd "t1=$EXCESS t2=$EXCESS t3=$EXCESS"
    assert_excess forks "main=$EXCESS p1=$EXCESS"
    assert_excess forks-unseen "main=$EXCESS u1=$EXCESS"
    assert_excess spawns "main=$EXCESS p1=$EXCESS"
    assert_excess signals "main=$EXCESS"
}

@test "closing every descriptor changes nothing, and stopping the events flags one interval" {
    assert_excess descriptors "main=$EXCESS"
    assert_excess disables "main=$EXCESS"
    assert_in_guests report disables '.flagged_intervals == 1'
}

@test "a thread that is asleep at exit keeps its count" {
    assert_in_guests report abandon-asleep \
        ".threads[] | select(.id == \"t1\") | .cut_off and .total - $EXCESS >= 0 and .total - $EXCESS < 1000"
}

@test "a run that is preempted all the time equals a quiet one in every interval" {
    assert_in_guests aggregate repeated '.aligned and .intervals > 80000 and .exact_intervals == .intervals'
}

@test "a register of 32 bits may wrap" {
    assert_equal "$(loop_excess "$GUESTS/cortex-a57/counting/wraps")" main=2200000000
}

@test "while rivals hold the counters intervals are flagged, and afterwards they are exact again" {
    local guest
    for guest in "${COUNTING_GUESTS[@]}"; do
        "$DETSHIM" dump --json "$GUESTS/$guest/counting/rivals" | jq -e -s '
            map(select(.type == "end" and .name == "long")) |
            (map(select(has("gap_flags") | not).gap) | unique) as $clean |
            ($clean | length == 1 and .[0] > 2000000 and .[0] < 2000100) and all(.gap <= $clean[0] + 100) and
            (map(has("gap_flags")) | indices([true, false]) != [])'
    done
}

@test "without user access the counter is read by system call, with the same counts" {
    local folder=$GUESTS/max/counting
    assert_query report "$folder/read-allocations" '.counter == "instructions:u" and .exact and
        (.facts | has("serializer") | not)'
    assert_equal "$(intervals "$folder/read-allocations")" "$(intervals "$folder/register-allocations")"
    assert_equal "$(loop_excess "$folder/read-crowd")" "t1=10000 t2=10000 t3=10000"
    assert_equal "$(loop_excess "$folder/read-forks")" "main=10000 p1=10000"
    assert_matches "$(loop_excess "$folder/read-spawns")" '^main=10000 [a-z0-9]+=10000$'
    assert_equal "$(cat "$folder"/read-*.err)" ""
}

@test "an ordinary user can count, up to the limit on locked memory" {
    local folder=$GUESTS/max/unprivileged
    assert_equal "$(loop_excess "$folder/locked")" "t1=200 t2=flagged t3=flagged"
    assert_one_line "$(cat "$folder/locked.err")" "ulimit -l"
}

@test "at Debian's level of paranoia an ordinary user is told the remedy" {
    assert_contains "$(cat "$GUESTS/max/unprivileged/paranoid.txt")" \
        "perf_event_paranoid is 3; run \`sudo sysctl kernel.perf_event_paranoid=2\`"
}

@test "doctor finds the counter exact, read by system call, or missing" {
    local state='[.default_counter, (.counters[] | select(.name == "instructions:u") | .available, .self_test.deviation)]'
    assert_equal "$(jq -c "$state" "$GUESTS/max/doctor/allowed.json")" '["instructions:u",true,0]'
    assert_equal "$(jq -c "$state" "$GUESTS/cortex-a57/doctor/allowed.json")" '["instructions:u",true,0]'
    assert_equal "$(jq -c "$state" "$GUESTS/max/doctor/switched-off.json")" '["instructions:u",true,0]'
    assert_contains "$(jq -r '.warnings[]' "$GUESTS/max/doctor/switched-off.json")" kernel.perf_user_access=1
    assert_equal "$(jq -c "$state" "$GUESTS/uncounted/doctor/doctor.json")" '["cpu-time",false,null]'
    assert_contains "$(cat "$GUESTS/cortex-a57/doctor/doctor.txt")" "Arm implementer 0x41 part 0xd07"
}
