#!/usr/bin/env bats
# Temporaries, the peak and leaks; gates on them; and allocators with prefixed names.
# shellcheck disable=SC2016 # single quotes are for jq

load helpers
load written

# Three stacks with one innermost frame, and a fourth with another.
STACKS='module 0 /none/host; frame 1 1; frame 1 2; frame 1 3; frame 1 4
stack 2 1 2; stack 2 1 3; stack 2 1 4; stack 1 4'
HOOKED='fact hooks alloc'
TEMPORARIES='[.heap.temporary_calls, .heap.temporary_count]'

# by_site RUN FIELD: its value for each stack, by the offset of the outermost frame.
by_site() {
    query report "$1" --arg field "$2" '[.sites[] | [.stack[-1].offset, .[$field]]] | sort'
}

@test "a temporary is freed or resized by its thread's next call, and costs both calls" {
    write run "$STACKS" 'malloc 0 1 0x100 8 1; mark 0 m; free 0 500 0; free 0 2 0x100' \
        'malloc 0 10 0x100 8 2; malloc 0 20 0x200 8 2; free 0 30 0x100; free 0 40 0x200' \
        'malloc 0 100 0x100 8 3; realloc 0 1000 0x300 9 4 0x100; free 0 2000 0x300'
    assert_json report run "$TEMPORARIES" '[3,3103]'
    assert_equal "$(by_site run temporary_count)" '[[2,3],[3,0],[4,100],[4,3000]]'
    assert_matches "$("$DETSHIM" report run --sort temporary --top 1)" 'realloc +1 +9 +1 +3,000'
}

@test "other threads neither break a temporary nor make one" {
    write kept 'order 1; malloc 0 1 0x100 8; order 3; free 0 2 0x100' \
        'thread 2 1 1; order 2; malloc 0 0 0x200 8'
    write swapped 'order 1; malloc 0 1 0x100 8; order 3; free 0 2 0x100' \
        'thread 2 1 1; order 2; free 0 0 0x100; malloc 0 0 0x100 8'
    assert_json report kept "$TEMPORARIES" '[1,3]'
    assert_json report swapped "$TEMPORARIES" '[0,0]'
}

@test "the peak is the highest process's, with its place and each site's share" {
    write run "$STACKS" 'malloc 0 0 0x100 500 1' \
        "process 2 1 1 1; fact program as; $STACKS" 'malloc 1 1 0x100 100 1; malloc 0 0 0x200 50 2' \
        'free 0 0 0x200; begin 10 outer; begin 0 inner; malloc 0 0 0x200 70 2' \
        'malloc 100 1000 0x300 400 3; end 5 inner; free 0 0 0x100; malloc 0 0 0x400 100 2' \
        'free 0 0 0x300; malloc 0 0 0x500 1 1; end 0 outer' \
        "process 3 1 2 1; $STACKS" 'malloc 0 0 0x100 570 2'
    assert_json report run '.heap | [.peak_bytes, .peak[]]' '[570,"p1","p1",1112,"inner"]'
    assert_equal "$(by_site run peak_bytes)" '[[2,100],[3,70],[4,400]]'
    assert_json report run '[.processes[].heap.peak.position]' '[0,1112,0]'
    assert_matches "$("$DETSHIM" report run)" \
        "peak 570 bytes in p1 \(.*\) after 1,112 instructions, in region 'inner'"
    assert_equal "$("$DETSHIM" export -f folded --weight peak run 2>/dev/null |
        awk '{ sum += $NF } END { print sum }')" 570
}

@test "when threads take turns, the peak is the one that the program itself finds" {
    local seed peak
    require_translator
    for seed in 0 1; do
        peak=$(record_soft "$seed" DETSHIM_DEFUSE=+schedule DETSHIM_SEED="$seed" "$PROGRAMS/shared-peak")
        assert_json report "$seed" '[.heap.peak_exact,
            ([.sites[] | select(.stack[0].function == "churn") | .peak_bytes] | add)]' "[true,$peak]"
    done
    run -0 "$DETSHIM" diff 0 0 --fail-above heap.peak=0
}

@test "a row's stack is its heaviest in the order of the rows" {
    local order
    write run "$STACKS" 'repeat 9 malloc 0 50 0x100 1 1; free 0 1 0x100' \
        'malloc 0 0 0x100 5 2; malloc 0 0 0x200 900 3; malloc 0 0 0x300 1 4; free 0 0 0x200'
    for order in count:2 calls:2 temporary:2 unfreed:3 leaked:3 bytes:4 peak:4; do
        assert_matches "$order $("$DETSHIM" report run --sort "${order%:*}" --stacks --top 1)" \
            "host\+0x1"$'\n'" +\? +host\+0x${order#*:}"
    done
}

