#!/usr/bin/env bats
# Regions from detshim.h, from dlsym and from DETSHIM_MARKERS.

load helpers

MARKED=("$PROGRAMS/marked-functions" "$PROGRAMS/marked-functions.so")
# Regions by the name of the function alone.
BY_NAME='INDEX(.regions[]; .name | sub("^marked::"; "") | sub("[(].*"; ""))'

# header_works COMPILER OPTION...
header_works() {
    "$@" -Wall -Wextra -Werror -I "$ROOT" "$ROOT/tests/programs/markers.c" -o program
    assert_equal "$(./program)" 31000
    [ ! -e detshim.out ]
    rm -rf run
    assert_equal "$(record run ./program)" 31000
    assert_query report run 'INDEX(.regions[]; .name) | .outer.calls == 1 and .inner.calls == 3 and
        .inner.self == .inner.total and .outer.total == .outer.self + .inner.total and .outer.self > 0'
    assert_contains "$("$DETSHIM" dump run)" point
}

@test "detshim.h works from C, PIE or not, with and without the shim" {
    header_works cc -O2 -fPIE -pie
    header_works cc -O2 -fno-pie -no-pie
    header_works cc -O0 -std=c89 -pedantic -fno-pie -no-pie
    header_works cc -O2 -flto -fno-plt -Wl,-z,now
}

@test "detshim.h works from C++, PIE or not, with and without the shim" {
    header_works c++ -O2 -fPIE -pie -x c++
    header_works c++ -O0 -std=c++98 -fno-pie -no-pie -x c++
}

@test "detshim.h works with clang" {
    require_command clang
    header_works clang -O2 -fPIE -pie
    header_works clang -O2 -fno-pie -no-pie
}

@test "detshim.h does nothing in a static program that runs alone" {
    cc -static -I "$ROOT" "$ROOT/tests/programs/markers.c" -o program
    assert_equal "$(./program)" 31000
}

@test "Python reaches the markers through ctypes, and misuse does no harm" {
    record run "$PYTHON" -c 'import ctypes
shim = ctypes.CDLL(None)
shim.detshim_end(b"never begun")
shim.detshim_mark(None)
shim.detshim_mark(b"long" * 100000)
shim.detshim_begin("größe".encode())
shim.detshim_end("größe".encode())
shim.detshim_begin(b"never ended")'
    assert_query report run '.complete and any(.regions[]; .name == "größe" and .calls == 1)'
}

@test "DETSHIM_MARKERS makes regions of functions of every kind, under every counter" {
    for counter in "${COUNTERS[@]}" cpu-time; do
        run -0 --separate-stderr record "$counter" DETSHIM_COUNTER="$counter" \
            DETSHIM_MARKERS='marked::*' "${MARKED[@]}"
        assert_equal "$output" ok
        diff <(query report "$counter" "$BY_NAME"' | to_entries[] | select(.value.calls > 0) |
            "\(.key) \(.value.calls)"' | sort) \
            <(printf '%s\n' {stack_arguments,variadic,two_results,empty,tail_calle{r,e}}' 1' \
                {loops_to_entry,outermost_frame,exits_thread,last}' 1' 'recursive 1000' \
                'throws 6' 'jumps 3' 'in_plugin 8' | sort)
    done
}

@test "a marked function's region holds its own instructions, and ends when it is left" {
    require_translator
    record_soft run DETSHIM_MARKERS='marked::*' "${MARKED[@]}"
    assert_query report run ".exact and ($BY_NAME"' | .empty.total <= 2 and .last.total > 200000 and
        .jumps.total < 50000 and .jumps.self == .jumps.total and .throws.self == .throws.total and
        .tail_caller.total == .tail_caller.self + .tail_callee.total)'
}

@test "marking functions changes no count" {
    require_translator
    record_soft all DETSHIM_MARKERS='work*,main' "$PROGRAMS/markers"
    record_soft none DETSHIM_MARKERS=unmatched_ "$PROGRAMS/markers"
    assert_query report all 'any(.regions[]; .name == "main" and .calls == 1)'
    assert_equal "$(query report all .total)" "$(query report none .total)"
}

