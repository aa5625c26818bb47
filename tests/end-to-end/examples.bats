#!/usr/bin/env bats
# The programs in docs/examples/, and the scope guard of detshim.h.

load helpers

EXAMPLES=$ROOT/docs/examples
STRICT=(-O2 -Wall -Wextra -Wshadow -pedantic -Werror -I "$ROOT/include")

# example_works PROGRAM [ARGUMENT...]: they all do the same.
example_works() {
    assert_equal "$("$@")" 999
    assert_equal "$(record run "$@")" 999
    assert_query report run '(.marks | map([.name, .calls])) == [["filled", 3]] and
        (INDEX(.regions[]; .name) | .work.calls == 1 and .sort.calls == 3 and .sort.total > 0 and
        .work.total == .work.self + .sort.total and all(.[]; .left_open | IN(0, false)))'
}

@test "the C example, also with a marked function" {
    cc "${STRICT[@]}" "$EXAMPLES/markers.c" -o markers
    example_works ./markers
    record marked DETSHIM_MARKERS=qsort ./markers
    assert_query report marked 'INDEX(.regions[]; .name).qsort.calls == 3'
}

@test "the C++ example" {
    c++ "${STRICT[@]}" "$EXAMPLES/markers.cc" -o markers
    example_works ./markers
}

@test "the Rust example" {
    require_command rustc
    rustc -D warnings "$EXAMPLES/markers.rs"
    example_works ./markers
}

@test "the Python example" {
    example_works "$PYTHON" "$EXAMPLES/markers.py"
}

@test "an exception ends the scopes that it leaves, innermost first" {
    c++ "${STRICT[@]}" -std=c++98 -x c++ - -o program <<'END'
#include <detshim.h>
int main()
{
    try {
        DETSHIM_SCOPE("outer"); DETSHIM_SCOPE("inner");
        throw 1;
    } catch (int) {
        detshim_mark("caught");
    }
}
END
    ./program
    record run DETSHIM_HOOKS=marker ./program
    assert_equal "$("$DETSHIM" dump --json run |
        jq -r 'select(.type | IN("begin", "end", "mark")) | .type, .name' | xargs)" \
        "begin outer begin inner end inner end outer mark caught"
}
