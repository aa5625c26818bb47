#!/usr/bin/env bats
# The quick checks of the manual. `make test-manual` follows all its pages.

load helpers

@test "the README's story, which is also the demo" {
    require_translator
    "$ROOT/tests/manual/follow.py" "$ROOT/README.md"
}

@test "every link leads to a file and a heading, and the README leads to every page" {
    "$ROOT/tests/manual/links.py" "$ROOT"
}

@test "every setting and every command has its row in the reference" {
    names=$(grep -o '{"DETSHIM_[A-Z_]*' "$ROOT/shim/common/settings.c" | cut -c 3-)
    assert_contains "$names" DETSHIM_DIR
    for name in $names; do
        assert_equal "$name $(grep -c "^| \`$name\` | .* | " "$ROOT/docs/settings.md")" "$name 1"
    done
    for name in $("$DETSHIM" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
        assert_equal "$name $(grep -c "^| \[\`$name\`\]" "$ROOT/docs/commands.md")" "$name 1"
    done
    assert_equal "$name" doctor
}

@test "every command that the manual shows is in a page that make test-manual follows" {
    pages=$(cd "$ROOT/docs" && grep -l '^```console' -- *.md)
    for page in $pages; do
        assert_contains "$(cat "$ROOT/tests/manual/pages.bats")" "follow $page"
    done
}

@test "a page whose output or status has gone stale is noticed" {
    mkdir examples
    check() {
        printf '%s\n' '```console' "${@:2}" '```' >page.md
        run "-$1" "$ROOT/tests/manual/follow.py" page.md
    }
    check 0 '$ echo total 1,234, or 5 ±0; echo more' 'total 99, or 1.5 ±0' ...
    check 1 '$ echo total 1,234 ±5' 'total 1,234 ±0'
    check 1 '$ echo total; echo more' total
    check 1 '$ echo at words.c:44' 'at words.c:43'
    check 1 '$ false'
    check 1 '$ false' '$ echo $?' 3
}
