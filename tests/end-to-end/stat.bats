#!/usr/bin/env bats
# detshim stat: software events on the real kernel, and hardware events on the model PMU.
# shellcheck disable=SC2016,SC2154 # single quotes are for jq and sh; `run` sets $stderr

load helpers
load ../events/helpers

stat_json() {
    "$DETSHIM" stat --json -o stat.json "$@"
}

@test "page faults are within 2% of perf's, across threads and children, static or not" {
    require_perf_events
    perf stat -e page-faults true 2>/dev/null || skip "perf is not installed for this kernel"
    for program in "$LOAD" "$LOAD-static"; do
        steps=(touch 1000 thread 2000 child 3000)
        perf stat -x , -e page-faults:u -o perf.csv "$program" "${steps[@]}"
        expected=$(awk -F , '/page-faults/ { print $1 }' perf.csv)
        stat_json -e ' Page-Faults:U, minor-faults' -- "$program" "${steps[@]}"
        assert_json stat.json "event(\"Page-Faults:U\") | .supported and .count == .scaled and
            .count >= 6000 and (.count | near($expected; $expected * 0.02))"
    done
}

@test "the default sets show what is unsupported as such, never as 0" {
    require_no_pmu
    stat_json -- "$LOAD" touch 1500 sleep 1
    assert_json stat.json '.schema == 1 and [.events[] | select(.supported).name] ==
        ["task-clock", "page-faults", "context-switches"]'
    assert_json stat.json '[.events[] | select(.supported | not)] | length == 10 and
        all(.count == null and .scaled == null and .reason != null)'
    assert_json stat.json 'event("task-clock").count > 0 and event("context-switches").count > 0'
    run --separate-stderr "$DETSHIM" stat "$LOAD" touch 1500
    assert_matches "$stderr" 'cycles +not supported'
    assert_matches "$stderr" 'page-faults +1,[5-7][0-9][0-9]'
}

@test "where perf events are forbidden, resource usage stands in and says so" {
    "$DENY_PERF" "$DETSHIM" stat --json -o stat.json -e faults,cs,migrations,cs:u -- \
        "$LOAD" touch 1000 child 2000 sleep 1
    assert_json stat.json 'event("faults") | .source == "rusage" and (.count | between(3000; 3400))'
    assert_json stat.json 'event("cs").count > 0 and (.warnings[0] | test("resource usage"))'
    assert_json stat.json 'event("migrations").reason | test("not permitted")'
    assert_json stat.json 'event("cs:u") | .count == null and (.reason | test("only in the kernel"))'
}

@test "the program keeps its streams, environment, signals and status" {
    script='cat; env; grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd; exit 7'
    run -7 --separate-stderr env -u _ sh -c "$script" <<<input
    alone=$output
    run -7 --separate-stderr env -u _ "$DETSHIM" stat -o out.txt -e faults,PERF_COUNT_SW_CPU_CLOCK \
        sh -c "$script" <<<input
    assert_equal "$output" "$alone"
    assert_equal "$stderr" ""
    run -139 stat_json sh -c 'kill -SEGV $$'
    assert_json stat.json '.status == 139 and event("page-faults").count > 0'
    run -5 bash -c 'trap "" CHLD; exec "$@"' - "$DETSHIM" stat "$LOAD" exit 5
}

@test "a signal to stat ends the program, and the counts are still written" {
    run -143 stat_json sh -c '(kill -TERM $PPID); exec sleep 100'
    assert_json stat.json 'event("page-faults").count > 0'
}

