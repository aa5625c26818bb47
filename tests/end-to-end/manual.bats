#!/usr/bin/env bats
# The quick checks of the manual. `make test-manual` follows all its pages.

load helpers

@test "the README's story, which is also the demo" {
    require_translator
    "$ROOT/tests/manual/follow.py" "$ROOT/README.md"
}
