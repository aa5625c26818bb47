# `diff` and its gate on traces whose numbers are known.

load helpers
load written

# sample FOLDER PARSE EMIT [LINE...]: two regions, and 100,000 outside them.
sample() {
    write "$1" "begin 100000 parse; end $2 parse; begin 0 emit; end $3 emit" "${@:4}"
}

# gate STATUS NEW LIMIT...
gate() {
    local limits=("${@:3}")
    run "-$1" "$DETSHIM" diff base "$2" "${limits[@]/#/--fail-above=}"
}

@test "rows are sorted by change, with those added and removed" {
    sample base 1000 500 'begin 0 old; end 7 old; malloc 0 10 0x10 8'
    sample new 1412 400 'begin 0 fresh; end 200 fresh; repeat 3 malloc 0 10 0x10 8'
    "$DETSHIM" diff base new --json >json
    assert_equal "$(jq -c '[.total.base, .total.new, .gate]' json)" '[101517,102042,null]'
    assert_equal "$(jq -c '[.regions[] | [.name, .base, .new, .status]]' json)" \
        '[["parse",1000,1412,"grew"],["fresh",0,200,"added"],["emit",500,400,"shrank"],["old",7,0,"removed"]]'
    assert_equal "$(jq -c '.allocator[] | [.function, .new, .calls.new, .bytes.new]' json)" '["malloc",30,3,24]'
    assert_matches "$("$DETSHIM" diff base new)" 'parse +1,000 +1,412 +\+412 +\+41.20%'
    assert_contains "$("$DETSHIM" diff base new --markdown)" '| parse | 1,000 | 1,412 | +412 | +41.20% |'
}

@test "a limit holds for the total and for every region, and is exact at its edge" {
    sample base 1000 500
    sample new 1001 499
    gate 0 new 0.1%
    gate 3 new 0.0999%
    assert_contains "$output" "region 'parse' grew by 1 instructions"
    gate 0 new 1
    gate 3 new 0
    sample outside 1000 500 'last 1500'
    gate 0 outside 1,500
    gate 3 outside 1499
    assert_contains "$output" 'the total grew by 1,500'
    sample better 10 10
    gate 0 better 0
}

@test "a named limit takes the place of the general one" {
    sample base 1000 500
    sample new 1100 500
    gate 3 new 1%
    gate 0 new 1% parse=10%
    gate 3 new 50% 'par*=99'
    gate 0 new emit=0
    gate 3 new total=99
    gate 1 new prase=5
    assert_contains "$output" "no region named \`prase\`"
}

@test "a limit that is no limit is a usage error" {
    for limit in '' x -5 1.5 5%% % =5 a= 1e3 0,1% 1,5 99999999999999999999; do
        refuses 2 'takes a limit' diff a b --fail-above "$limit"
    done
    refuses 2 'ambiguous' diff a b --fail-above 1,500%
}

# series FOLDER PARSE...: a run for each count of the region `parse`.
series() {
    local count number=0
    rm -rf "$1"
    for count in "${@:2}"; do
        sample "$1/$((++number))" "$count" 500
    done
}

@test "a noisy gate passes on the worst pairing, or on the medians if the noise is within the limit" {
    series base 1000 1100
    series new 1090 1200
    gate 0 new 200
    assert_matches "$output" 'parse +1,050 ±50 +1,145 ±55 +\+95 +noise'
    gate 0 new 95
    gate 1 new 94
    gate 1 new 0
    series new 1000 1050 1201
    gate 0 new 101
    gate 1 new 100
    series base 1000 9000
    series new 500 1000
    gate 0 new 0
}

@test "a noisy gate fails only if the medians exceed the limit and the ranges are apart" {
    series base 1000 1100
    series new 1101 1200
    gate 3 new 99
    gate 0 new 100
    series new 1100 1200
    gate 1 new 99
    series new 1101 1101 9000
    gate 1 new 99
    assert_contains "$output" 'new run 3 (new/3) stands out with 109,500, against a median of 101,601'
}

@test "one cold run hides no growth: the gate cannot judge, and names it" {
    series base 900000 100000 100000 100000 100000
    series new 300000 300000 300000 300000 300000
    gate 1 new 0.1%
    assert_contains "${lines[-1]}" 'the total is too noisy for the limit of 0.1%: base run 1 (base/1) stands out'
    assert_contains "${lines[-1]}" '--warmup 1'
    assert_matches "$output" 'Change +\+200,000 instructions \(\+99.75%\)'
    assert_equal "$("$DETSHIM" diff base new --json | jq -c '[.total.base_median, (.warnings[] | test("base/1"))]')" \
        '[200500,true]'
}

