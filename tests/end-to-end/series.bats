#!/usr/bin/env bats
# `detshim run` with several runs or a folder in use: input, warm-ups, interruptions, earlier runs.
# shellcheck disable=SC2016,SC2154 # scripts for sh are quoted; `run` sets $stderr

load helpers
load written

quick() {
    timeout -k 2 "$HANG_LIMIT" "$DETSHIM" run -q --no-report --counter zero "$@"
}

counted() {
    require_translator
    timeout -k 2 "$HANG_LIMIT" "$DETSHIM" run -q --no-report --counter instructions:soft "$@"
}

assert_unfinished() {
    run -1 "$DETSHIM" diff "$1" "$1" --fail-above 50%
    assert_matches "$(xargs <<<"${output//\'/}")" 'the last `detshim run` into [a-z]+ was interrupted'
}

@test "every run and warm-up gets all of a pipe or a socket, and reads it in the same way" {
    local expected
    expected=$(seq 50000 | cksum)
    require_translator
    seq 50000 | counted -n 3 --warmup 1 --prepare cat -o piped cksum >sums
    assert_equal "$(uniq -c sums | xargs)" "4 $expected"
    assert_no_noise piped
    "$PYTHON" - "$DETSHIM" >sums <<'END'
import socket, subprocess, sys
ours, theirs = socket.socketpair()
child = subprocess.Popen([sys.argv[1], "run", "-q", "--no-report", "-n", "2", "cksum"], stdin=theirs)
ours.sendall(b"".join(b"%d\n" % number for number in range(1, 50001)))
ours.close()
sys.exit(child.wait())
END
    assert_equal "$(uniq -c sums | xargs)" "2 $expected"
}

@test "an endless, silent or unread pipe neither holds up a series nor loses its data" {
    assert_equal "$(yes | quick -n 2 head -n 1)" $'y\ny'
    mkfifo silent
    quick -n 2 true <>silent
    assert_equal "$({ echo line >&0 && quick -n 2 head -n 1; } <>silent)" $'line\nline'
    assert_equal "$(seq 3 | { quick -n 2 true && xargs; })" '1 2 3'
}

@test "a later run may read more of a pipe than the first did" {
    seq 9000 | quick -n 2 sh -c 'if test -e flag; then cat; else : >flag; read -r _; fi' >all
    seq 9000 | cmp - all
}

@test "--warmup runs are not kept, and --prepare comes before each run, without the shim" {
    run -0 --separate-stderr quick -n 2 --warmup 2 -o runs \
        --prepare 'echo noise; echo "prepare$LD_PRELOAD" >>log' sh -c 'echo run >>log'
    assert_equal "$output" ""
    assert_equal "$(xargs <log)" 'prepare run prepare run prepare run prepare run'
    assert_equal "$(ls -A runs)" $'0001\n0002'
    assert_json aggregate runs '[.runs, .complete]' '[2,true]'
}

@test "a warm-up takes a cold start out of the series" {
    local job='test -e cache || { i=0; while [ $i -lt 999 ]; do i=$((i + 1)); done; : >cache; }'
    counted -n 3 -o cold sh -c "$job"
    run -1 "$DETSHIM" diff cold cold --fail-above 1%
    assert_contains "$output" '(cold/0001) stands out'
    rm cache
    counted -n 3 --warmup 1 -o warm sh -c "$job"
    run -0 "$DETSHIM" diff warm warm --fail-above 1%
    assert_lacks "$output" 'stands out'
}

@test "--seeds samples the luck that one seed would report as a change" {
    # The program's work is 100 turns plus its first random byte, twice.
    counted --seeds 12 -o seeds "$PROGRAMS/promised" 0 alone
    assert_equal "$(for run in seeds/*; do query report "$run" .facts.seed; done | xargs)" "$(seq 0 11 | xargs)"
    assert_query aggregate seeds 'all(.differences[]; .what != "environment_size")'
    assert_matches "$("$DETSHIM" aggregate seeds | grep '^hint')" \
        $'^hint: this is the spread between seeds[^\n]*$'
    assert_query aggregate seeds '.total.max - .total.min > 1000'
    local low high
    low=$(for run in seeds/*; do echo "$(query report "$run" .total) $run"; done | sort -n | head -n 1)
    high=$(for run in seeds/*; do echo "$(query report "$run" .total) $run"; done | sort -n | tail -n 1)
    run -3 "$DETSHIM" diff "${low#* }" "${high#* }" --fail-above 100
    run -1 "$DETSHIM" diff seeds seeds --fail-above 100
    assert_matches "${lines[-1]}" 'its seed is [0-9]+, and a limit must be wider'
    run -0 "$DETSHIM" diff seeds seeds --fail-above 5000
    assert_matches "$output" 'Base +[0-9,]+ ±[0-9,.]{3,} instructions in 12 runs'
    refuses 2 'excludes -n and --seed' run --seeds 2 --seed 1 true
}

@test "a --prepare that fails, or deletes runs, fails the series" {
    run -125 quick -n 3 -o runs --prepare 'mkdir once' true
    assert_contains "$output" 'the command of --prepare ended with status 1'
    assert_contains "$output" 'the series was stopped after starting 1 of 3 runs'
    assert_unfinished runs
    run -1 quick -n 2 -o cleaned --prepare 'rm -rf cleaned/0001/*' true
    assert_contains "$output" 'cleaned/0001 holds no detshim traces'
}

@test "--overwrite replaces the runs and deletes nothing else" {
    quick -o runs true
    quick -n 3 -o runs true
    quick -o runs/named true
    quick -o elsewhere true
    ln -s ../elsewhere runs/77
    mkdir runs/2024
    touch runs/{notes,0003/notes,my.symbols}
    refuses 125 DETSHIM_STACK run -o runs --overwrite --stack many true
    assert_json aggregate runs .runs 5
    quick -o runs --overwrite true
    rm runs/77
    assert_equal "$(cd runs && find . -path ./named -prune -o ! -name '????????????????[.-]*' -print | sort | xargs)" \
        '. ./0003 ./0003/notes ./2024 ./my.symbols ./notes'
    assert_json aggregate runs '[.runs, .complete]' '[1,true]'
    assert_json report runs/named .complete true
    assert_json report elsewhere .complete true
}

@test "an interrupted series says so and fails, even if the program exits 0, and so does its pack" {
    run -143 quick -n 3 -o runs sh -c 'test ! -e flag || kill $PPID; : >flag'
    assert_contains "$output" 'the series was interrupted after starting 2 of 3 runs'
    assert_unfinished runs
    "$DETSHIM" pack -o runs.pack runs
    assert_unfinished runs.pack
    quick -n 2 -o runs --overwrite true
    assert_json aggregate runs '[.runs, .complete]' '[2,true]'
}

@test "a series whose command is killed outright is incomplete" {
    run -137 "$DETSHIM" run -n 3 -o runs --prepare 'mkdir once || kill -KILL $PPID' true
    assert_unfinished runs
}

@test "an earlier run does not pass for one that could not be recorded" {
    quick -o runs true
    run -127 quick -o runs ./not-built
    assert_unfinished runs
    quick -o runs --overwrite true
    run -1 bash -c 'ulimit -f 0 && "$@"' bash "$DETSHIM" run -o runs true
    assert_unfinished runs
}

@test "nor in a folder that cannot be written" {
    local unprivileged=()
    [ "$EUID" -ne 0 ] || unprivileged=(setpriv --bounding-set -dac_override)
    quick -o runs true
    chmod a-w runs
    run -1 "${unprivileged[@]}" "$DETSHIM" run -o runs touch ran
    chmod u+w runs
    assert_contains "$output" 'no run was recorded; those in runs are from earlier'
    [ -e ran ]
}

@test "runs of an edited script are not noise, also in a pack, and an output file is no script" {
    echo 'echo $$ >"$1"' >script
    echo 0 >out
    counted -n 2 --defuse +pid -o base sh script out
    assert_equal "$(query aggregate base .differences)" '[]'
    echo 'echo $$ >"$1"; :' >script
    counted --defuse +pid -o base sh script out
    "$DETSHIM" pack -o base.pack base
    for side in base base.pack; do
        assert_query aggregate $side '.differences[0].what == "file" and any(.warnings[]; test("not noise"))'
        run -1 "$DETSHIM" diff $side $side --fail-above 50%
        assert_contains "${lines[-1]}" 'a script or input file differs among them (script, digest'
    done
}

@test "Ctrl-C stops a shell's loop around run and stat" {
    local command
    for command in run stat; do
        rm -f log
        run setsid -w env --default-signal=INT bash -c \
            'for _ in 1 2; do "$0" "$1" sh -c "echo >>log; kill -INT 0"; done' "$DETSHIM" $command
        assert_equal "$command $(wc -l <log)" "$command 1"
    done
}

@test "a closed stderr costs neither the program's status nor its run" {
    local command status
    for command in 'run -o one' 'run -n 2 -o two' stat; do
        status=0
        # shellcheck disable=SC2086 # the command is split into words
        "$PYTHON" -c 'import os, subprocess, sys
gone, pipe = os.pipe()
os.close(gone)
sys.exit(subprocess.call(sys.argv[1:], stderr=pipe))' "$DETSHIM" $command sh -c 'exit 7' || status=$?
        assert_equal "$command: $status" "$command: 7"
    done
    assert_json aggregate two .runs 2
    "$DETSHIM" run -o closed sh -c '! test -e /proc/$$/fd/2' 2>&-
    assert_json report closed .complete true
}