@test "a mistake gives one line, runs nothing and leaves earlier results alone" {
    echo earlier >out.txt
    run -2 "$DETSHIM" stat -o out.txt -e 'cycles, page-fautls' touch ran
    assert_one_line "$output" "unknown event 'page-fautls'; did you mean 'page-faults'?"
    run -2 "$DETSHIM" stat -e , touch ran
    assert_one_line "$output" "names no event"
    run -2 "$DETSHIM" stat -I 0 touch ran
    assert_one_line "$output" "--interval"
    run -1 "$DETSHIM" stat -o missing/out.txt touch ran
    assert_one_line "$output" "cannot write missing/out.txt"
    run -127 "$DETSHIM" stat -o out.txt --html new.html ./missing
    assert_one_line "$output" "cannot run ./missing"
    run -126 "$DETSHIM" stat ./out.txt
    run -1 "$DETSHIM" stat -o /dev/full true
    assert_one_line "$output" "cannot write /dev/full"
    assert_equal "$(ls) $(cat out.txt)" "out.txt earlier"
}

@test "a time series adds up to the total" {
    require_perf_events
    stat_json -I 5 -e faults -- "$LOAD" touch 1000 sleep 30 touch 2000
    assert_json stat.json '([.intervals[].events[0].count] | add) == .events[0].count'
    assert_json stat.json '[.intervals[].time] | . == unique'

    "$DETSHIM" stat -I 5 -o series.csv -e 'faults,software/config=2,period=1/' \
        "$LOAD" touch 1000 sleep 20 2>table.txt
    total=$(awk '$1 == "faults" { gsub(",", ""); print $2 }' table.txt)
    assert_equal "$(sqlite3 :memory: '.import --csv series.csv series' \
        'select event, sum(count) from series group by event')" \
        "faults|$total"$'\n'"software/config=2,period=1/|$total"
}

@test "a time series is written as the program runs, and so separates its phases" {
    require_perf_events
    script='"$0" touch 5000; seen=$(wc -l <series.csv)
        while [ "$(wc -l <series.csv)" -lt $((seen + 2)) ]; do sleep 0.01; done
        wc -l <series.csv >boundary; "$0" touch 5000'
    timeout "$HANG_LIMIT" "$DETSHIM" stat -I 5 --csv -e faults sh -c "$script" "$LOAD" 2>series.csv
    assert_equal "$(awk -F , -v boundary="$(cat boundary)" '
        NR > 1 { faults[NR > boundary] += $3 }
        END { print (faults[0] >= 5000), (faults[1] >= 5000) }' series.csv)" "1 1"
}

@test "perf's timers are there too" {
    stat_json -e duration_time,user_time,system_time -- "$LOAD" sleep 20 spin 50000000
    assert_json stat.json '.events | all(.unit == "nanoseconds") and .[0].count >= 20000000 and
        .[1].count + .[2].count > 0 and .[1].count + .[2].count < .[0].count'
}

@test "CSV leaves an unknown count empty" {
    run --separate-stderr "$DETSHIM" stat --csv -e cs:u,faults true
    assert_matches "$stderr" $'^time,event,count,scaled,share\n[0-9.]+,cs:u,,,\n[0-9.]+,faults,[1-9]'
}

@test "the page plots each event, needs no network, and shows names as text" {
    require_perf_events
    "$DETSHIM" stat --html page.html -e 'task-clock,faults/name=<i>/' -- \
        sh -c "$LOAD touch 500 sleep 60" '</pre><script>' 2>/dev/null
    assert_equal "$(grep -c '<svg' page.html)" 2
    assert_contains "$(cat page.html)" '<h2>&#60;i&#62; '
    assert_matches "$(cat page.html)" '<rect x="[0-9.]+" y="[0-9.]+" width="[0-9.]+" height="[1-9]'
    assert_contains "$(cat page.html)" "default-src 'none'"
    run -1 grep -E '<script|<i>|http|src=|href=|url\(|nan|inf' <(sed 's/<meta http-equiv=//' page.html)
}

