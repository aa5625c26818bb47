#!/usr/bin/env bats
# Programs must work as usual with the clock and the ids defused.

load helpers

defused() {
    record_soft "$(mktemp -d "$BATS_TEST_TMPDIR/runXXXXXX")" DETSHIM_DEFUSE=+clock,+pid "$@"
}

@test "time passes with work, but an early reading does not depend on it" {
    for counter in "${COUNTERS[@]}"; do
        for steps in 1 3000000; do
            record "$counter$steps" DETSHIM_COUNTER="$counter" DETSHIM_DEFUSE=+clock \
                "$PROGRAMS/timed-work" "$steps" >"at$steps"
        done
        diff at1 at3000000
    done
}

@test "a parent's clock catches up with its child's" {
    for counter in "${COUNTERS[@]}"; do
        assert_equal "$(record "$counter" DETSHIM_COUNTER="$counter" DETSHIM_DEFUSE=+clock \
            sh -c 'a=$(date +%s%N); sleep 0.25; echo $((($(date +%s%N) - a) / 10000000))')" 25
    done
}

# strace fails the calls itself, so the kernel never sees them.
@test "a defused time cannot become the machine's" {
    require_ptrace
    for counter in "${COUNTERS[@]}"; do
        run -1 strace -f -o calls -e trace=clock_settime,settimeofday \
            -e inject=clock_settime,settimeofday:error=ENOSYS env LD_PRELOAD="$SHIM" \
            DETSHIM_COUNTER="$counter" DETSHIM_DEFUSE=+clock date -s now
        assert_lacks "$(<calls)" tv_sec=2
    done
    [ "$counter" != instructions:soft ] || assert_contains "$(<calls)" tv_sec=-1
}

@test "file times repeat, and those of earlier files and those on the disk are real" {
    require_translator
    touch -d '2030-01-01' old
    script='mkdir d; echo >d/a; cp -p d/a d/b; touch d/c; stat -c "%y %z" d d/?; mv d last'
    first=$(defused sh -c "$script")
    assert_equal "$(find last -newermt '1 minute' -o ! -newermt '1 hour ago')" ''
    rm -r last
    assert_equal "$(defused sh -c "$script")" "$first"
    assert_equal "$(defused stat -c %y old)" "$(stat -c %y old)"
    assert_equal "$(defused sh -c 'touch new; ls -t new old')" $'new\nold'
}

@test "make rebuilds what has changed and nothing else, within a run and after it" {
    require_translator
    printf 'c: b\n\t@echo c; cp b c\nb: a\n\t@echo b; cp a b\n' >Makefile
    touch a
    unset MAKEFLAGS MAKELEVEL
    assert_equal "$(defused sh -c 'make; make -q && touch b && make' 2>&1)" $'b\nc\nc'
    make -q
    defused make -q
}

@test "git sees a change that keeps a file's size" {
    require_translator
    git init -q
    assert_equal "$(defused sh -c 'echo 1 >a; git add a; git diff --name-only
        echo 2 >a; git diff --name-only')" a
    assert_equal "$(git diff --name-only)" a
}

@test "Python uses the bytecode of a plain run, and renews it when the source changes" {
    require_translator
    echo 'print(1)' >module.py
    touch -d '1 hour ago' module.py
    unset PYTHONDONTWRITEBYTECODE
    "$PYTHON" -c 'import module'
    before=$(stat -c %y __pycache__/*)
    assert_equal "$(defused "$PYTHON" -c 'import module')" 1
    assert_equal "$(stat -c %y __pycache__/*)" "$before"
    assert_equal "$(defused sh -c "echo 'print(2)' >module.py; $PYTHON -c 'import module'")" 2
}

@test "incremental rustc is told why its sessions collide" {
    require_translator
    require_command rustc
    echo 'pub fn f() {}' >a.rs
    compile=(DETSHIM_HOOKS=none "$(rustc --print sysroot)/bin/rustc" --crate-type lib --emit=metadata
        -C incremental=sessions a.rs)
    assert_equal "$(defused "${compile[@]}" 2>&1)" ''
    assert_contains "$(for _ in 2 3; do defused "${compile[@]}" 2>&1; done)" --prepare
}

@test "libc's reading of the process's mappings does not depend on the run's path" {
    require_translator
    echo 'int main(void) { pthread_attr_t a; return pthread_getattr_np(pthread_self(), &a); }' |
        cc -D_GNU_SOURCE -include pthread.h -pthread -x c - -o program
    for folder in short a-much-longer-name; do
        record_soft "runs/$folder" DETSHIM_DEFUSE=+pid ./program
    done
    assert_no_noise runs
}
