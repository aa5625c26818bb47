#!/usr/bin/env bats
# Each program of tests/hosts, without the shim, under an untranslated counter and translated.

load helpers

HOST_SOURCES=$BATS_TEST_DIRNAME/../hosts

# run_host PROGRAM COUNTER [VARIABLE=VALUE...]
run_host() {
    run env HANG_LIMIT="$HANG_LIMIT" DETSHIM_DIR="$PWD/$2" "${@:3}" "$HOST_SOURCES/run" "$1" "$2"
    [ "$status" -ne 77 ] || skip "$output"
    assert_equal "$status" 0
}

# passes [CONDITION [VARIABLE=VALUE...]]: the host that the test is named after passes, and its
# translated run meets the condition.
passes() {
    local counter program=$HOSTS/${BATS_TEST_DESCRIPTION%%[ ,]*}
    if [ ! -e "$program" ]; then
        require_translator
        program+=_x86_64
    fi
    for counter in plain "${COUNTERS[@]}"; do
        run_host "$program" "$counter" "${@:2}"
    done
    assert_query report zero '.counter == "zero"'
    [ "$counter" != instructions:soft ] || assert_query report "$counter" "${1:-.exact and .complete}"
}

@test "every host has a test below" {
    for source in "$HOST_SOURCES"/*.{c,cc,rs}; do
        name=$(basename "${source%.*}" _x86_64)
        grep -q "^@test \"$name\"" "$BATS_TEST_FILENAME" || fail "none for $name"
    done
}

@test "address-space" { passes; }
@test "aligned-sizes" { passes; }
@test "alignment-check-flag" { passes; }
@test "allocate-in-thread-destructors" { passes; }
@test "allocate-while-loader-locked" { passes; }
@test "alternate-stack" { passes; }
@test "calls-after-exit-handlers" { passes; }
@test "calls-before-constructors" { passes; }
@test "cancellation-points" { passes; }
@test "chdir-then-fork-and-exec" { passes; }
@test "close-and-reuse-descriptors" { passes; }
@test "code-patched-by-debugger-interface" { passes; }
@test "code-patched-under-threads" { passes; }
@test "coroutines-change-threads" { passes; }
@test "deep-binding-and-namespaces" { passes; }
@test "dlclose-address-reuse" { passes; }
@test "dlopen-relative-to-caller" { passes; }
@test "end-while-threads-allocate" { passes 'all(.causes[]; .kind == "cut-off" and (.process | IN("p9", "p10")))'; }
@test "entropy-call-contracts" { passes; }
@test "errno-preserved" { passes; }
@test "every-byte-of-code-rewritten" { passes; }
@test "every-kind-of-fault" { passes; }
@test "every-way-to-exec" { passes; }
@test "exceptions-and-cancellation" { passes; }
@test "exec-with-cleared-environment" { passes '[.causes[].kind] | unique == ["not-followed"]'; }
@test "fatal-faults" { passes '[.causes[].kind] | unique == ["cut-off"]'; }
@test "first-allocation-under-libc-lock" { passes; }
@test "floating-point-state" { passes; }
@test "fork-while-threads-allocate" { passes; }
@test "frames-without-unwind-rules" { passes; }
@test "handlers-fork-and-switch-stacks" { passes; }
@test "hot-code-and-segv" { passes '[.causes[].kind] | unique == ["cut-off"]'; }
@test "hot-code-rewritten" { passes; }
@test "hot-code-written-by-kernel" { passes; }
@test "impossible-and-empty-sizes" { passes; }
@test "interrupted-system-calls" { passes; }
@test "load-and-unload-among-threads" { passes; }
@test "lock-all-memory" { passes; }
@test "main-thread-exits-first" { passes; }
@test "many-short-threads" { passes; }
@test "minimum-thread-stack" { passes; }
@test "much-code" { passes; }
@test "new-handlers" { passes; }
@test "no-signal-is-lost" { passes; }
@test "older-signal-functions" { passes; }
@test "own-allocator" { passes; }
@test "own-libc-wrappers" { passes; }
@test "over-long-instruction" { passes; }
@test "protection-key-on-code" { passes; }
@test "raw-clone" { passes; }
@test "raw-signal-frames" { passes; }
@test "replaced-mappings" { passes; }
@test "seccomp-allow-list" { passes; }
@test "segment-registers" { passes; }
@test "segv-fix-up-and-resume" { passes; }
@test "self-modifying-code" { passes; }
@test "signal-dispositions" { passes; }
@test "signal-reenters-and-jumps" { passes; }
@test "stack-overflow" { passes; }
@test "sudden-death" { passes '[.causes[] | .kind, .process] == ["cut-off", "p3"]'; }
@test "thread-endings" { passes; }
@test "thread-pointer-cleared" { passes; }
@test "threads-that-libc-starts" { passes; }
@test "unusual-control-flow" { passes; }
@test "unwind-in-late-plugin" { passes; }
@test "unwind-through-generated-code" { passes; }
@test "userfaultfd-code" { passes; }
@test "vfork-and-posix-spawn" { passes; }

# These do what the translator cannot follow, so a thread goes on natively.
@test "execute-only-code" { passes '.complete and (.exact | not)'; }
@test "far-transfers" { passes '.complete and (.exact | not)'; }
@test "restartable-sequence" { passes '.complete and (.exact | not)'; }
@test "trap-flag" { passes '.complete and (.exact | not)'; }

# In these the sandbox kills some children, whose last work may then be in no count.
KILLS_CHILDREN='.complete and all(.causes[]; .kind == "cut-off" and .process != "main")'
@test "seccomp-judges-as-before" { passes "$KILLS_CHILDREN"; }
@test "seccomp-strict-mode" { passes "$KILLS_CHILDREN"; }
@test "syscall-user-dispatch" { passes "$KILLS_CHILDREN"; }

# These leave the shim no way to record.
@test "no-room-for-files" { passes '.complete | not'; }
@test "no-room-in-address-space" { passes '.complete | not'; }
@test "seccomp-longest-filter" { passes '.complete | not'; }
@test "sandboxes-itself" { passes '.complete | not'; }

@test "new-file-is-from-now" { passes '.exact and .complete' DETSHIM_DEFUSE=+clock; }
@test "spawned-id-is-childs-getpid" {
    # It kills a child that may not yet have reached its last system call.
    passes '.complete and all(.causes[]; .kind == "cut-off")'
    require_translator
    rm -r instructions:soft
    run_host "$HOSTS/spawned-id-is-childs-getpid" instructions:soft DETSHIM_DEFUSE=+pid
}

@test "much-code, with a small code cache" { passes '.exact and .complete' DETSHIM_CODE_CACHE=64K; }

@test "rust-panics" {
    require_command rustc
    rustc -g --edition 2021 "$HOST_SOURCES/rust-panics.rs"
    assert_equal "$(./rust-panics)" ok
    for counter in "${COUNTERS[@]}"; do
        assert_equal "$(record "$counter" DETSHIM_COUNTER="$counter" ./rust-panics)" ok
        assert_query report "$counter" '.complete and .exact == (.counter != "zero")'
    done
}
