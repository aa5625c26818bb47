#!/usr/bin/env bats
# Records survive a sudden death, and a recorder in trouble does the program no harm.

load helpers

MANY=$PROGRAMS/many-records
# How many of its blocks a report has.
BLOCKS='([.sites[] | select(.bytes == 4321 * .calls) | .calls] | add // 0)'

# After `run`: the program was unharmed, and the shim warned once.
assert_one_warning() {
    assert_equal "$status $output" "0 ok"
    assert_one_line "$stderr" "$1"
}

# limited ULIMIT_OPTION VALUE COUNTER ARGUMENT...: runs many-records, into a folder named COUNTER.
limited() (
    ulimit "$1" "$2"
    exec env LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 DETSHIM_DIR="$3" DETSHIM_COUNTER="$3" "$MANY" "${@:4}"
)

# on_small_disk SIZE SCRIPT: runs a shell script with ./disk a tmpfs, then copies that to ./copy.
on_small_disk() {
    mkdir -p disk
    rm -rf copy
    unshare -rm mount -t tmpfs none disk 2>/dev/null || skip "mounting a tmpfs is forbidden here"
    run --separate-stderr env SHIM="$SHIM" MANY="$MANY" DETSHIM_QUIET=1 DETSHIM_DIR=disk/run \
        unshare -rm sh -ec "mount -t tmpfs -o size=$1 none disk; $2; cp -r disk copy"
}

@test "every finished call is in the file after SIGKILL, abort, SIGSEGV, SIGTERM and _exit" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$HOSTS/sudden-death"
        assert_equal "$("$DETSHIM" dump --json "$counter" | jq -r '.size | numbers |
            select(. > 7000 and . < 7006)' | sort | uniq -c | xargs)" \
            "1000 7001 1000 7002 1000 7003 1000 7004 1000 7005"
        assert_query report "$counter" .complete
        assert_query report "$counter" '(.exact | not) and any(.processes[]; .ending == "abrupt")'
    done
}

@test "a process that ends normally is not called abrupt" {
    record run "$MANY" 10
    assert_lacks "$("$DETSHIM" report run 2>&1)" abrupt
}

@test "a process that is killed in the middle of its calls leaves a readable file" {
    for counter in "${COUNTERS[@]}"; do
        LD_PRELOAD=$SHIM DETSHIM_DIR=$counter DETSHIM_COUNTER=$counter "$MANY" 20000000 3>&- &
        until [ -n "$(find "$counter" -size +300k 2>/dev/null)" ] || ! kill -0 $!; do sleep 0.01; done
        kill -KILL $!
        wait $! || true
        assert_query report "$counter" ".complete and $BLOCKS > 1000"
    done
}

