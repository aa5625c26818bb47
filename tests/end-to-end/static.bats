# Static and musl programs, which the launcher starts under the translator.
load helpers

KINDS=(static static-pie musl musl-static)

setup() {
    common_setup
    require_translator
}

# launch FOLDER [OPTION...] PROGRAM [ARGUMENT...]
launch() {
    timeout -k 2 "$HANG_LIMIT" "$DETSHIM" run --quiet --no-report --overwrite -o "$@"
}

@test "a static program's total is that of single-stepping, from its first instruction to its last" {
    require_ptrace
    cat >small.c <<'END'
#include <stdio.h>
#include <stdlib.h>
int main(void) { free(malloc(100)); return printf("%d\n", atoi("42")) != 3; }
END
    # Near the end of a page libc's string functions take another way, so the name is kept from it.
    filler=$(printf '%0200d' 0)
    for compiler in "cc -static" "musl-gcc -static" musl-gcc; do
        $compiler -fno-builtin small.c -o small
        env -i Z="$filler" "$BUILD/tests/oracles/single-step_x86_64" --whole stepped ./small >/dev/null
        for hooks in alloc none; do
            env -i Z="$filler" "$DETSHIM" run -q --no-report --overwrite -o run --defuse none \
                --hooks "$hooks" ./small >/dev/null
            assert_equal "$compiler: whole $(query report run .total)" "$compiler: $(cat stepped)"
            assert_query report run '.exact and .complete'
        done
    done
}

@test "arguments, /proc/self/exe, brk, the stack, signals and the status are as without it" {
    for kind in "${KINDS[@]}"; do
        program=$PROGRAMS/surroundings.$kind
        printf '#!%s  process  too \n' "$program" >script
        printf '#! ./script\n' >nested
        chmod +x script nested
        ln -sf "$program" link
        # The kernel keeps the heap of a static PIE far from it, where the launcher does not.
        same() {
            diff <("$@" | sed 's/follows the program ./-/') \
                <(launch run --defuse "$defuse" "$@" | sed 's/follows the program 1/-/')
        }
        for defuse in none all; do
            same ./link process '' 'a b'
            same ./nested one
        done
        run -42 launch run "$program" fail
        assert_query report run '.exact and .complete'
    done
}

@test "markers, marked functions, allocator calls and profiles" {
    for kind in "${KINDS[@]}"; do
        run -0 --separate-stderr launch run --markers main --profile paths "$PROGRAMS/markers.$kind"
        assert_equal "$output" 31000
        assert_equal "$(query report run '[.regions[] | [.name, .calls]] | sort')" \
            '[["inner",3],["main",1],["outer",1]]'
        assert_query report run 'any(.functions[]; .function == "main" and .calls == 1) and
            ([.functions[].self] | add) == .total'
        launch run "$PROGRAMS/surroundings.$kind" addresses >/dev/null
        assert_query report run 'any(.sites[]; .bytes == 1 and
            ([.stack[].function] | index("print_addresses") and index("main")))'
        assert_query report run '.heap.leaked_bytes == 0'
    done
}

@test "a musl program's libraries have names, markers and marked functions" {
    cat >library.c <<'END'
#include "include/detshim.h"
int work(int n) { detshim_begin("inside"); volatile int sum = 0; while (n--) sum += n; detshim_end("inside"); return 0; }
END
    echo 'int work(int); int main(void) { return work(1000); }' >main.c
    musl-gcc -I "$ROOT" -shared -fPIC library.c -o libwork.so
    musl-gcc main.c -L. -lwork -Wl,-rpath,'$ORIGIN' -o program
    launch run --markers work --profile lines ./program
    assert_equal "$(query report run '[.regions[].name] | sort')" '["inside","work"]'
    assert_query report run 'any(.functions[]; .function == "work" and .self > 4000)'
}

@test "they can be defused" {
    "$DETSHIM" run --no-report --defuse all -o dynamic "$PROGRAMS/surroundings" cpu | grep -v '^caches\|^time stamp [0-9]' >expected
    for kind in "${KINDS[@]}"; do
        launch one --defuse all "$PROGRAMS/surroundings.$kind" cpu >seen
        grep -v '^caches\|^time stamp [0-9]' seen | diff expected -
        ADDED=variable launch other --defuse all "$PROGRAMS/surroundings.$kind" cpu | diff seen -
        assert_equal "$(query report one .total)" "$(query report other .total)"
    done
}

@test "a Go program gives its usual output, and its functions have names" {
    require_command go
    CGO_ENABLED=0 GOCACHE=$BUILD/tests/go-cache go build -o words "$WORKLOADS/words.go"
    run -0 --separate-stderr launch run --profile lines ./words a b
    assert_equal "$output" "$(./words a b)"
    assert_contains "$stderr" "no allocator calls are recorded in words"
    assert_query report run '.complete and any(.functions[]; .function == "main.distinctWords")'
}

@test "an exec of one is followed from a bare preload, and its own children are followed too" {
    require_command busybox
    record_soft run sh -c '"$0" >/dev/null; busybox sh -c "busybox env -i /bin/echo deep; exit 7"' \
        "$PROGRAMS/markers.musl" >out || [ $? = 7 ]
    assert_equal "$(cat out)" deep
    assert_query report run '.exact and .complete and any(.regions[]; .name == "outer")'
    assert_contains "$("$DETSHIM" dump run)" 'key=program value=/bin/echo'
    record_soft by-descriptor "$PYTHON" -c 'import os, sys
os.execve(os.open(sys.argv[1], os.O_RDONLY), ["name"], os.environ)' "$PROGRAMS/markers.static"
    assert_query report by-descriptor '.complete and any(.regions[]; .name == "outer")'
}

@test "model: an exec of one is followed from a process with a hardware counter" {
    require_model
    "$BUILD/tests/pmu/model-pmu" --skip-to-read --interrupts 400 --log log -- env PATH="$PROGRAMS:$PATH" \
        LD_PRELOAD="$SHIM" DETSHIM_HOOKS=marker DETSHIM_DIR=run env markers.static
    assert_query report run '.counter != "instructions:soft" and .complete'
    launch alone "$PROGRAMS/markers.static"
    assert_equal "$(query report run .regions)" "$(query report alone .regions)"
}

@test "an exec that would fail still fails, and a counter of time leaves the program alone" {
    cp "$PROGRAMS/markers.static" forbidden
    chmod -x forbidden
    run -126 record_soft run sh -c ./forbidden
    run -0 record timed DETSHIM_COUNTER=cpu-time sh -c '"$0"; true' "$PROGRAMS/markers.static"
    assert_equal "$output" 31000
    assert_query report timed '.complete | not'
}

@test "a file that is cut short is refused, and so is running the library by hand" {
    head -c 5000 "$PROGRAMS/markers.static" >short
    chmod +x short
    run -125 launch run ./short
    assert_one_line "$output" "not a whole ELF file"
    run -125 "$SHIM"
    assert_one_line "$output" LD_PRELOAD
}

@test "a thread that leaves the translator goes on, and the count is marked" {
    cc -static -I "$ROOT" -D_GNU_SOURCE -pthread "$ROOT/tests/hosts/trap-flag_x86_64.c" -o program
    run -0 --separate-stderr launch run ./program
    assert_equal "$output" "$(./program)"
    assert_query report run '.exact | not'
}
