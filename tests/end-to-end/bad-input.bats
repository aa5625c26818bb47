# Files that are missing, foreign, cut, damaged or of another version.

load helpers
load written

# Three chunks with 100 calls each, whose counts are 1, 1,000 and 1,000,000.
three_chunks() {
    write run 'repeat 100 malloc 0 1 0x10 8' chunk 'repeat 100 malloc 0 1000 0x10 8' chunk \
        'repeat 100 malloc 0 1000000 0x10 8'
    TRACE=$(echo run/*.trace)
    # Chunks of definitions and of calls take turns.
    mapfile -t CHUNKS < <(grep -abo CHNK "$TRACE" | cut -d : -f 1)
}

@test "a missing or foreign file is one line and status 1" {
    mkdir empty
    echo 'some text' >text
    : >nothing
    zstd -q text
    mkfifo pipe
    refuses 1 'no run under detshim.out' report
    for command in report aggregate dump; do
        refuses 1 'No such file' $command missing
        refuses 1 'holds no detshim traces' $command empty
        refuses 1 'text is not a detshim trace' $command text
        refuses 1 'nothing is empty' $command nothing
        refuses 1 "not one made by \`detshim pack\`" $command text.zst
        refuses 1 'not a regular file' $command pipe
    done
}

@test "a newer format version is named" {
    three_chunks
    overwrite "$TRACE" 8 '\x63'
    refuses 1 'has trace format version 99' report run
    printf 'DETPACK\0\x07\0\0\0' | zstd -q >newer
    refuses 1 'has pack format version 7' report newer
}

@test "a cut trace gives every call before the cut" {
    three_chunks
    # A chunk's header is 48 bytes, and each of these calls but the first 7.
    truncate -s $((CHUNKS[3] + 48 + 7 * 40 + 3)) "$TRACE"
    assert_json report run '[.complete, .total, .allocator[0].calls]' '[false,40100,140]'
    assert_warning run 'is cut short at byte'
    truncate -s 100 "$TRACE"
    refuses 1 'within its header' report run
}

@test "a damaged chunk is located and left out, and the others are counted" {
    three_chunks
    overwrite "$TRACE" $((CHUNKS[3] + 200)) '\x05'
    assert_json report run '[.complete, .total]' '[false,100000100]'
    assert_contains "$(query report run '.warnings[]' | tr -d ,)" "damaged at byte ${CHUNKS[3]}:"
}

@test "reading goes on after a chunk whose header is damaged" {
    three_chunks
    overwrite "$TRACE" "${CHUNKS[3]}" X
    assert_json report run '[.complete, .total]' '[false,100000100]'
}

@test "a header that is damaged is refused, or clears complete" {
    three_chunks
    cp "$TRACE" copy
    overwrite copy 20 X
    refuses 1 'damaged in its header' report copy
    overwrite "$TRACE" 65 '\x01'
    assert_json report run .complete false
}

@test "damage to a thread's totals, a chunk's length or the exit status is found" {
    write totals 'last 5'
    write status 'ending 1 3'
    overwrite totals/*.trace $(($(grep -abo CHNK totals/*.trace | tail -n 1 | cut -d : -f 1) + 24)) '\x07'
    overwrite status/*.trace 80 '\x00'
    write length 'last 5'
    overwrite length/*.trace $(($(grep -abo CHNK length/*.trace | tail -n 1 | cut -d : -f 1) + 12)) '\x08'
    assert_json report length '[.complete, .allocator]' '[false,[]]'
    assert_json report totals '[.complete, .total]' '[false,0]'
    assert_json report status '[.complete, .processes[0].status]' '[false,null]'
}

@test "an unreadable file beside a run makes it incomplete, in its pack too" {
    write run 'last 5'
    : >run/killed.trace
    assert_json report run '[.complete, .total]' '[false,5]'
    run -0 "$DETSHIM" pack -o packed run
    assert_contains "$output" 'killed.trace is empty'
    assert_json report packed '[.complete, .total]' '[false,5]'
}

@test "a pack is a zstd file that reads as its runs do" {
    for run in 1 2; do
        write runs/$run 'repeat 400000 malloc 1 2 0x1000 8; realloc 5 6 0x2008 9 0 0x1000' \
            "thread 2 1 1; begin 1 a; end $run a" 'process 3 1 2 1; ending 0'
    done
    "$DETSHIM" pack -o packed runs
    zstd -qt packed
    assert_equal "$(query aggregate packed 'del(.paths)')" "$(query aggregate runs 'del(.paths)')"
    assert_equal "$(query report packed .)" "$(query report runs .)"
    # It has several blocks, so a cut costs only the last.
    truncate -s -10 packed
    assert_json report packed '[.complete, .total > 0]' '[false,true]'
}

@test "a damaged pack is refused" {
    three_chunks
    "$DETSHIM" pack -o packed run
    overwrite packed 100 XXXX
    refuses 1 'damaged or cut short in the block at byte' report packed
}

@test "a pack that cannot be written leaves nothing behind" {
    three_chunks
    refuses 1 'cannot write missing/packed' pack -o missing/packed run
    refuses 1 'No space left' pack -o /dev/full run
    assert_equal "$(ls)" run
}