@test "functions are found by mangled name and by exact name, in libraries too" {
    record run DETSHIM_MARKERS='_ZN6marked*4lastEv,*::two_results,dlclose' "${MARKED[@]}"
    assert_equal "$(query report run "$BY_NAME | map_values(.calls) | to_entries | sort_by(.key) | from_entries")" \
        '{"dlclose":2,"last":1,"two_results":1}'
}

@test "a pattern that matches nothing, and a marker that is never hit, are warnings" {
    record run DETSHIM_MARKERS='no_such_*,*never_called,*::last' "${MARKED[@]}"
    assert_query report run '.warnings | any(contains("no_such_*")) and any(contains("never_called"))
        and all(contains("::last") | not)'
}

@test "a marker does no harm to split functions and to code with two entries" {
    require_translator
    for counter in "${COUNTERS[@]}"; do
        assert_equal "$(record "$counter" DETSHIM_COUNTER="$counter" DETSHIM_MARKERS='marked_*' \
            "$PROGRAMS/symbols-never-called_x86_64")" ok
        assert_query report "$counter" '[.regions[].calls] == [1, 1]'
    done
}

@test "a marked dlopen still sees who calls it" {
    for counter in "${COUNTERS[@]}"; do
        DETSHIM_DIR=$PWD/$counter DETSHIM_MARKERS=dlopen,dlsym "$ROOT/tests/hosts/run" \
            "$HOSTS/dlopen-relative-to-caller" "$counter"
        assert_query report "$counter" "$BY_NAME"' | .dlopen.calls == 3 and .dlsym.calls == 1 and
            .dlopen.self == .dlopen.total and .dlsym.self == .dlsym.total'
    done
}

@test "every function of a program and of libc can be marked at once" {
    for counter in "${COUNTERS[@]}"; do
        for host in coroutines-change-threads deep-binding-and-namespaces exceptions-and-cancellation; do
            DETSHIM_DIR=$PWD/$host-$counter DETSHIM_MARKERS='*' "$ROOT/tests/hosts/run" "$HOSTS/$host" "$counter"
            assert_query report "$host-$counter" '.complete and any(.regions[]; .name == "main")'
        done
    done
}

@test "under the translator a marked function sees its own return address" {
    require_translator
    cc -O1 -x c -o program - <<<'__attribute__((noipa)) char *where(void) { return __builtin_return_address(0); }
        int main(void) { return (unsigned long)(where() - (char *)main) > 64; }'
    record_soft run DETSHIM_MARKERS=where ./program
    assert_query report run '[.regions[].calls] == [1]'
}

@test "Go's functions are marked by their whole names under the translator, and refused elsewhere" {
    require_command go
    GOCACHE=$BUILD/tests/go-cache GOFLAGS='' GOPROXY=off go build -o program "$WORKLOADS/goroutines.go"
    for counter in "${COUNTERS[@]}"; do
        run -0 --separate-stderr record "$counter" DETSHIM_COUNTER="$counter" \
            DETSHIM_MARKERS=main.main,main.work,main.descend ./program
        assert_equal "$output" "[40200 40200 40200]"
        # shellcheck disable=SC2154 # run sets it
        [ "$counter" != zero ] || assert_one_line "$stderr" "3 marked functions are not seen, such as main."
    done
    [ "$counter" = zero ] || assert_query report "$counter" '(INDEX(.regions[]; .name) | map_values(.calls)) ==
        {"main.main": 1, "main.work": 6, "main.descend": 1206}'
}

@test "40,000 functions of a program that is not position-independent can be marked" {
    require_translator
    awk 'BEGIN { for (i = 0; i < 40000; i++)
            printf ".type many_%d, @function; many_%d: mov $0, %%eax; ret; .size many_%d, 6\n", i, i, i
        print ".globl main; main: call many_0; call many_20000; call many_39999; ret"
        print ".section .note.GNU-stack, \"\", @progbits" }' | cc -no-pie -x assembler -o program -
    for counter in "${COUNTERS[@]}"; do
        assert_equal "$(record "$counter" DETSHIM_COUNTER="$counter" DETSHIM_MARKERS='many_*' ./program 2>&1)" ""
        assert_query report "$counter" '[.regions[].calls | select(. > 0)] == [1, 1, 1]'
    done
}
