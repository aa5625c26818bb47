# The rest of the shim on arm64. See uncounted/shim.sh and hosts/hosts.sh.
load ../end-to-end/helpers

GUEST=$BUILD/arm64/results/uncounted
HOSTS_RESULTS=$BUILD/arm64/results/hosts/hosts

# functions_of RUN BYTES: the program's own functions in the stack that allocated so many bytes.
functions_of() {
    query report "$GUEST/shim/$1" \
        ".sites[] | select(.bytes == $2) | [.stack[] | select(.module | endswith(\"stacks\")).function] | join(\" \")"
}

@test "stacks lead through signed return addresses, and through marked functions" {
    assert_equal "$(cat "$GUEST/shim/signing")" paca
    assert_equal "$(functions_of stacks 111)" "innermost middle outermost main _start"
    assert_equal "$(functions_of marked-stacks 111)" "innermost middle outermost main _start"
}

@test "stacks lead out of a signal handler, through a leaf function" {
    assert_equal "$(functions_of stacks 222)" "innermost handler outermost main _start"
}

@test "marked functions are regions, whether left by return, exception, longjmp or pthread_exit" {
    assert_equal "$(cat "$GUEST/shim/marked.txt")" ok
    assert_query report "$GUEST/shim/marked" 'all(.regions[]; .left_open == 0) and
        (INDEX(.regions[]; .name | ltrimstr("marked::")) | length == 14 and
         [.["recursive", "throws", "jumps", "exits_thread", "in_plugin"].calls] == [1000, 6, 3, 1, 8])'
    assert_equal "$("$DETSHIM" dump --json "$GUEST/shim/marked" |
        jq -r -s 'map(select(.name == "marked::jumps").type) | join(" ")')" "begin end begin end begin end"
}

@test "an allocator within the executable is seen" {
    assert_contains "$(cat "$GUEST/shim/built-in.txt")" "calls 40"
    assert_query report "$GUEST/shim/built-in" 'INDEX(.allocator[]; .function) |
        [.["mallocx", "rallocx", "dallocx", "sdallocx"].calls] == [10, 10, 5, 5]'
}

@test "the random device, raw getrandom, the clock and the process id are defused" {
    local noise=$BUILD/arm64/results/max/noise
    assert_matches "$(cat "$noise/noise1.txt")" '^[0-9a-f]{16} [0-9a-f]{16} [0-9]+ [0-9]+$'
    assert_equal "$(cat "$noise/noise1.txt")" "$(cat "$noise/noise2.txt")"
    assert_different "$(cat "$noise/noise1.txt")" "$(cat "$noise/noise-plain.txt")"
}

@test "a thread that is still running at exit keeps its count" {
    assert_query report "$GUEST/shim/running" '.threads[] | select(.id == "t1") | .cut_off and .total > 0'
}

@test "the command records and reports in the guest" {
    assert_matches "$(cat "$GUEST/shim/reported.txt")" "allocations +counted.c:[0-9]+ +malloc +5 +130"
}

@test "every host behaves as it does without the shim" {
    local name status last failures=()
    while read -r name status last; do
        [ "$status $last" = "0 ok" ] || [ "$status" = 77 ] ||
            failures+=("$name: status $status" "$(tail -n 5 "$HOSTS_RESULTS/$name.err")")
    done <"$HOSTS_RESULTS/outcomes"
    [ ${#failures[@]} -eq 0 ] || fail "${failures[@]}"
    [ "$(grep -c ' 0 ok$' "$HOSTS_RESULTS/outcomes")" -ge 40 ]
}
