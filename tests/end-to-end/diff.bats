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
}

@test "a change within the noise is no regression" {
    sample base/1 1000 500
    sample base/2 1100 500
    sample near/1 1090 500
    sample near/2 1200 500
    sample far/1 1101 500
    sample far/2 1200 500
    gate 0 near 0
    assert_matches "$output" 'parse +1,050 ±50 +1,145 ±55 +\+95 +noise'
    gate 3 far 0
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
    assert_contains "$output" 'the new runs are not all of one thing'
}

commit_program() {
    printf 'int main(void) { for (volatile int i = 0; i < %d; i++); }\n' "$1" >program.c
    git add program.c Makefile
    git -c user.name=test -c user.email=test@example.invalid commit -q -m "$1"
    git rev-parse HEAD
}

@test "the manual's CI recipe passes a small change and fails a large one" {
    require_translator
    sed -n '/^#!\/bin\/sh$/,/^detshim diff/p' "$ROOT/docs/gating.md" >recipe
    git init -q
    echo 'program: program.c' >Makefile
    local base
    base=$(commit_program 100000)
    commit_program 100001
    PATH=$BUILD:$PATH TMPDIR=$PWD MAKEFLAGS='' run -0 sh recipe "$base"
    commit_program 101000
    PATH=$BUILD:$PATH TMPDIR=$PWD MAKEFLAGS='' run -3 sh recipe "$base"
    assert_contains "$(cat detshim.md)" '**Gate failed:**'
}