@test "what the runtimes keep is not leaked, and what they hand out is" {
    record clean "$PROGRAMS/runtime-blocks" >/dev/null
    record leaky "$PROGRAMS/runtime-blocks" leak >/dev/null
    assert_query report clean '.heap.leaked_blocks == 0 and .heap.unfreed_bytes > 100000'
    assert_json report leaky '[.sites[] | select(.leaked_blocks > 0) |
        any(.stack[]; .function == "leak()")] | [length, all]' '[7,true]'
    assert_equal "$(query report leaky '.heap | .unfreed_bytes - .leaked_bytes')" \
        "$(query report clean .heap.unfreed_bytes)"
    "$DETSHIM" pack -o leaky.pack leaky >/dev/null
    assert_equal "$(query report leaky.pack .heap)" "$(query report leaky .heap)"
}

@test "leaks are the same with a libc that has no debug symbols" {
    local libc id
    libc=$(library_path libc.so.6)
    id=$(readelf -n "$libc" | awk '/Build ID/ { print $3 }')
    perl -0777 -pe "\$id = pack 'H*', '$id'; s/\\Q\$id/~\$id/e" "$libc" >libc.so.6
    record plain "$PROGRAMS/runtime-blocks" leak >/dev/null
    record stripped LD_LIBRARY_PATH="$PWD" "$PROGRAMS/runtime-blocks" leak >/dev/null
    assert_query report stripped 'any(.sites[].stack[0].function; startswith("libc.so.6+"))'
    assert_equal "$(query report stripped .heap.leaked_bytes)" "$(query report plain .heap.leaked_bytes)"
}

@test "what Rust's library keeps is not leaked" {
    require_command rustc
    cat >program.rs <<'END'
fn main() {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).unwrap();
    std::thread::spawn(|| println!("{:?}", std::thread::current().id())).join().unwrap();
    std::mem::forget(std::hint::black_box(vec![1u8; 4321]));
    std::mem::forget(std::hint::black_box(line));
}
END
    rustc -O program.rs
    record run ./program <<<'123456789' >/dev/null
    assert_json report run '.heap | [.leaked_bytes, .unfreed_bytes > 8192 + 4331]' '[4331,true]'
}

@test "leaks agree with Memcheck, and temporaries and the peak with heaptrack, on SQLite" {
    local program=(sqlite3 :memory: 'create table t as with recursive n(i) as (select 1 union all
        select i + 1 from n where i < 3000) select i, printf("%d", i * i) s from n;
        create index x on t(s); select count(*), datetime(0, "unixepoch", "localtime") from t')
    require_command valgrind
    require_command heaptrack
    record run "${program[@]}" >/dev/null
    assert_contains "$(valgrind "${program[@]}" 2>&1)" "in use at exit: 0 bytes"
    assert_query report run '.heap.leaked_bytes == 0 and .heap.unfreed_bytes > 0'
    heaptrack -o tracked "${program[@]}" >summary 2>&1
    heaptrack_print -f tracked.* -F peak --flamegraph-cost-type peak >/dev/null
    # heaptrack's own library brings in libstdc++, whose pool is allocated under the loader.
    assert_json report run '[.heap.temporary_calls, .heap.peak_bytes]' \
        "[$(awk '/temporary allocations:/ { print $3; exit }' summary),$(
            grep -v 'call_init\|_dl_init' peak | awk '{ sum += $NF } END { print sum }')]"
}

# gate STATUS PART BASE NEW LIMIT...
gate() {
    local limits=("${@:5}")
    run "-$1" "$DETSHIM" diff "$3" "$4" "${limits[@]/#/--fail-above=}"
    assert_contains "${output//$'\n'*( )/ }" "$2"
}

@test "every diff has the heap's four figures, and only their own limits judge them" {
    shopt -s extglob
    write base "$HOOKED" "$STACKS" 'malloc 1000000 0 0x100 1000 1; free 0 0 0x100'
    write new "$HOOKED" "$STACKS" 'malloc 1000000 0 0x100 1000 1; malloc 0 0 0x200 50 4; free 0 0 0x100'
    assert_equal "$("$DETSHIM" diff base new --json | jq -c '[(.heap | .peak_bytes, .leaked_bytes,
        .calls, .bytes), .leaks[] | [.base, .new]]')" '[[1000,1050],[0,50],[2,3],[1000,1050],[0,50]]'
    assert_matches "$("$DETSHIM" diff base new)" 'leaked bytes +0 +50 +\+50'
    assert_contains "$("$DETSHIM" diff base new --markdown --top 1)" '| bytes allocated |'
    gate 0 passed base new 0 heap.peak=5% heap.leaked=50 heap.calls=1 heap.bytes=50
    gate 3 'heap.peak grew by 50 bytes (+5.0' base new heap.peak=4.9%
    gate 3 'heap.leaked grew by 50 bytes' base new heap.leaked=1000%
    gate 3 'heap.calls grew by 1 calls' base new 'heap.*=50' heap.calls=0
    gate 3 'heap.bytes grew' base new heap.bytes=49
    gate 0 passed new base 'heap.*=0'
    gate 1 'nor heap.peak, heap.leaked' base new heap.leak=0
    assert_equal "$("$DETSHIM" diff base new --json --fail-above heap.leaked=0 2>/dev/null |
        jq -c '.gate.breaches[] | [.region, .heap, .new]')" '[null,"heap.leaked",50]'
}

