#!/usr/bin/env bats
# Real programs give their usual output and exit status, and an exact trace.

load helpers

# behaves COMMAND...: with PRELOADS, if set, as LD_PRELOAD. Each run gets a new folder.
behaves() {
    local counter expected
    require_command "$1"
    mkdir plain
    expected=$(cd plain && "$@" 2>&1 || echo "status $?")
    assert_matches "$expected" "$EXPECTED"
    for counter in "${COUNTERS[@]}"; do
        mkdir "${counter#*:}"
        assert_equal "$(cd "${counter#*:}" && record "../$counter.run" DETSHIM_COUNTER="$counter" \
            LD_PRELOAD="${PRELOADS:-$SHIM}" "$@" 2>&1 || echo "status $?")" "$expected"
        # A run's alignment with itself tells the same as its report, without listing every stack.
        "$DETSHIM" aggregate --json "$counter.run" "$counter.run" >summary
        jq -e '.complete and .exact == (.counter != "zero") and .intervals > 100' summary ||
            fail "$("$DETSHIM" report "$counter.run" 2>&1)"
        rm -r "${counter#*:}" "$counter.run"
    done
    rm -rf plain
}

behaves_with_allocator() {
    local allocator
    allocator=$(library_path "$1")
    [ -n "$allocator" ] || skip "$1 is not installed"
    for PRELOADS in "$allocator $SHIM" "$SHIM $allocator"; do
        EXPECTED='^3000$' behaves "$PYTHON" -c 'import concurrent.futures as f, os
os.fork() or os._exit(0)
os.wait()
print(sum(f.ThreadPoolExecutor(3).map(lambda n: len([bytes(999) for _ in range(n)]), [1000] * 3)))'
        rm -rf run
        record run LD_PRELOAD="$PRELOADS" "$PROGRAMS/known-allocations"
        assert_query report run '[.sites[].bytes] | contains([7007, 3000000, 5050, 7040])'
        record run2 LD_PRELOAD="$PRELOADS" "$HOSTS/exceptions-and-cancellation"
    done
}

@test "python3" {
    EXPECTED='^caught 5050.status 3$' behaves "$PYTHON" -c 'import signal, subprocess, sys, threading
signal.signal(signal.SIGALRM, lambda *_: print("caught", end=" "))
signal.raise_signal(signal.SIGALRM)
thread = threading.Thread(target=lambda: print(int(subprocess.check_output(["expr", "5050"]))))
thread.start()
thread.join()
sys.exit(3)'
}

@test "perl" {
    EXPECTED='^late 1 child$' behaves perl -e 'use POSIX; $SIG{ALRM} = sub { die "late\n" };
        eval { kill ALRM => $$; sleep 100 }; chomp $@; print "$@ ", floor(1.5), " ", `echo child`'
}

@test "bash pipelines" {
    EXPECTED='trapped.*141.*status 4' behaves bash -c 'trap "echo trapped" USR1; kill -USR1 $$
        seq 2000 | grep 7 | sed s/7/x/ | awk "{ n += length } END { print n }" | cat - <(echo "$(echo a)")
        env --default-signal yes | head -n 1; echo "${PIPESTATUS[@]}"; sh -c "kill \$\$" & wait; exit 4'
}

@test "sqlite3" {
    EXPECTED='^20000\|' behaves sqlite3 :memory: 'create table t as with recursive c(x) as
        (select 1 union all select x + 1 from c where x < 20000) select x, hex(x) y from c;
        create index i on t(y); select count(*), max(y) from t'
}

@test "git" {
    export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@localhost,DATE=2020-01-01T00:00:00Z}
    export GIT_CONFIG_GLOBAL=/dev/null
    require_command git
    EXPECTED='^[0-9a-f]{40}' behaves sh -ec 'git init -q; seq 5000 >file; git add file
        git commit -q -m first; git gc -q; git rev-parse HEAD; git grep -c 7'
}

@test "gcc" {
    EXPECTED=31000 behaves sh -ec 'gcc -O2 -I "$0" "$0/tests/programs/markers.c"; cksum a.out; ./a.out' "$ROOT"
}

@test "sort with threads" {
    seq 300000 | rev >input
    EXPECTED='^[0-9]+ 1988895' behaves sh -c 'LC_ALL=C sort --parallel=4 -S 200M ../input | cksum'
}

@test "zstd with threads" {
    require_command zstd
    seq 1000000 >input
    EXPECTED='^[0-9]+ 6888896' behaves sh -c 'zstd -q -T4 -B1M -c ../input | zstd -d | cksum'
}

@test "rustc" {
    require_command rustc
    EXPECTED='^ok$' behaves sh -ec 'rustc --edition 2021 "$0"; ./rust-panics' "$ROOT/tests/hosts/rust-panics.rs"
}

@test "node" {
    EXPECTED='RangeError.*timer.*status 5' behaves node "$WORKLOADS/compiled.js"
}

@test "java" {
    require_command javac
    javac -d . "$WORKLOADS/Compiled.java"
    EXPECTED='^[0-9]+ 100 overflow$' behaves java -Xmx64m -cp "$PWD" Compiled
}

@test "jemalloc, before or after the shim" { behaves_with_allocator libjemalloc.so; }
@test "mimalloc, before or after the shim" { behaves_with_allocator libmimalloc.so; }
@test "tcmalloc, before or after the shim" { behaves_with_allocator libtcmalloc_minimal.so; }

@test "programs built with a sanitizer" {
    for sanitizer in address thread; do
        cc -fsanitize=$sanitizer -I "$ROOT" "$ROOT/tests/programs/markers.c" -o program
        ./program || skip "-fsanitize=$sanitizer does not work on this kernel"
        for counter in "${COUNTERS[@]}"; do
            assert_equal "$(record "$sanitizer-$counter" DETSHIM_COUNTER="$counter" ./program 2>&1)" 31000
        done
    done
}
