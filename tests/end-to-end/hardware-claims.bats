# What the command says of hardware counts, on traces with known contents.
load helpers
load written

# write_stores FOLDER COUNT [LINE...]: a run whose one region has that count.
write_stores() {
    write "$1" "fact counter instructions-minus-irqs:u" "${@:3}" "begin 100000 stores" "end $2 stores"
}

@test "a report says what exact leaves out, for a hardware counter alone" {
    write_stores old 485
    assert_matches "$("$DETSHIM" report old)" "Caveat +each page fault or other exception adds one"
    write_stores new 485 "fact page_faults subtracted"
    assert_contains "$(query report new .caveat)" "page faults are subtracted, but any other exception adds one"
    write soft "mark 100 only"
    assert_query report soft '.exact and (has("caveat") | not)'
    assert_contains "$("$DETSHIM" diff old new)" "how page faults are counted"
}

@test "a page fault that was not subtracted is no regression, but more growth is" {
    write_stores base 485 && write_stores faulted 486 && write_stores grown 490
    run -1 "$DETSHIM" diff base faulted --fail-above 0.1%
    assert_matches "$output" "region 'stores' grew by no more than page"
    run -3 "$DETSHIM" diff base grown --fail-above 0.1%
    write_stores sharp-base 485 "fact page_faults subtracted"
    write_stores sharp-new 486 "fact page_faults subtracted"
    run -3 "$DETSHIM" diff sharp-base sharp-new --fail-above 0.1%
}

@test "aggregate names a hardware counter as a possible cause of noise" {
    write_stores runs/1 485 && write_stores runs/2 486
    assert_contains "$(query aggregate runs '.suggestions[]')" \
        "may come from the counter instructions-minus-irqs:u: each page fault"
}

@test "diff says how to record both sides with one counter" {
    write_stores hardware 485 && write soft "mark 100 only"
    refuses 1 'detshim run --counter instructions:soft' diff hardware soft
}
