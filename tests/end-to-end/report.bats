# `report` and `dump` on traces whose numbers are known.

load helpers
load written

REGIONS='[.regions[] | [.name, .calls, .self, .total]] | sort'
HEAP='[.heap.unfreed_blocks, .heap.unfreed_bytes, .heap.peak_bytes, .heap.peak_exact]'

@test "totals add up over threads and processes, with each thread's last interval" {
    write run 'malloc 10 20 0x100 8; random 1 2 getrandom 16 1; last 300' \
        'thread 2 1 1; free 4000 50000 0x100' 'process 3 1 2 1; last 600000'
    assert_json report run '[.total, .intervals, .exact, .complete, .warnings]' '[654333,9,true,true,[]]'
    assert_json report run '[.threads[] | [.id, .total]]' '[["main",333],["t1",54000],["p2",600000]]'
    assert_contains "$("$DETSHIM" report run)" '654,333 instructions'
}

@test "a failed call counts as a call with no bytes, and a failed resize keeps its block" {
    write run 'malloc 0 5 0x100 40; malloc 0 7 0 0xffffffffffffffff' \
        'realloc 0 11 0 999999 0 0x100; memalign 0 13 0x2001 64 0 32; free 0 1 0'
    assert_json report run '[.allocator[] | [.function, .calls, .bytes, .count, .failed_calls]]' \
        '[["memalign",1,64,13,0],["malloc",2,40,12,1],["realloc",1,0,11,1],["free",1,0,1,0]]'
    assert_json report run "$HEAP" '[2,104,104,true]'
}

@test "resizes move, grow in place, allocate and release" {
    write run 'realloc 0 0 0x100 10 0 0; realloc 0 0 0x100 30 0 0x100; realloc 0 0 0x200 70 0 0x100' \
        'malloc 0 0 0x300 5; realloc 0 0 0 0 0 0x200'
    assert_json report run "$HEAP" '[1,5,75,true]'
}

@test "the unfreed heap follows the order stamps across threads" {
    write run 'order 3; malloc 0 0 0x100 7; order 4; free 0 0 0x200' \
        'thread 2 1 1; order 1; malloc 0 0 0x100 100; order 2; free 0 0 0x100; malloc 0 0 0x200 50'
    assert_json report run "$HEAP" '[1,7,100,false]'
    assert_contains "$("$DETSHIM" report run)" 'an estimate'
}

@test "a block that is handed out before the resize that released it is recorded stays live" {
    write run 'order 1; malloc 0 0 0x100 10; order 3; realloc 0 0 0x900 200 0 0x100' \
        'thread 2 1 1; order 2; malloc 0 0 0x100 3'
    assert_json report run '[.heap.unfreed_blocks, .heap.unfreed_bytes]' '[2,203]'
}

@test "a forked child may free its parent's blocks and end its parent's regions" {
    write run 'begin 0 outer; malloc 0 0 0x100 10; end 5 outer' \
        'process 2 1 1 1; free 0 0 0x100; malloc 0 0 0x200 3; end 70 outer'
    assert_json report run '[[.processes[].heap.unfreed_bytes], .warnings]' '[[10,3],[]]'
    assert_json report run "$REGIONS" '[["outer",1,5,5]]'
}

@test "self leaves out nested regions, and recursion counts a total once" {
    write run 'begin 1 a; begin 10 b; begin 100 a; malloc 1000 10000 0x10 1; end 0 a; end 2 b' \
        'mark 20 here; end 200 a; begin 7 b; end 3 b'
    assert_json report run "$REGIONS" '[["a",2,11230,11332],["b",2,105,11105]]'
    assert_json report run '[.marks, .regions[0].in_allocator.count]' '[[{"name":"here","calls":1}],10000]'
}

@test "unbalanced markers give warnings and leave other numbers right" {
    write run 'end 1 stray; begin 0 a; begin 10 lost; end 100 stray; end 1000 a' 'begin 5 open; last 40'
    assert_json report run "$REGIONS" '[["a",1,10,1110],["lost",1,1100,1100],["open",1,40,40]]'
    assert_warning run "not open on that thread: \`stray\` (2 times)"
    assert_warning run "never ended: \`lost\` (1 time), \`open\` (1 time)"
}

