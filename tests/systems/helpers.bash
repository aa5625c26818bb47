# For tests of the libraries that the shim loads by itself, after end-to-end/helpers.bash.
# shellcheck disable=SC2034,SC2154 # the variables are for other files; `run` sets $stderr

UNWIND=libunwind-$(uname -m).so.8

# record_with_local_libraries FOLDER ...: as `record`, with the libraries in this folder first.
record_with_local_libraries() {
    SHIM=$BUILD/tests/systems/libdetshim.so record "$@"
}

# sites RUN: each allocating stack's functions, and its count.
sites() {
    query report "$1" '[.sites[] | [.calls, .count, (.stack | map(.function))]] | sort'
}

# With the libraries in this folder, stacks and counts are those with the system's.
assert_libraries_work() {
    record usual "$PROGRAMS/known-allocations"
    run --separate-stderr -0 record_with_local_libraries other "$PROGRAMS/known-allocations"
    assert_equal "$stderr" ""
    assert_query report other '.exact and any(.sites[]; .stack | length > 2)'
    assert_equal "$(sites other)" "$(sites usual)"
}

# make_false_libunwind CODE [COMPILER OPTION...]: one that runs CODE and finds no frame.
make_false_libunwind() {
    local name prefix
    prefix=_U$(uname -m)_
    {
        echo "#include <string.h>"
        echo "$1"
        echo "void *${prefix}create_addr_space(char *accessors) { return accessors + work(accessors); }"
        for name in init_remote step get_reg dwarf_search_unwind_table; do
            echo "int $prefix$name(void) { return -1; }"
        done
    } | cc -shared -fPIC -x c - "${@:2}" -o "$UNWIND"
}

# assert_libunwind_is_refused PART: the program runs, with one warning and stacks of one frame.
assert_libunwind_is_refused() {
    rm -rf run
    run --separate-stderr -0 record_with_local_libraries run "$PROGRAMS/known-allocations"
    assert_one_line "$stderr" "stacks have only one frame: $UNWIND $1"
    assert_query report run '(.sites | length > 0) and all(.sites[]; .stack | length <= 2)'
}
