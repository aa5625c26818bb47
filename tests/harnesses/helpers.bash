# What every harness is checked for. A test defines `build VARIANT`, which makes the suite in the
# present folder, and sets SUITE to its command. The variants are:
#
#   plain     as it is
#   longer    the function growing_loop makes 500 more rounds, of two instructions each
#   crowded   it has a further benchmark, which comes first and leaves holes in the heap
# shellcheck disable=SC2034 # the variables are for the files that load this one

SUITES=$ROOT/tests/harnesses
export SUITE_INPUT=1

# flags_of VARIANT: for a suite in C or C++.
flags_of() {
    case $1 in
    plain) echo -DLONGER=0 ;;
    longer) echo -DLONGER=500 ;;
    crowded) echo -DCROWDED ;;
    esac
}

# bench FOLDER [OPTION...] -- COMMAND...
bench() {
    timeout -k 2 "$((5 * HANG_LIMIT))" "$DETSHIM" bench --keep SUITE_INPUT -o "$@"
}

# rows FOLDER: a line for each benchmark, with its name, count, iterations, allocations and bytes.
rows() {
    query report "$1" \
        '.regions[] | [.name, .total, .iterations, .allocations, .in_allocator.bytes] | @tsv' | sort
}

# assert_rows FOLDER REGULAR_EXPRESSION HOW_MANY LEAST MOST: of their counts per iteration.
assert_rows() {
    assert_query report "$1" --arg names "$2" "[.regions[] | select(.name | test(\$names))
        | .total / .iterations] | length == $3 and min >= $4 and max <= $5"
}

assert_names() {
    assert_equal "$(rows "$1" | cut -f 1)" "$(printf '%s\n' "${@:2}" | sort)"
}

# assert_repeats FOLDER: it has five runs.
assert_repeats() {
    assert_query aggregate "$1" '.exact and .complete'
    for number in 2 3 4 5; do
        assert_equal "$(rows "$1/000$number")" "$(rows "$1/0001")"
    done
}

# assert_growth BASE NEW ROW: both have a profile, and NEW is of the variant `longer`.
assert_growth() {
    local iterations
    iterations=$(query report "$2" --arg row "$3" '.regions[] | select(.name == $row).iterations')
    run -3 --separate-stderr "$DETSHIM" diff "$1" "$2" --fail-above 0.5% --json
    assert_equal "$(jq -c '[.regions[] | select(.new != .base) | [.name, .new - .base]]' <<<"$output")" \
        "[[\"$3\",$((1000 * iterations))]]"
    assert_equal "$(jq -c .warnings <<<"$output")" '[]'
    assert_matches "$(jq -c '[.functions[] | select(.new != .base) | [.function, .new - .base]]' \
        <<<"$output")" "^\[\[\"[a-z:]*growing_loop(\(\))?\",$((1000 * iterations))\]\]$"
}

# assert_rows_kept BASE NEW HOW_MANY: that many rows of BASE are in NEW, unchanged.
assert_rows_kept() {
    local common
    common=$(comm -12 <(rows "$1") <(rows "$2") | wc -l)
    [ "$common" -eq "$3" ] || fail "$common rows are kept, not $3: $(diff <(rows "$1") <(rows "$2"))"
    "$DETSHIM" diff "$1" "$2" --fail-above 0
}

# check_harness GROWING_ROW FILTER_WORD...: the filter takes one benchmark that uses the heap. It
# leaves a run of the plain variant in `base`.
check_harness() {
    build plain
    bench series -n 5 -- "${SUITE[@]}"
    assert_repeats series
    bench base --profile lines -- "${SUITE[@]}"
    assert_equal "$(rows base)" "$(rows series/0001)"
    bench filtered -- "${SUITE[@]}" "${@:2}"
    assert_equal "$(rows filtered | wc -l)" 1
    assert_rows_kept base filtered 1
    build longer
    bench longer --profile lines -- "${SUITE[@]}"
    assert_growth base longer "$1"
    build crowded
    bench crowded -- "${SUITE[@]}"
    assert_equal "$(rows crowded | wc -l)" "$(($(rows base | wc -l) + 1))"
    assert_rows_kept base crowded "$(rows base | wc -l)"
}

# assert_withholding FILTER_WORD...: the filter takes the benchmark that wants SUITE_INPUT.
assert_withholding() {
    run -1 "$DETSHIM" bench -o withheld -- "${SUITE[@]}" "$@"
    assert_matches "$output" 'wants_variable (failed|reported)'
    assert_matches "$output" 'withheld: .*SUITE_INPUT.*--keep'
}

# check_google_benchmark: after check_harness.
check_google_benchmark() {
    assert_names base addresses{,/threads:2} heap growing copy/8 copy/512 steady steady/threads:3 steady/min_time:100.000 \
        steady/iterations:7 steady/repeats:{1,3} 'steady<a[1], (b|c)*>' paused batch lazy \
        elsewhere_{thread,child,pool} wants_variable
    assert_rows base '^(steady|paused|batch|lazy)' 10 2000 2020
    assert_rows base ^elsewhere 3 2000000 2020000
    assert_equal "$(rows base | grep -E '^(batch|copy|heap|paused|steady/[it])' | cut -f 1,3- | xargs)" \
        "batch 100 0 0 copy/512 10 10 5130 copy/8 10 0 0 heap 10 300 615000 paused 10 0 0 $(
        )steady/iterations:7 7 0 0 steady/threads:3 30 0 0"
}
