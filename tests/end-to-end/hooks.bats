#!/usr/bin/env bats
# What is recorded of allocator calls, and where they are said to come from.

load helpers

# assert_site RUN FUNCTION CALLS BYTES: of a marked line in known-allocations.c.
assert_site() {
    local line
    line=$(grep -n "site: $2 " "$ROOT/tests/programs/known-allocations.c" | cut -d : -f 1)
    assert_equal "$(query report "$1" --arg name "$2" '.sites[] | select(.stack[0].function == $name) |
        "\(.stack[0] | "\(.file | sub(".*/"; "")):\(.line)") \(.calls) \(.bytes)"')" \
        "known-allocations.c:$line $3 $4"
}

# Lines of "BYTES FRAME...", summed by stack. A library's frames count as one, because how many
# inlined calls show there depends on its debug information.
sum_by_stack() {
    sed -E 's/( library)+/ library/g' |
        awk '{ bytes = $1; $1 = ""; sum[$0] += bytes } END { for (s in sum) print sum[s] s }' | sort
}

# Replaces the offsets that the stacks program printed with their lines, inlined calls included.
offsets_to_lines() {
    grep -o '0x[0-9a-f]*' "$1" | sort -u | addr2line -a -i -s -e "$PROGRAMS/stacks" >lines
    awk 'NR == FNR { if (/^0x/) offset = $1; else at[offset] = at[offset] " " (/^stacks.c:[0-9]/ ? $1 : "?"); next }
        { printf "%s", $1; for (i = 2; i <= NF; i++) printf "%s", $i in at ? at[$i] : " " $i; print "" }
    ' lines "$1"
}

@test "known allocations on two threads and in a child have their calls and bytes at the right sites" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/known-allocations"
        assert_site "$counter" before_fork 7 7007
        assert_site "$counter" on_first_thread 30000 3000000
        assert_site "$counter" on_second_thread 20000 3000000
        assert_site "$counter" in_child 100 5050
        assert_site "$counter" after_exec 11 7040
    done
}

@test "each hooked function has its calls and bytes, and one that calls another counts once" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/each-hook"
        diff <(query report "$counter" '.allocator[] | select(.calls > 0) |
            "\(.function) \(.calls) \(if .function == "free" then "-" else .bytes end)"' | sort) \
            <(printf '%s\n' 'malloc 1 10' 'calloc 2 40' 'realloc 3 90' 'reallocarray 4 160' \
                'posix_memalign 5 250' 'aligned_alloc 6 360' 'memalign 7 490' 'valloc 8 640' \
                'pvalloc 9 810' 'free 45 -' | sort)
        assert_equal "$(query report "$counter" '[.random[] | select(.module | endswith("each-hook")) |
            [.source, .calls, .bytes, .defused]] | sort')" \
            '[["getentropy",3,39,true],["getrandom",2,22,true]]'
    done
}

@test "DETSHIM_HOOKS chooses what is recorded" {
    kinds='[(.allocator, .random, .regions) | any(.calls > 0)] + [.total > 0]'
    for case in 'alloc true,false,false' 'random false,true,false' 'marker false,false,true' \
        'none false,false,false' 'marker,alloc true,false,true'; do
        record "$case" DETSHIM_HOOKS="${case% *}" "$PROGRAMS/each-hook"
        assert_equal "$(query report "$case" "$kinds")" "[${case#* },true]"
    done
}

@test "stacks are those that glibc's backtrace gives" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" DETSHIM_STACK=128 "$PROGRAMS/stacks" >seen
        offsets_to_lines seen | sum_by_stack >expected
        [ "$(wc -l <expected)" -gt 200 ]
        query report "$counter" '.sites[] | select(.stack[0].function == "allocate") |
            [.bytes, (.stack[] | if .module | endswith("stacks") | not then "library"
                elif .line > 0 then "stacks.c:\(.line)" else "?" end)] | join(" ")' | sum_by_stack >actual
        diff expected actual
    done
}

@test "DETSHIM_STACK limits the frames that are kept" {
    record two DETSHIM_STACK=2 "$PROGRAMS/known-allocations"
    assert_equal "$(query report two '.sites[] | select(.bytes == 7040) | [.stack[].function]')" \
        '["after_exec","main"]'
    record none DETSHIM_STACK=0 "$PROGRAMS/known-allocations"
    assert_query report none 'all(.sites[]; .stack == []) and any(.allocator[]; .bytes == 7040)'
}

@test "plugins that are loaded at one address in turn keep their own symbols" {
    for plugin in first:1111 other:2222; do
        cc -g -O1 -shared -fPIC -I "$ROOT" -DPLUGIN -DNAME="in_${plugin%:*}" -DSIZE="${plugin#*:}" \
            "$ROOT/tests/programs/plugins-in-turn.c" -o "${plugin%:*}.so"
    done
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/plugins-in-turn" \
            ./first.so ./other.so ./first.so >addresses
        assert_equal "$(sort -u addresses | wc -l)" 1
        assert_equal "$(query report "$counter" '[.sites[] | select(.bytes % 1111 == 0) |
            [(.stack[0] | .function, (.module | sub(".*/"; ""))), .calls, .bytes]] | sort')" \
            '[["in_first","first.so",2,2222],["in_other","other.so",1,2222]]'
    done
}

@test "an allocator in the executable is seen from a later plugin, and still gets the calls" {
    program=("$PROGRAMS/built-in-allocator" "$PROGRAMS/built-in-allocator.so")
    for counter in "${COUNTERS[@]}"; do
        assert_contains "$(record "$counter" DETSHIM_COUNTER="$counter" "${program[@]}")" "calls 40"
        # By function, since a compiler may make two calls of one.
        assert_equal "$(query report "$counter" '.sites | map(select(.stack[0].function == "expand")) |
            group_by(.allocator) | map(select(map(.calls) | add == 10) | map(.bytes) | add) | sort')" \
            '[10010,10020,10030,10040]'
        assert_query report "$counter" 'INDEX(.allocator[]; .function) |
            [.["mallocx", "rallocx", "dallocx", "sdallocx"].calls] == [10, 10, 5, 5]'
    done
}

@test "a run with no allocator calls gets a warning" {
    record run "$PROGRAMS/many-records" 1
    assert_query report run '.warnings == [] or .counter == "cpu-time"'
    record idle /bin/true
    assert_query report idle 'any(.warnings[]; test("alloc"))'
}
