#!/usr/bin/env bats
# Stock rustc with proc macros repeats to the instruction.

load helpers

# prepare set|serde: sets `arguments` and `compiler`.
prepare() {
    require_translator
    run --separate-stderr "$WORKLOADS/proc-macro/prepare" "$1" "$BUILD/proc-macro/$1"
    [ "$status" -ne 77 ] || skip "$stderr"
    [ "$status" -eq 0 ]
    arguments=("${lines[@]}")
    compiler=$(rustc --print sysroot)/bin/rustc
}

use_rustup_proxy() {
    require_command rustup
    compiler=$(command -v rustc)
    [ "$compiler" -ef "$(command -v rustup)" ] || skip "rustc is not rustup's proxy here"
}

# check_crate TIMES [VARIABLE=VALUE...]: records into runs/N, and counts the distinct outputs.
check_crate() {
    mkdir crate
    for number in $(seq "$1"); do
        (cd crate && record_soft "../runs/$number" "${@:2}" "$compiler" "${arguments[@]}")
        cksum crate/*.rmeta >>checksums
        rm crate/*.rmeta
    done
    outputs=$(sort -u checksums | wc -l)
}

assert_repeats() {
    check_crate 10 DETSHIM_MARKERS='*::expand_crate,*passes::analysis'
    assert_equal "$outputs" 1
    assert_query aggregate runs '.exact and .complete and
        ([.regions[].name] | any(endswith("::expand_crate")) and any(endswith("passes::analysis")))'
    "$DETSHIM" aggregate runs --region '*' --require-exact
    [ "$(query report runs/1 'any(.threads[]; .name == "coordinator")')" = false ] ||
        skip "only the regions were compared: this rustc races with threads for code generation"
    query aggregate runs -e '.runs == 10 and (.threads | max_by(.intervals) |
        .aligned and .intervals > 30000 and .exact_intervals >= 0.9999 * .intervals)' ||
        fail "$("$DETSHIM" aggregate runs)"
}

@test "its profile repeats to the instruction, and gives what the proc macro costs" {
    prepare serde
    check_crate 2 DETSHIM_PROFILE=paths DETSHIM_HOOKS=marker DETSHIM_MARKERS='*::expand_crate,*passes::analysis'
    for number in 1 2; do
        "$DETSHIM" dump --region '*' "runs/$number" | grep -E '^ *(instruction|path|pruned) ' >"rows.$number"
    done
    cmp rows.1 rows.2
    [ "$(wc -l <rows.1)" -gt 100000 ]
    "$DETSHIM" report --json --module 'libserde_derive*' runs/1 |
        jq -e '.exact and .profile.pruned and .profile.total > (.modules[] | select(.module | contains("serde_derive")).self)'
    assert_matches "$("$DETSHIM" report --module 'libserde_derive*' runs/1)" 'Module +[0-9]'
}

@test "a proc macro that iterates a HashSet" {
    prepare set
    assert_repeats
}

@test "a proc macro that iterates a HashSet, through the rustup proxy" {
    prepare set
    use_rustup_proxy
    assert_repeats
}

@test "serde_derive" {
    prepare serde
    assert_repeats
}

@test "serde_derive, through the rustup proxy" {
    prepare serde
    use_rustup_proxy
    assert_repeats
}

@test "the HashSet's order reaches the output when randomness is not defused" {
    prepare set
    check_crate 3 DETSHIM_DEFUSE=-random
    assert_equal "$outputs" 3
}

@test "defusing only the proc macro makes the output repeat, and its allocations are seen" {
    prepare set
    check_crate 3 DETSHIM_RANDOM_FROM=plugins DETSHIM_STACK=1
    assert_equal "$outputs" 1
    assert_query report runs/1 'any(.random[]; .defused | not) and
        ([.random[] | select(.defused) | .module | sub(".*/"; "")] | unique == ["libsetmacro.so"])'
    assert_query report runs/1 'any(.sites[]; .stack[0].module // "" | endswith("libsetmacro.so"))'
}
