#!/usr/bin/env bats

load ../end-to-end/helpers

@test "every host passes when it takes turns" {
    local failures=''
    require_translator
    for source in "$ROOT"/tests/hosts/*.{c,cc}; do
        name=$(basename "${source%.*}")
        run env DETSHIM_DEFUSE=+schedule "$ROOT/tests/hosts/run" "$HOSTS/$name" instructions:soft
        [ "$status" -eq 0 ] || [ "$status" -eq 77 ] || failures+=$output$'\n'
    done
    assert_equal "$failures" ''
}