@test "without a PMU, instructions come from the translator and the rest is marked" {
    require_no_pmu
    require_translator
    mkdir temporary
    TMPDIR=$PWD/temporary stat_json -e instructions,faults -- "$LOAD" spin 1000000 child 1
    assert_json stat.json 'event("instructions") | .supported and .source == "translator"'
    assert_json stat.json 'event("faults").includes_translator'
    # An ordinary user may count only user mode, and is told so.
    assert_json stat.json 'all(.warnings[]; test("only user mode"))'
    fewer=$(jq '.events[0].count' stat.json)
    TMPDIR=$PWD/temporary stat_json -e instructions:u -- "$LOAD" spin 3000000 child 1
    assert_json stat.json ".events[0].count - $fewer | near(4000000; 200)"
    assert_equal "$(ls -A temporary)" ""
    assert_equal "$(ls)" $'stat.json\ntemporary'
}

@test "the translator counts a static program, also as a child" {
    require_translator
    stat_json -e instructions:soft -- "$PROGRAMS/event-spin"
    assert_json stat.json '.events[0].count | . >= 4000 and . < 4030'
    stat_json -e instructions:soft -- sh -c "$LOAD-static; true"
    assert_json stat.json '.events[0].count > 0 and all(.warnings[]; test("left no trace") | not)'
}

@test "model: the default sets give CPI, ratios and rates, each from its own group" {
    require_model
    on_model plain --log log -- "$DETSHIM" stat --json -o stat.json "$SPIN"
    assert_json stat.json '[.events[] | select(.name == "instructions").count] |
        length == 1 and (.[0] | between(4000; 4020))'
    assert_json stat.json 'ratio("cycles"; "cpi").value == 3 and all(.ratios[]; .together)'
    assert_json stat.json 'ratio("stalled-cycles-frontend"; "stall_percent").value | near(25; 0.1)'
    assert_json stat.json 'ratio("L1-dcache-load-misses"; "miss_percent").value | near(12.5; 0.1)'
    assert_json stat.json 'ratio("dTLB-load-misses"; "per_thousand_instructions").value |
        near(20; 0.3)'
    assert_json stat.json 'event("iTLB-load-misses").supported | not'
    assert_equal "$(grep -c 'open type 0 config 0x1 .*member' log)" 4
}

@test "model: an event that never got a counter is not 0" {
    require_model
    on_model plain -- "$DETSHIM" stat --json -o stat.json -e '{r1,r2,r3,r4,r5,r6,r7,r8}' \
        -e branches "$SPIN"
    assert_json stat.json 'event("r8").count == 0 and (.warnings[0] | test("free for branches"))'
    assert_json stat.json 'event("branches") | .supported and .count == null and .share == 0'
}

@test "model: a hybrid's core types add up, and an event of one type is scaled with a warning" {
    require_model
    on_model hybrid --migrations 200 -- "$DETSHIM" stat --json -o stat.json \
        -e instructions,cpu_atom/event=0xe4/ "$SPIN"
    assert_json stat.json 'event("instructions") | .share == 1 and (.count | between(4000; 4020))'
    assert_json stat.json '.events[1] | (.share | between(0.1; 0.9)) and .count < .scaled and
        (.scaled | between(8000; 8040))'
    assert_json stat.json '.warnings | any(test("too short to scale")) and any(test("one type"))'
}

@test "model: TopDown gives level 1, and level 2 where the CPU has it" {
    require_model
    on_model ice-lake -- "$DETSHIM" stat --topdown --json -o stat.json "$SPIN"
    assert_json stat.json '.topdown | .supported and .memory_bound == null and
        [.retiring, .bad_speculation, .frontend_bound, .backend_bound] == [0.6, 0.04, 0.2, 0.16]'
    run on_model sapphire-rapids -- "$DETSHIM" stat -e TopDown "$SPIN"
    assert_matches "$output" $'Backend +16.0%\n  Memory +6.0%\n  Core +10.0%'
}

@test "TopDown without the hardware says why, and the program still runs" {
    require_no_pmu
    run -4 stat_json --topdown "$LOAD" exit 4
    assert_json stat.json '.topdown | (.supported | not) and .reason != null and .retiring == null'
}