@test "growth in one region fails the gate, however noisy another is" {
    sample base/1 1000 500
    sample base/2 9000 500
    sample new/1 1000 600
    sample new/2 9000 600
    gate 3 new 1%
    assert_contains "$output" "region 'emit' grew by 100"
    gate 1 new 20%
}

@test "a clock is gated only with several runs on each side" {
    local clock='fact counter cpu-time; fact unit nanoseconds; fact exact 0'
    sample base 1000 500 "$clock"
    sample new 1000 500 "$clock"
    sample new 1001 500 "$clock"
    gate 1 new 50%
    assert_contains "$output" 'cpu-time is a clock'
    sample base 1002 500 "$clock"
    gate 0 new 50%
}

@test "an exact name beats a glob, and otherwise the strictest limit wins, in any order" {
    local expected first second
    sample base 1000 500
    sample new 1100 500
    while read -r expected first second; do
        gate "$expected" new "$first" "$second"
        local one_way=$output
        gate "$expected" new "$second" "$first"
        assert_equal "$output" "$one_way"
    done <<'END'
3 parse=1% *=50%
0 parse=50% *=1%
3 parse=50% parse=99
3 p*=50% *e=1%
3 1% 50%
3 5% 10
0 1% par*=50%
END
}

@test "other counters are refused, and other conditions are warnings" {
    sample base 1 1 'fact cpu one'
    sample timed 1 1 'fact counter cpu-time'
    sample moved 1 1 'fact cpu two; fact seed 5; fact hooks marker'
    refuses 1 'different counters' diff base timed
    gate 0 moved 0
    assert_contains "$output" "the CPU differs: 'one' in the base, 'two' in the new"
    assert_contains "$output" 'the seed differs'
    assert_contains "$output" 'DETSHIM_HOOKS differs'
}

@test "a gate refuses data that is incomplete or flagged, or a program that ended differently" {
    sample base 9 9 'process 2 1 1 1'
    local fault
    for fault in 'losses 1' 'note 2; mark 0 m' 'ending 0' 'ending 1 1' 'ending 4 0 /bin/x' \
        'process 2 1 1 1; ending 2 1' 'process 3 1 2 1; ending 0'; do
        rm -rf new
        sample new 1 1 "$fault"
        gate 1 new 50%
        assert_contains "$output" 'the gate cannot judge'
        "$DETSHIM" diff base new >/dev/null
    done
}

@test "a gate refuses a side that mixes two builds" {
    sample base 1 1
    sample new 1 1 'module 0 program %01'
    sample new 900 1 'module 0 program %02'
    gate 1 new 0
    assert_contains "$output" 'the new runs did not all measure the same thing'
}

in_git() {
    git -c user.name=test -c user.email=test@example.invalid "$@"
}

# commit_turns FILE TURNS: the program's work is the sum of two such files, and of the time.
commit_turns() {
    echo "$2" >"$1"
    in_git add "$1"
    in_git commit -q -m "$1 $2"
}

# check_pull_request STATUS TURNS: runs the recipe on the merge of a branch from the first commit.
check_pull_request() {
    in_git checkout -q -B topic first
    commit_turns ours.h "$2"
    in_git checkout -q -B merge trunk
    in_git merge -q --no-ff -m merge topic
    PATH=$BUILD:$PATH TMPDIR=$PWD MAKEFLAGS='' run "-$1" "$ROOT/docs/examples/ci/instructions" ./program
    assert_equal "$(git branch --show-current)" merge
}

@test "the manual's CI recipe judges a merge by its first parent, on a program that reads the clock" {
    require_translator
    git init -q -b trunk
    echo 'program: program.c' >Makefile
    printf '%s\n' '#include <time.h>' '#include <unistd.h>' 'int main(void) {' \
        'struct timespec now; clock_gettime(CLOCK_REALTIME, &now);' \
        'long turns = now.tv_nsec / 1000 % 50000 + getpid() % 1000 +' \
        '#include "ours.h"' + '#include "theirs.h"' '; for (volatile long i = 0; i < turns; i++); }' >program.c
    echo 100000 >ours.h
    git add Makefile program.c ours.h
    commit_turns theirs.h 0
    git tag first
    commit_turns theirs.h 100000
    check_pull_request 0 100001
    assert_contains "$(cat detshim.md)" '**Gate passed:**'
    check_pull_request 3 101000
    assert_contains "$(cat detshim.md)" '**Gate failed:**'
}
