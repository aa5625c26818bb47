#!/usr/bin/env bats
# The command on runs with many programs, processes and stacks, and the files that it writes.
# shellcheck disable=SC2016 # single quotes are for jq and sh

load helpers
load written

@test "names are saved for more programs than there are descriptors" {
    local number
    for number in $(seq 150); do
        cp "$PROGRAMS/promised" "program$number"
    done
    (ulimit -n 100 && "$DETSHIM" run -q --no-report --counter zero --stack 1 -o run \
        sh -c 'for program in ./program*; do $program 1 alone; done')
    rm program*
    assert_equal "$(query report run '[.sites[].stack[0] | select(.function == "churn") | .module] | unique | length')" 150
}

# cost_of ARGUMENT...: the instructions that detshim takes. Its output goes to `result`.
cost_of() {
    rm -rf cost
    record_soft cost DETSHIM_HOOKS=none "$DETSHIM" "$@" >result
    query report cost .total
}

@test "aggregating a pack does not unpack its blocks again for each process" {
    require_translator
    local run script=() process once
    for process in $(seq 2 101); do
        script+=("process $process 1 $process 1" "malloc 1 1 0x10 8; repeat 100 future $(printf %01000d 0)")
    done
    for run in 1 2 3; do
        write "runs/$run" "${script[@]}"
    done
    [ "$(du -sb runs | cut -f 1)" -gt $((3 * 8 << 20)) ]
    "$DETSHIM" pack -o runs.pack runs >/dev/null
    once=$(cost_of report runs.pack)
    [ "$(cost_of aggregate --json runs.pack)" -lt $((8 * once)) ]
    assert_equal "$(jq -c 'del(.paths)' result)" "$(query aggregate runs 'del(.paths)')"
}

@test "JSON with shared frames holds the same stacks, and each frame once" {
    record run DETSHIM_COUNTER=zero "$PROGRAMS/promised" 10
    "$DETSHIM" report --json --shared-frames run >shared.json
    assert_equal "$(jq -S '.frames as $all | del(.frames) |
        .sites[] |= (.stack = [$all[.frames[]]] | del(.frames))' shared.json)" \
        "$("$DETSHIM" report --json run | jq -S .)"
    jq -e '.frames | length > 10 and length == (unique | length) and any(.inlined)' shared.json
    refuses 2 'needs --json' report --shared-frames run
}

@test "no command replaces a trace or a symbol file, and only pack replaces a pack" {
    local file
    "$DETSHIM" run -q --no-report -o run "$PROGRAMS/promised" 10 alone
    "$DETSHIM" pack -o run.pack run
    ln -s run/*.trace link
    cksum run/* run.pack >before
    for file in run/*.trace run/*.symbols link; do
        refuses 1 'will not replace' pack -o "$file" run
        refuses 1 'will not replace' export -f csv -o "$file" run
    done
    run "$DETSHIM" stat -o run.pack true
    assert_contains "$output" 'will not replace'
    cksum run/* run.pack | cmp - before
    ln -s run.pack pack-link
    "$DETSHIM" pack -o pack-link run.pack
    assert_json report pack-link '[.complete, .total]' "$(query report run '[true, .total]')"
    [ -L pack-link ]
}

@test "an export that is cut short leaves no partial file, and the earlier file stays" {
    write run 'repeat 100000 malloc 1 1 0x10 8'
    mkdir out
    echo earlier >out/file
    run -153 bash -c 'ulimit -f 8 && exec "$@"' bash "$DETSHIM" export -f csv -o out/file run
    assert_equal "$(ls out) $(cat out/file)" 'file earlier'
}

@test "an interrupted export leaves no partial file" {
    local signal status
    write run 'end 5 unopened'
    mkdir out
    # The export's warning blocks on a full pipe, while the file is still open.
    for signal in INT TERM HUP; do
        status=0
        "$PYTHON" - "$DETSHIM" $signal <<'END' || status=$?
import fcntl, os, signal, subprocess, sys, time
number = signal.Signals["SIG" + sys.argv[2]]
signal.signal(number, signal.SIG_DFL)
_, pipe = os.pipe()
os.write(pipe, bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
child = subprocess.Popen([sys.argv[1], "export", "-f", "csv", "-o", "out/file", "run"], stderr=pipe)
while not os.listdir("out") and child.poll() is None:
    time.sleep(0.01)
child.send_signal(number)
sys.exit(child.wait() != -number)
END
        assert_equal "$signal $status $(ls out)" "$signal 0 "
    done
}
