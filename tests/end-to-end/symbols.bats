# Names for call sites: where they come from, and when they must not be trusted.

load helpers
load written

setup_file() {
    local shift
    for shift in 0 2; do
        "${CXX:-g++}" -O2 -g -Wl,--build-id -I"$ROOT" -DSHIFT=$shift \
            "$ROOT/tests/programs/named-sites.cc" -o "$BATS_FILE_TMPDIR/build-$shift"
    done
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR/build-0" 'prögram 1'
}

# The functions and lines of the 1000-byte allocation.
SITE='[.sites[] | select(.bytes == 1000) | .stack[:2][] | "\(.function) \(.line)"]'
NAMED='["sample::inlined_helper() 100","sample::direct() 200"]'

@test "sites have demangled functions, lines and inlined frames, and the screen skips wrappers" {
    record run './prögram 1'
    assert_json report run "$SITE" "$NAMED"
    assert_json report run '.sites[] | select(.bytes == 1500) | .stack[0].function' 'operator new(unsigned long)'
    run -0 env COLUMNS=200 "$DETSHIM" report run
    assert_matches "$output" 'sample::through_container\(int\) +named-sites.cc:299 +std::vector.* 5 +1,500 '
    assert_matches "$output" 'sample::direct\(\) +named-sites.cc:201 +strdup +1 +20 '
    assert_contains "$("$DETSHIM" report run --stacks)" '    sample::direct()  named-sites.cc:200'
}

@test "a binary that has changed is never used for names" {
    record run './prögram 1'
    cp "$BATS_FILE_TMPDIR/build-2" 'prögram 1'
    assert_matches "$(query report run "${SITE}[0]")" '^prögram 1\+0x[0-9a-f]+ 0$'
    assert_warning run 'prögram 1 has changed since the run (its build id differs)'
}

@test "a binary with no build id is trusted only if it is older than the run" {
    objcopy --remove-section .note.gnu.build-id 'prögram 1'
    record run './prögram 1'
    assert_json report run "$SITE" "$NAMED"
    touch -d tomorrow 'prögram 1'
    assert_warning run 'has no build id and was modified'
}

@test "runs share a binary with no build id, unless it was replaced between them" {
    objcopy --remove-section .note.gnu.build-id 'prögram 1'
    "$DETSHIM" run -n 3 -o same --no-report -- './prögram 1'
    "$DETSHIM" run -n 2 -o replaced --no-report \
        --prepare 'sleep 0.02; cp "prögram 1" new && mv new "prögram 1"' -- './prögram 1'
    rm 'prögram 1'
    local folder
    for folder in same/000{1,2,3} replaced/0002; do
        assert_json report "$folder" "$SITE" "$NAMED"
    done
    assert_warning replaced/0001 'is gone'
}

@test "a separate debug file is used" {
    objcopy --only-keep-debug 'prögram 1' program.debug
    objcopy --strip-all --add-gnu-debuglink=program.debug 'prögram 1'
    record run './prögram 1'
    assert_json report run "$SITE" "$NAMED"
}

@test "run and pack keep names after the binary is gone" {
    "$DETSHIM" run -q --no-report -o kept './prögram 1'
    record plain './prögram 1'
    "$DETSHIM" pack -o packed plain
    local before
    before=$(query report plain .)
    rm -r 'prögram 1' plain
    assert_json report kept "[$SITE, .warnings]" "[$NAMED,[]]"
    assert_json report packed . "$before"
    overwrite kept/*.symbols 40 XXXX
    assert_warning kept '.symbols is damaged'
}

@test "diff matches sites by name across a rebuild in place" {
    require_translator
    "$DETSHIM" run -q --no-report --counter instructions:soft -o base './prögram 1'
    cp "$BATS_FILE_TMPDIR/build-2" 'prögram 1'
    "$DETSHIM" run -q --no-report --counter instructions:soft -o new './prögram 1'
    run -3 --separate-stderr "$DETSHIM" diff base new --json --fail-above work=1%
    assert_equal "$(jq -c '[.warnings, (.sites[] | select(.status != "same") | [.function, .calls])]' <<<"$output")" \
        '[[],["sample::through_container(int)",{"base":5,"new":7}]]'
}

@test "runs in format version 1 stay readable" {
    local run
    for run in "$ROOT"/tests/fixtures/version-1{,.pack}; do
        assert_json report "$run" \
            '[.complete, .total, .regions[0].name, .regions[0].total, [.threads[].id], .heap.unfreed_bytes, .sites[0].stack[0].line]' \
            '[true,15711,"work",3623,["main","t1","p2"],928,11]'
    done
}

@test "a profile keeps every function and line after the binary is rebuilt, in its folder and in a pack" {
    require_translator
    local names='[.functions, .lines, .modules, .warnings]' before
    "$DETSHIM" run -q --no-report --profile paths -o kept './prögram 1'
    cp -r kept plain
    rm plain/*.symbols
    before=$(query report plain "$names")
    assert_contains "$before" '"sample::direct()"'
    cp "$BATS_FILE_TMPDIR/build-2" 'prögram 1'
    "$DETSHIM" pack -o packed kept
    assert_equal "$(query report kept "$names")" "$before"
    assert_equal "$(query report packed "$names")" "$before"
    assert_query report plain '.functions | any(.function == "(unknown code in prögram 1)")'
    assert_warning plain 'prögram 1 has changed since the run'
}
