# Compares instructions:soft with single-stepping, for programs that use region.h and have a region
# named "empty". Symbols are bound at start-up, because a lazy look-up has the shim to search too.

less_empty() {
    awk '{ count[$1] += $2 } END { for (name in count) print name, count[name] - count["empty"] }' |
        LC_ALL=C sort
}

# step_through PROGRAM [ARGUMENT...]: runs it without the shim, into stepped.counts and stepped.out.
step_through() {
    require_translator
    require_ptrace
    LD_BIND_NOW=1 "$BUILD/tests/oracles/single-step_x86_64" stepped.raw "$@" >stepped.out
    less_empty <stepped.raw >stepped.counts
    [ "$(wc -l <stepped.counts)" -gt 1 ] || fail "no region was stepped through"
}

# assert_counts_as_stepped [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
assert_counts_as_stepped() {
    rm -rf translated
    record_soft translated LD_BIND_NOW=1 "$@" >translated.out
    diff stepped.out translated.out || fail "the output differs: $*"
    query report translated '.regions[] | "\(.name) \(.total)"' | less_empty |
        LC_ALL=C join -o 1.1,1.2 - stepped.counts >translated.counts
    diff stepped.counts translated.counts || fail "< single-stepped, > translated: $*"
    assert_query report translated '.exact and .complete'
}