@test "equal stacks with different ids are one site" {
    write run 'module 0 vdso; frame 1 0x10; frame 1 0x20; stack 2 1 2; stack 2 1 2; stack 1 2' \
        'malloc 0 1 0x10 10 1; malloc 0 2 0x20 20 2; malloc 0 9 0x30 5 3; free 0 50 0x20'
    assert_json report run '[.sites[] | [.stack[].function, .calls, .bytes, .count, .release_count]]' \
        '[["vdso+0x20",1,5,9,0],["vdso+0x10","vdso+0x20",2,30,3,50]]'
}

@test "ids follow the order of creation, whatever the keys are" {
    write run 'thread 90 1 10; thread 80 90 1; thread 70 1 2' 'process 60 70 1 3' \
        'process 50 1 3 1; ending 3 0 /bin/next' 'process 40 50 1 2'
    assert_json report run '[.threads[].id]' '["main","t2","t10","t10.t1","t2.p1","p3","p3.x1"]'
    assert_json report run .warnings '[]'
}

@test "a flagged interval clears exact, for its region too, and says where translation stopped" {
    write run 'begin 0 good; end 1 good; begin 0 bad; untranslated 0 far%20jump; note 1; end 2 bad'
    assert_json report run '[.exact, .complete, [.regions[] | [.name, .flagged_intervals]]]' \
        '[false,true,[["bad",1],["good",0]]]'
    assert_warning run 'main at 0x0 (far jump)'
}

@test "interrupts are added up beside the total" {
    write run 'note 0 0 2 3; malloc 10 10 0x10 1; malloc 10 10 0x20 1'
    assert_json report run '[.total, .interrupts, .exact]' '[40,5,true]'
}

@test "a kill is complete but not exact, _exit is both, and a loss is incomplete" {
    write killed 'ending 0'
    write left 'ending 2 7'
    write full 'losses 1'
    assert_warning killed 'ended abruptly'
    assert_json report killed '[.exact, .causes[].kind]' '[false,"end-unseen"]'
    assert_json report left '[.exact, .causes, (.warnings[] | select(test("abrupt")))]' '[true,[]]'
    assert_warning full 'the disk was nearly full'
    assert_equal "$(for run in killed left full; do query report $run .complete; done | xargs)" 'true true false'
}

