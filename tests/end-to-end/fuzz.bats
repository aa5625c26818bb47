load helpers

@test "mutated traces, packs and symbol files trip no sanitizer" {
    compgen -G "$("${FUZZ_CC:-clang}" --print-runtime-dir)/libclang_rt.fuzzer[-.]*" >/dev/null ||
        skip "clang has no libFuzzer; it is in libclang-rt-dev"
    BUILD=$BUILD run -0 "$ROOT/tests/fuzz/run" corpus -seed=1 -runs=1500
    assert_contains "$output" 'Done 1500 runs'
    assert_query report corpus/profiled '.complete and .total == 12 and ([.functions[].self] | add) == 12'
}
