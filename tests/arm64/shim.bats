# The rest of the shim on arm64. See uncounted/shim.sh and hosts/hosts.sh.
load ../end-to-end/helpers

GUEST=$BUILD/arm64/results/uncounted
HOSTS_RESULTS=$BUILD/arm64/results/hosts/hosts

# The named functions of the stack that allocated so many bytes; libc's file is not on this machine.
functions_of() {
    query report "$GUEST/shim/stacks" \
        ".sites[] | select(.bytes == $1) | [.stack[].function | select(test(\"[+]0x\") | not)] | join(\" \")"
}

@test "stacks lead through signed return addresses" {
    assert_equal "$(cat "$GUEST/shim/signing")" paca
    assert_equal "$(functions_of 111)" "innermost middle outermost main _start"
}

@test "stacks lead out of a signal handler, through a leaf function" {
    assert_equal "$(functions_of 222)" "innermost handler outermost main _start"
}

@test "a thread that is running on another CPU at exit keeps its count" {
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