@test "execs and children that were not recorded are named" {
    write run 'child 7 3 0 /bin/dropped; child 8 3 1 /bin/silent; ending 4 0 /bin/last'
    touch "$(printf 'run/%016x-%016x.starting' 1 8)"
    assert_warning run 'not followed: /bin/dropped (from main), /bin/last (from main)'
    assert_warning run 'left no trace: /bin/silent (from main)'
    assert_json report run '[.complete, .causes[].kind]' '[false,"not-followed","not-traced","not-followed"]'
    "$DETSHIM" pack -o packed run
    assert_json report packed '.causes[1].kind' not-traced
    rm run/*.starting
    assert_json report run '.causes[1].kind' trace-lost
    write lost 'child 8 3 1 /bin/sh'
    assert_warning lost 'has no trace file: /bin/sh (from main)'
    assert_json report lost .complete false
    write forked 'child 2 1 1' 'process 2 1 1 1'
    assert_json report forked .complete true
    assert_json report forked/*1.trace .complete true
    rm forked/*2.trace
    assert_json report forked .complete false
}

@test "marker patterns that matched nothing or were never hit, and no allocator calls, are warnings" {
    write run 'fact hooks alloc,marker; fact markers hit,f<a,b>(c,d),%20idle*,child' \
        'match hit hit; match idle* idle_one; begin 0 hit; end 0 hit' \
        'process 2 1 1 1; match child child; begin 0 child; end 0 child'
    assert_warning run "\`f<a,b>(c,d)\` matched no function"
    assert_warning run "\`idle*\` was never hit"
    assert_warning run 'no allocator calls'
    assert_json report run '.warnings | length' 3
}

@test "randomness is listed by source, module and whether it was defused" {
    write run 'module 0 plugin.so; module 0 host' \
        'random 0 0 getrandom 16 1 1; random 0 0 getrandom 16 1 1; random 0 0 getrandom 8 0 2'
    assert_json report run '[.random[] | [.source, .module, .calls, .bytes, .defused]]' \
        '[["getrandom","plugin.so",2,32,true],["getrandom","host",1,8,false]]'
}

@test "runs in one folder are told apart, and a copied file counts once" {
    write both 'last 1' 'process 2 1 1 1; last 10'
    write both 'last 200'
    assert_json report both .total 200
    assert_warning both 'there are 2 runs here'
    assert_equal "$("$DETSHIM" report both --run 1 --json | jq .total)" 11
    assert_json aggregate both '[.runs, .total]' '[2,{"min":11,"max":200}]'
    write both/0001 'last 300'
    cp both/*2-*1.trace both/copy.trace
    assert_json aggregate both '[.runs, .total]' '[3,{"min":11,"max":300}]'
}

@test "with no RUN, the newest under detshim.out is read" {
    write detshim.out/z.0001 'last 1'
    write detshim.out/a.0001 'last 2'
    touch -d '1 hour ago' detshim.out/z.0001
    assert_equal "$("$DETSHIM" report --json | jq .total)" 2
}

filtered() {
    "$DETSHIM" report run --json "${@:2}" | jq -c "$1"
}

@test "filters take a region, a thread, a process or a module" {
    write run 'module 0 host; module 0 libx.so.1; frame 1 1; frame 2 2; stack 1 1; stack 2 1 2' \
        'malloc 1 2 0x10 100 1; begin 4 a; malloc 8 16 0x20 7 2; begin 32 b; end 64 b; end 128 a' \
        'thread 2 1 1; thread-name 2 worker; order 1; free 256 512 0x20; free 0 3 0x10' \
        'process 3 1 2 3; fact program /bin/other; last 1024'
    assert_equal "$(filtered "[.total, .in_allocator.bytes, ($REGIONS)]" --region a)" \
        '[248,7,[["a",1,184,248],["b",1,64,64]]]'
    assert_equal "$(filtered '[.total, [.regions[].name]]' --region b)" '[64,["b"]]'
    assert_equal "$(filtered .total --thread 'work*') $(filtered .total --thread t1)" '771 771'
    assert_equal "$(filtered .total --process other) $(filtered .total --process main)" '1024 1026'
    assert_equal "$(filtered '[.allocator[] | [.function, .count]]' --module libx)" '[["free",512],["malloc",16]]'
    refuses 1 'nothing matches' report run --region c
    assert_equal "$("$DETSHIM" dump run --json --region b | jq -c 'select(.gap) | .type' | xargs)" 'begin end'
}

@test "dump gives every record, and its intervals add up to the total" {
    write run 'repeat 30000 malloc 3 5 0x1000 8; realloc 1 1 0x7fff00000008 9 0 0x1000' \
        'future ignored; note 2 0; mark 4 m; last 6'
    "$DETSHIM" dump --json run >lines
    assert_equal "$(jq -n -c '[inputs | select(.gap)] | [length, (map(.gap + .inner) | add)]' lines)" '[60002,300010]'
    assert_json report run .total 300010
    assert_contains "$("$DETSHIM" dump run | tail -n 3)" \
        'resize thread=main function=realloc address=0x7fff00000008 old_address=0x1000 size=9 stack=0 gap=1 inner=1
mark thread=main name=m gap=4 gap_flags=2'
}

@test "names with any bytes stay text in every output" {
    local name='=a"b%0a%1b[31m|</script>%3b%ff%c3%a9%00z'
    write 'a é' "begin 0 $name; end 1 $name; fact argument $name"
    write new "begin 0 $name; end 2 $name"
    assert_json report 'a é' '.regions[0].name' $'=a"b\n\e[31m|</script>;\\xffé\\x00z'
    assert_contains "$("$DETSHIM" report 'a é')" '=a"b\n\x1b[31m|</script>;\xffé\x00z'
    assert_contains "$("$DETSHIM" diff 'a é' new --markdown)" '| =a"b\\n\\x1b\[31m\|&lt;/script&gt;;\\xffé\\x00z |'
    "$DETSHIM" dump --json 'a é' | jq -e . >/dev/null
    { "$DETSHIM" dump 'a é' && "$DETSHIM" aggregate 'a é' new; } | iconv -f UTF-8 -t UTF-8 >text
    assert_lacks "$(cat text)" $'\e'
}

@test "tables fit the width, and --top shows more rows" {
    local long='std::map<std::string,std::vector<int>>::insert_or_assign<a::b::c>(std::string,int)'
    write run "begin 0 $long; end 1000000 $long" "$(printf 'begin 0 r%d; end 1 r%d\n' {1..9}{,})"
    assert_equal "$(COLUMNS=70 "$DETSHIM" report run | LC_ALL=C.UTF-8 wc -L)" 70
    assert_contains "$(COLUMNS=80 "$DETSHIM" report run)" 'std::map<…>::insert_or_assign<…>(…)'
    write new "repeat 1000 begin 0 $long; malloc 0 9000000 0x10 9000000; end 7000000000 $long" 'ending 0'
    assert_equal "$(COLUMNS=72 "$DETSHIM" diff run new | LC_ALL=C.UTF-8 wc -L)" 72
    assert_contains "$("$DETSHIM" report run)" 'and 2 more'
    assert_lacks "$("$DETSHIM" report run --top 10)" 'more'
}

on_terminal() {
    script -qec "$*" /dev/null
}

@test "colour appears only on a terminal, and not under NO_COLOR" {
    require_command script
    write run 'last 1'
    assert_contains "$(on_terminal TERM=xterm NO_COLOR= "'$DETSHIM'" report run)" $'\e[1m'
    assert_lacks "$(on_terminal TERM=xterm NO_COLOR=1 "'$DETSHIM'" report run)" $'\e'
    assert_lacks "$(TERM=xterm "$DETSHIM" report run)" $'\e'
}

@test "memory and descriptors do not grow with records, threads or files" {
    write run 'repeat 3000000 malloc 1 2 0x1000 8; free 3 4 0x1000' \
        "$(printf 'thread %d 1 %d; malloc 0 1 0x10 1\n' {2..2000}{,})" \
        "$(printf 'process %d 1 %d 1; last 1\n' {3001..3500}{,})"
    # The trace is 30 MB.
    (ulimit -n 32 -d 20000 && "$DETSHIM" report run >reported && "$DETSHIM" aggregate run run >aggregated)
    assert_contains "$(cat reported)" '501 processes, 2,500 threads'
    assert_contains "$(cat aggregated)" '30,002,499 ±0'
}

@test "a wrong command line is one line and status 2" {
    refuses 2 'no command'
    refuses 2 "unknown command 'repot'" repot
    refuses 2 'unknown option --bogus' report --bogus
    refuses 2 'did you mean --top' report --to 3
    refuses 2 '--top needs a value' report --top
    refuses 2 "not '-3'" report --top -3
    refuses 2 '--json takes no value' report --json=1
    refuses 2 "not 'size'" report --sort size
    refuses 2 "unexpected argument 'b'" report a b
    refuses 2 'needs BASE NEW' diff a
    refuses 2 'needs -o FILE' pack
    refuses 2 'needs [--] PROGRAM' run -n 2
    refuses 2 "not '0'" run -n 0 true
}

@test "every command has help with examples" {
    assert_matches "$("$DETSHIM" --version)" '^detshim [0-9]+\.[0-9]+\.[0-9]+$'
    for command in run report aggregate diff dump pack; do
        assert_contains "$("$DETSHIM" --help)" "  $command "
        assert_contains "$("$DETSHIM" $command --help)" $'Examples:\n  detshim '
    done
}

@test "a failure to write the output is an error" {
    write run 'last 1'
    run -1 bash -c "'$DETSHIM' report run >/dev/full"
    assert_one_line "$output" 'No space left'
}