@test "a limit on the heap passes only on evidence, and a region keeps its name" {
    shopt -s extglob
    write base "$HOOKED" 'begin 0 heap.peak; malloc 5 0 0x100 10; end 0 heap.peak'
    write region "$HOOKED" 'begin 0 heap.peak; malloc 5 0 0x100 99; end 0 heap.peak'
    write plain "$HOOKED" 'malloc 0 0 0x100 10'
    write threads "$HOOKED" 'malloc 0 0 0x100 1' 'thread 2 1 1; malloc 0 0 0x200 1'
    write silent "$HOOKED" 'last 5'
    write missing "$HOOKED" 'malloc 0 0 0x100 1; repeat 100 free 0 0 0x200'
    gate 0 passed base region heap.peak=0 '*=0'
    gate 0 passed plain threads heap.leaked=0
    gate 1 'record both sides with --defuse +schedule' plain threads heap.peak=1%
    gate 1 'no allocator calls were seen' plain silent heap.bytes=0
    gate 1 'many allocations were not seen' plain missing heap.leaked=0
    record unhooked DETSHIM_HOOKS=none "$PROGRAMS/runtime-blocks" >/dev/null
    gate 1 'were not recorded' unhooked unhooked heap.leaked=0
    record shallow DETSHIM_STACK=0 "$PROGRAMS/runtime-blocks" >/dev/null
    record leaky "$PROGRAMS/runtime-blocks" leak >/dev/null
    gate 1 'with the same --stack' shallow leaky heap.leaked=0
}

@test "an allocator that is linked in under a prefix is recorded, and its namesakes are not" {
    for counter in "${COUNTERS[@]}"; do
        record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/prefixed-allocator"
        assert_json report "$counter" '[([.allocator[] | [.function, .calls, .bytes]] | sort),
            .heap.leaked_bytes, .warnings]' \
            '[[["_rjem_mallocx",200,9600],["_rjem_rallocx",200,19200],["_rjem_sdallocx",199,0]],96,[]]'
    done
    record unknown "$PROGRAMS/prefixed-allocator" unknown
    assert_warning unknown 'freed 199 blocks that it was not seen to allocate'
}

@test "the prefixed functions of mimalloc and tcmalloc are recorded once, in a forked child too" {
    local case library allocate release counter
    for case in 'libmimalloc.so mi_malloc_aligned mi_free' 'libtcmalloc_minimal.so tc_malloc tc_free'; do
        read -r library allocate release <<<"$case"
        printf '%s\n' "void *$allocate(unsigned long, unsigned long), $release(void *);" \
            'int fork(void), wait(void *);' \
            "int main(void) { fork(); for (int i = 0; i < 500; i++) $release($allocate(4242, 8)); wait(0); }" |
            cc -x c - -x none "$(library_path "$library")" -o program
        for counter in "${COUNTERS[@]}"; do
            record "$library-$counter" DETSHIM_COUNTER="$counter" ./program
            assert_json report "$library-$counter" '[(.sites[] | select(.bytes == 4242 * .calls) |
                .allocator, .temporary_calls), (.allocator[] | select(.calls >= 1000 and .bytes == 0) |
                .function), .warnings]' "[\"$allocate\",1000,\"$release\",[]]"
        done
    done
}

@test "marking the allocator's functions changes none of its costs" {
    local costs='[.total, .in_allocator, .allocator, .heap.temporary_count]' markers
    require_translator
    # The settings are of one length, since the environment's size moves the stack.
    record_soft plain DETSHIM_MARKERS='main       ' "$PROGRAMS/promised" 100 alone
    for markers in malloc,free '*          '; do
        record_soft "$markers" DETSHIM_MARKERS="$markers" "$PROGRAMS/promised" 100 alone
        assert_equal "$(query report "$markers" "$costs")" "$(query report plain "$costs")"
        assert_query report "$markers" 'any(.regions[]; .name | test("malloc"))'
    done
}
