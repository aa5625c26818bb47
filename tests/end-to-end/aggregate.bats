# `aggregate` on traces whose numbers are known.

load helpers
load written

STACKS='module 0 lib %01; frame 1 0x10; frame 1 0x20; stack 1 1; stack 1 2'

# sample FOLDER GAP SIZE ADDRESS [LINE...]: 7 intervals, and more for the lines.
sample() {
    write "$1" "$STACKS" "begin 1 work; malloc 10 20 $4 $3 1; free $2 5 $4; end 2 work; last 9" "${@:5}"
}

@test "identical runs are at ±0 in every interval" {
    for run in 1 2 3; do sample runs/$run 100 8 0x10 'thread 2 1 1; last 4'; done
    assert_json aggregate runs '[.runs, .aligned, .intervals, .exact_intervals, .total, .first_divergence]' \
        '[3,true,8,8,{"min":151,"max":151},null]'
    assert_json aggregate runs '[.threads[] | [.id, .aligned, .intervals, .exact_intervals, .total.max]]' \
        '[["main",true,7,7,147],["t1",true,1,1,4]]'
    run -0 "$DETSHIM" aggregate runs --require-exact
    assert_contains "$output" '151 ±0 instructions'
}

@test "noise is half the range, for regions and for intervals, and is located" {
    sample runs/1 100 8 0x10
    sample runs/2 109 8 0x10
    sample runs/3 103 8 0x10
    assert_json aggregate runs '[.aligned, .exact_intervals, .histogram, .regions[0].self]' \
        '[true,6,[{"spread":0,"intervals":6},{"spread":9,"intervals":1}],{"min":137,"max":146}]'
    assert_json aggregate runs '.first_divergence | [.kind, .thread, .interval, .values, .stack[].function]' \
        '["count","main",4,[100,109],"lib+0x10"]'
    run -3 "$DETSHIM" aggregate runs --require-exact
    assert_matches "$output" 'work +141.5 +±4.5'
    assert_matches "$output" "±4.5 +4 +in \`work\`, between malloc at lib\\+0x10 and free"
    assert_contains "$output" 'only the count differs'
}

@test "the noisiest intervals come first" {
    write runs/1 'repeat 300 mark 0 m'
    write runs/2 'repeat 150 mark 1 m' 'mark 50 m; mark 70 m' 'repeat 148 mark 2 m'
    assert_json aggregate runs '[.noisiest[:4][] | [.interval, .count.max]]' '[[152,70],[151,50],[153,2],[154,2]]'
}

@test "different sizes fail the gate, and different addresses alone do not" {
    sample base 100 8 0x10
    sample sized 100 16 0x10
    sample moved 100 8 0x20 'fact aslr on'
    run -3 "$DETSHIM" aggregate base sized --require-exact
    assert_contains "$output" 'the sizes differ: 8 in run 1, 16 in run 2'
    run -0 "$DETSHIM" aggregate moved base --require-exact
    assert_contains "$output" 'the addresses differ: 0x20 in run 1, 0x10 in run 2'
    assert_contains "$output" 'DETSHIM_DEFUSE=+aslr'
}

@test "runs that make different calls give their first divergence, and whole totals" {
    write runs/1 "$STACKS" 'malloc 1 1 0x10 8 1; malloc 1 1 0x20 8 1; last 50'
    write runs/2 "$STACKS" 'malloc 1 1 0x30 8 1; malloc 1 1 0x20 8 2; free 100 100 0x20'
    assert_json aggregate runs '[.aligned, .intervals, .exact_intervals, .total]' '[false,7,2,{"min":54,"max":204}]'
    assert_json aggregate runs '.first_divergence | [.kind, .later[0].kind, .later[0].interval]' '["addresses","calls",3]'
    run -0 "$DETSHIM" aggregate runs
    assert_contains "$output" 'run 1 comes to malloc at lib+0x10, run 2 to malloc at lib+0x20'
}