@test "children that are killed as they start are told from those whose traces were removed" {
    local KINDS='[.causes[].kind]'
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/killed-at-start"
        assert_query report "$counter" "$KINDS"' | index("not-traced") and (index("trace-lost") | not)'
        assert_contains "$("$DETSHIM" report "$counter" 2>&1)" 'left no trace'
        "$DETSHIM" pack -o packed "$counter"
        assert_query report packed "$KINDS"' | index("not-traced") and (index("trace-lost") | not)'
        rm "$counter"/*.starting
        assert_query report "$counter" "$KINDS"' | index("trace-lost") != null'
    done
}

@test "a child that loses the right to write at its exec makes the run incomplete" {
    local as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    "${as_nobody[@]}" test -r "$SHIM" 2>/dev/null || skip "the shim cannot be run as another user here"
    for counter in "${COUNTERS[@]}"; do
        run --separate-stderr record "$counter" DETSHIM_COUNTER="$counter" "${as_nobody[@]}" "$MANY" 10
        assert_one_warning 'permission denied'
        assert_query report "$counter" '.complete | not'
    done
}

@test "children that start, and execs that fail, leave no notice behind" {
    for counter in "${COUNTERS[@]}"; do
        for host in every-way-to-exec vfork-and-posix-spawn; do
            record "$counter" DETSHIM_COUNTER="$counter" "$HOSTS/$host"
        done
        assert_equal "$(find "$counter" -type f ! -name '*.trace')" ''
    done
}

@test "when the disk fills, recording stops while the program can still write" {
    for counter in "${COUNTERS[@]}"; do
        on_small_disk 2m "DETSHIM_COUNTER=$counter LD_PRELOAD=\$SHIM \$MANY 500000 disk/own"
        assert_one_warning disk
        assert_equal "$(stat -c %s copy/own)" 8192
        assert_query report copy/run "(.complete | not) and $BLOCKS > 100 and $BLOCKS < 500000"
    done
}

@test "on a disk that is already full, the program runs unrecorded" {
    on_small_disk 64k 'head -c 64k /dev/zero >disk/filler; LD_PRELOAD=$SHIM $MANY 1000'
    assert_one_warning ""
}

@test "a disk that another program fills meanwhile causes no signal" {
    on_small_disk 16m 'LD_PRELOAD=$SHIM PYTHONMALLOC=malloc /usr/bin/python3 -c "if 1:
        import os
        os.system(\"cat /dev/zero >disk/filler 2>&-\")
        for number in range(200000): str(number)
        print(\"ok\")"'
    assert_equal "$status $output" "0 ok"
    assert_query report copy/run '(.complete | not) and any(.allocator[]; .calls > 1000)'
}

@test "RLIMIT_FSIZE stops the recording, and not the program" {
    for counter in "${COUNTERS[@]}"; do
        run --separate-stderr limited -f 200 "$counter" 200000
        assert_one_warning "file size"
        assert_query report "$counter" "(.complete | not) and $BLOCKS > 100"
    done
}

@test "with no descriptor to spare, nothing is lost without a warning" {
    for counter in "${COUNTERS[@]}"; do
        run -0 --separate-stderr record "$counter" DETSHIM_COUNTER="$counter" perl -e '
            my @files;
            while (open my $file, "<", "/dev/null") { push @files, $file }
            my $text = "x" x (1000 + $_ % 7) and undef $text for 1 .. 100000;
            print "ok"' 
        assert_equal "$output" ok
        assert_query report "$counter" --arg said "$stderr" '.complete == ($said == "")'
    done
}

@test "under RLIMIT_AS the program runs, and nothing is lost without a warning" {
    for kibibytes in 8000 30000 200000 4000000; do
        rm -rf auto
        run -0 --separate-stderr limited -v $kibibytes auto 100000
        assert_equal "$output" ok
        [ -n "$stderr" ] || assert_query report auto ".complete and $BLOCKS == 100000"
    done
    assert_query report auto "$BLOCKS == 100000"
}

@test "with a folder that cannot be made, the program runs unrecorded" {
    touch file
    for folder in file/run /proc/run; do
        run --separate-stderr record $folder /bin/sh -c '/bin/true; "$0" 1000' "$MANY"
        assert_one_warning $folder
    done
}

@test "a trace that is deleted during the run does the program no harm" {
    run -0 --separate-stderr record run perl -e 'system "rm -r run";
        my $text = "x" x 1000 and undef $text for 1 .. 100000; print "ok"'
    assert_equal "$output" ok
}

@test "runs at once never share a default folder" {
    for blocks in $(seq 12); do
        preloaded DETSHIM_QUIET=1 "$MANY" "$blocks" 3>&- &
        runs+=($!)
    done
    wait "${runs[@]}"
    assert_equal "$(for run in detshim.out/*; do query report "$run" "$BLOCKS"; done | sort -n)" "$(seq 12)"
}

@test "two runs in one DETSHIM_DIR are told apart, not summed" {
    record run "$MANY" 100
    record run "$MANY" 30
    assert_query aggregate run '.runs == 2'
    run --separate-stderr query report run "$BLOCKS"
    assert_matches "$status $output" '^(0 30|1 )$'
}

@test "past the first thousand, a live thread costs no mapping beyond libc's two, and loses no call" {
    local fewer more
    for counter in "${COUNTERS[@]}"; do
        fewer=$(record fewer DETSHIM_COUNTER="$counter" "$PROGRAMS/live-threads" 1100)
        more=$(record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/live-threads" 1600)
        ((more - fewer <= 2 * 500 + 20)) || fail "$counter: $fewer, then $more mappings"
        assert_query report "$counter" '.complete and .flagged_intervals == 0 and
            ([.sites[] | select(.stack[0].function == "serve") | .calls] | add == 1600000)'
    done
}
