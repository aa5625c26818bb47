#!/usr/bin/env bats
# Whether all the work was counted, and what the gate says when it was not.
# shellcheck disable=SC2016 # single quotes are for jq and sh

load helpers

UNCOUNTED=$PROGRAMS/uncounted_x86_64

setup() {
    common_setup
    require_translator
}

# gate STATUS PART [OPTION...]: of the runs `base` and `new`.
gate() {
    run "$DETSHIM" diff base new --fail-above 0.1% "${@:3}"
    assert_equal "$status" "$1"
    assert_contains "$output" "$2"
}

# script FOLDER TEXT
script() {
    record_soft "$1" sh -c "$2"
}

@test "a thread that is computing at an exit or exec is counted to its last instruction" {
    local mode turns overheads=()
    for mode in exit exec; do
        for turns in 1000000 30000000; do
            record_soft "$mode$turns" "$UNCOUNTED" "$mode" "$turns"
            assert_query report "$mode$turns" '.exact and .complete and .causes == []'
            overheads+=("$(query report "$mode$turns" --argjson turns "$(od -An -td8 turns)" \
                '.threads[] | select(.id == "t1") | .total - 2 * $turns')")
        done
    done
    assert_equal "$(printf '%s\n' "${overheads[@]}" | uniq | wc -l)" 1
    ((overheads[0] > 0 && overheads[0] < 5000)) # the start of the thread, and lazy binding
}

@test "a thread that is computing when its process is killed is not exact, unless it is left out" {
    script base "$UNCOUNTED kill 1000000; true" 2>errors
    script new "$UNCOUNTED kill 9000000; true" 2>errors
    assert_query report new '(.exact | not) and [.causes[] | .kind, .process] == ["cut-off", "p1"]'
    gate 1 'still computing when its process was ended: p1.t1'
    gate 0 'Gate passed' --ignore-process 'uncounted*' --fail-above total=10%
}

@test "a child that is killed in a system call and waited for is exact, and nothing is said" {
    script run 'sh -c "kill -9 \$\$"; env --default-signal yes | head -c 100000 >/dev/null; sh -c true' 2>errors
    assert_query report run '.exact and .complete and .warnings == [] and
        ([.processes[] | select(.ending == "abrupt")] | length == 2)'
}

@test "a child without the shim stops the gate, until a flag or a filter leaves it out" {
    script base 'env -i /bin/true; /bin/echo'
    script new 'env -i /bin/true; /bin/echo'
    gate 1 'was not followed: /bin/true'
    assert_contains "$output" --ignore-process
    gate 1 'was not followed' --ignore-process false
    gate 0 'Gate passed' --ignore-process false --ignore-process true
    gate 0 'Gate passed' --process echo
    gate 1 'was not followed' --process '*'
}

@test "a filter does not hide an uncounted child that it names, whoever started it" {
    local start='import os; os.waitpid(os.posix_spawn("/bin/echo", ["echo"], {}), 0); os.execl("/bin/echo", "echo")'
    record_soft base "$PYTHON" -S -c "$start"
    record_soft new "$PYTHON" -S -c "$start"
    gate 1 'was not followed: /bin/echo' --process echo
}

@test "a process that is still running stops the gate, in a pack too, until it has ended" {
    mkfifo release
    record_soft new "$UNCOUNTED" daemon 3>&- >output
    cp -r new base
    run "$DETSHIM" pack -o packed new
    run "$DETSHIM" diff base new --fail-above 0.1%
    : >release
    assert_equal "$status" 1
    assert_contains "$output" 'a process is still running: p1'
    until [ "$(query report new '.complete and .exact')" = true ]; do sleep 0.05; done
    assert_query report packed '(.exact | not) and .causes[0].kind == "end-unseen"'
}

@test "each input is recorded with its first reader and its number of calls, under both back ends" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/inputs" 100000
        assert_equal "$(query report "$counter" '.inputs[] | [.source, .function, .calls, .defused,
            first(.stack[] | select(.module == "inputs")).function] | join(" ")')" \
            "clock gettimeofday() 1 false choose_seed
clock clock_gettime() 100001 false read_often
pid getpid() 1 false read_others
cpu sched_getaffinity() 1 false read_others"
        (($(du -k "$counter" | cut -f 1) < 64))
    done
}

@test "diff and aggregate name the clock and its reader, as a flag after run, and nothing else" {
    "$DETSHIM" run -q --no-report -n 3 -o base -- "$PROGRAMS/inputs"
    record_soft new "$PROGRAMS/inputs"
    assert_equal "$(query aggregate base '.suggestions[]')" \
        '`gettimeofday()` was read in `choose_seed`; try `--defuse +clock`
`getpid()` was read in `read_others`; try `--defuse +pid`'
    run "$DETSHIM" diff base new
    assert_contains "$output" '`gettimeofday()` was read in `choose_seed`; try DETSHIM_DEFUSE=+clock'
    assert_contains "$output" 'both sides are the same build'
    "$DETSHIM" run -q --no-report -n 2 -o defused --defuse +clock -- "$PROGRAMS/inputs"
    assert_query aggregate defused '.noiseless and .suggestions == []'
    assert_query report defused/0001 'all(.inputs[]; .defused == (.source == "clock"))'
}

@test "aggregate names the kernel's statistics, which no defusal removes" {
    script='open FILE, "/proc/self/stat"; $id = <FILE> + 0; 1 for 1 .. $id % 9973'
    "$DETSHIM" run -q --no-report -n 2 -o runs --defuse +clock -- perl -e "$script"
    assert_query report runs/0001 'any(.inputs[]; .source == "kernel" and (.defused | not))'
    assert_matches "$(query aggregate runs '.suggestions[]')" '`/proc/\*stat` was read[^;]*; no defusal'
}

@test "diff names the variables that differ and keeps their values secret, and shows both commands" {
    record_soft base SECRET=hunter2 GONE=1 /bin/echo one
    record_soft new SECRET=hunter3 FRESH=1 /bin/true two
    run "$DETSHIM" diff base new
    assert_matches "$output" 'SECRET changed'
    assert_matches "$output" 'GONE removed.*FRESH added'
    assert_matches "$output" 'Base ran +/bin/echo one.*New ran +/bin/true two'
    assert_lacks "$output" 'same build'
    run -1 grep -r hunter base new
}

@test "diff says that the output went elsewhere, but only if the count moved" {
    local in_terminal='import pty, sys; pty.spawn(sys.argv[1:])'
    record_soft base seq 2000 >file
    "$PYTHON" -c "$in_terminal" env LD_PRELOAD="$SHIM" DETSHIM_DIR=new DETSHIM_QUIET=1 seq 2000 >file </dev/null
    run "$DETSHIM" diff base new
    assert_contains "$output" "(stdout) differs: 'a file' in the base, 'a terminal' in the new"
    record_soft to-file true >file
    record_soft to-pipe true | cat
    assert_lacks "$("$DETSHIM" diff to-file to-pipe)" stdout
}

@test "a trouble that every process has is printed once for the run" {
    run script run 'ulimit -f 1; for i in 1 2 3 4; do /bin/true; done'
    assert_one_line "$output" 'records are missing'
}