@test "threads are matched by key, and one that a run lacks does not disturb the others" {
    write runs/1 'thread 2 1 1; last 20' 'thread 3 1 2; last 30'
    write runs/2 'thread 4 1 3; last 40' 'thread 3 1 2; last 30' 'thread 2 1 1; last 20'
    assert_json aggregate runs '[.threads[] | [.id, .aligned, .total.min, .total.max]]' \
        '[["main",true,0,0],["t1",true,20,20],["t2",true,30,30],["t3",false,0,40]]'
    assert_json aggregate runs '.first_divergence | [.kind, .thread, .runs]' '["threads","t3",[2,1]]'
    "$DETSHIM" aggregate runs --require-exact --thread 't[12]'
}

@test "a region filter leaves out the noise around it" {
    write runs/1 'begin 1 a; end 5 a; last 1'
    write runs/2 'begin 2 a; end 5 a; last 2'
    assert_equal "$("$DETSHIM" aggregate runs --region a --require-exact --json | jq -c '[.intervals, .total.max]')" '[1,5]'
}

@test "a region filter lines the runs up afresh at each region, and misses none" {
    write runs/1 'malloc 1 1 16 8; begin 1 a; end 5 a; mark 1 m; begin 1 a; end 7 a; free 1 1 16'
    write runs/2 'begin 2 a; end 5 a; begin 1 b; end 1 b; begin 1 a; end 7 a'
    assert_equal "$("$DETSHIM" aggregate runs --region a --require-exact --json | jq -c '[.intervals, .total.max]')" '[2,12]'
    write runs/3 'begin 2 a; end 5 a; begin 1 a; end 8 a; begin 1 a; end 1 a'
    run -3 --separate-stderr "$DETSHIM" aggregate runs --region a --require-exact --json
    assert_equal "$(jq -c '[.aligned, .first_divergence.interval]' <<<"$output")" '[false,7]'
    assert_one_line "$stderr" 'do not line up'
}

@test "differences in surroundings and binaries are named, with a remedy" {
    write a 'fact cwd /a; fact affinity 0-1; fact stack_limit 8; fact environment_digest 1; module 0 lib %01; last 1'
    write b 'fact cwd /b; fact affinity 0; fact stack_limit 9; fact environment_digest 2; module 0 lib %02; last 2'
    assert_equal "$("$DETSHIM" aggregate a b --json | jq -c '[.differences[].what]')" \
        '["cwd","affinity","stack_limit","environment_digest","binary"]'
    run -0 "$DETSHIM" aggregate a b
    assert_contains "$output" "is '/a' in run 1 and '/b' in run 2"
    assert_contains "$output" 'taskset'
}

@test "the setting that would help is suggested" {
    for count in 1 2; do
        write none/$count "fact defuse none; input random getrandom 1 0; last $count"
        write plugins/$count "input random getrandom 1 0; last $count"
        write clock/$count "input pid getpid() 1 1; input cpu cpuid 0 0; input clock time() 1 0; last $count"
        write default/$count "last $count"
        write time/$count "fact counter cpu-time; fact exact 0; last $count"
    done
    assert_contains "$(query aggregate none '.suggestions[0]')" 'DETSHIM_DEFUSE=+random'
    assert_contains "$(query aggregate plugins '.suggestions[0]')" 'DETSHIM_RANDOM_FROM=all'
    assert_equal "$(query aggregate clock '.suggestions[]')" "\`time()\` was read; try DETSHIM_DEFUSE=+clock"
    assert_json aggregate default .suggestions '[]'
    assert_contains "$(query aggregate time '.suggestions[0]')" 'DETSHIM_COUNTER=instructions:soft'
}

@test "--require-exact passes nothing that it cannot vouch for" {
    for run in 1 2; do
        write flagged/$run 'note 1; mark 0 m'
        write lossy/$run 'losses 1'
    done
    run -3 "$DETSHIM" aggregate flagged --require-exact
    run -1 "$DETSHIM" aggregate lossy --require-exact
    run -1 "$DETSHIM" aggregate flagged/1 --require-exact
    write other 'fact counter cpu-time'
    refuses 1 'different counters' aggregate flagged other
}
