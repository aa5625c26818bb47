# The totals of `measure` on this machine, against those that the guests have left.
load ../end-to-end/helpers

RESULTS=$BUILD/x86-guests/results

setup_file() {
    require_translator
    rm -rf "$RESULTS/here"
    mkdir "$RESULTS/here"
    cd "$BUILD/x86-guests/work" && bin/busybox sh measure "$RESULTS/here"
}

total() {
    query report "$RESULTS/$1" 'if .exact and .complete then .total else error end'
}

assert_same_everywhere() {
    local expected
    expected=$(total "here/$1.all")
    for guest in intel amd; do
        cmp "$RESULTS/here/$1.all.out" "$RESULTS/$guest/$1.all.out"
        assert_equal "$guest $(total "$guest/$1.all")" "$guest $expected"
    done
    [ "$(total "intel/$1.all,-cpu")" -ne "$(total "amd/$1.all,-cpu")" ]
}

@test "sort has one total here, on Intel and on AMD, but not without cpu" {
    assert_same_everywhere sort
    LC_ALL=C sort "$BUILD/x86-guests/work/lines" | cmp - "$RESULTS/here/sort.all.out"
}

@test "Python has one total here, on Intel and on AMD, but not without cpu" {
    assert_same_everywhere python
    assert_matches "$(cat "$RESULTS/here/python.all.out")" '^2000 [0-9]+ [0-9]+$'
}

@test "so has a static program" {
    assert_same_everywhere static
}

@test "a CPU below the model is refused with the reason, and all goes on without it" {
    assert_equal "$(cat "$RESULTS/old/named.status")" 125
    assert_one_line "$(cat "$RESULTS/old/named.out")" "below the x86-64-v3 model: it lacks fma, movbe"
    assert_query report "$RESULTS/old/sort.all" 'any(.warnings[]; contains("all leaves out cpu"))'
    assert_equal "$(cat "$RESULTS/intel/named.status")" 0
}
