# Names for code that has no file once the run is over: deleted plugins, and generated code.

load helpers

# The innermost frame of each 4242-byte allocation.
SITES='[.sites[] | select(.bytes == 4242) | .stack[0] | "\(.function):\(.line)"] | sort | join(" ")'

# plugins [LINKER FLAG]: two that have the same code at the same offsets.
plugins() {
    local name
    for name in one two; do
        echo "#include <stdlib.h>
            void *volatile kept; void $name(void) { kept = malloc(4242); }" >$name.c
        gcc -O1 -g -shared -fPIC "$@" $name.c -o $name.so
    done
}

# assert_plugins_named HOW EXPECTED: with and without build ids, and in a pack.
assert_plugins_named() {
    local counter id
    for id in sha1 none; do
        plugins -Wl,--build-id=$id
        for counter in "${COUNTERS[@]}"; do
            record "run-$id-$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/vanishing-plugin" "$1" one.so one two.so two
            assert_matches "$(query report "run-$id-$counter" "$SITES")" "^$2$"
            "$DETSHIM" pack -o "$id-$counter.pack" "run-$id-$counter"
            rm -r "run-$id-$counter"
            assert_matches "$(query report "$id-$counter.pack" "$SITES")" "^$2$"
            assert_query report "$id-$counter.pack" '.warnings | all(contains("module+offset") | not)'
        done
    done
}

@test "plugins from a memfd keep their functions and lines" {
    assert_plugins_named memfd 'one:2 two:2'
}

@test "plugins that are deleted after use keep their functions and lines" {
    assert_plugins_named deleted-last 'one:2 two:2'
}

@test "plugins that are deleted before use keep the functions that they export" {
    assert_plugins_named deleted-first 'one:[02] two:[02]'
}

@test "a plugin that stays is not copied, and --overwrite removes the copies of others" {
    plugins
    "$DETSHIM" run -q --no-report -o run "$PROGRAMS/vanishing-plugin" memfd one.so one
    ls run/*.module
    "$DETSHIM" run -q --no-report --overwrite -o run "$PROGRAMS/vanishing-plugin" kept one.so one
    assert_equal "$(query report run "$SITES")" one:2
    assert_equal "$(find run -name '*.module')" ''
}

@test "a copy that would pass the limit on file size is left out, and the program runs on" {
    plugins
    truncate -s 900K one.so
    cp one.so plugin.so
    (ulimit -f 800 && record run "$PROGRAMS/vanishing-plugin" deleted-last two.so two)
    assert_equal "$(find run -name '*.module')" ''
    assert_query report run '.warnings | any(contains("plugin.so is gone"))'
}

@test "generated code is named from the perf map, which is saved with the run" {
    require_translator
    local counter
    for counter in "${COUNTERS[@]}"; do
        rm "$(record "$counter" DETSHIM_COUNTER="$counter" "$PROGRAMS/perf-map_x86_64")"
        assert_equal "$(query report "$counter" "$SITES")" 'made at run time:0'
    done
    rm "$(record defused DETSHIM_DEFUSE=+pid "$PROGRAMS/perf-map_x86_64")"
    "$DETSHIM" pack -o packed defused
    assert_equal "$(query report packed "$SITES")" 'made at run time:0'
}

@test "run saves the perf map of a killed process" {
    require_translator
    run -137 --separate-stderr "$DETSHIM" run -q --no-report -o run "$PROGRAMS/perf-map_x86_64" killed
    rm "$output"
    assert_equal "$(query report run "$SITES")" 'made at run time:0'
}

@test "a perf map from before the run is not used, and reused addresses name both functions" {
    require_translator
    rm "$(record stale "$PROGRAMS/perf-map_x86_64" stale)"
    assert_matches "$(query report stale "$SITES")" '^0x[0-9a-f]+:0$'
    rm "$(record reused "$PROGRAMS/perf-map_x86_64" reused)"
    assert_contains "$(COLUMNS=200 "$DETSHIM" report reused)" 'made at run time (shares code with earlier)'
}

@test "a profile names deleted plugins, each with its own line" {
    require_translator
    plugins
    record run DETSHIM_PROFILE=lines "$PROGRAMS/vanishing-plugin" deleted-first one.so one two.so two
    assert_equal "$(query report run '[.lines[] | select(.function == ("one", "two")) |
        "\(.function) \(.file | sub(".*/"; "")):\(.line)"] | sort | join(" ")')" 'one one.c:2 two two.c:2'
}

@test "a profile counts generated code under its name, and without a map as one function" {
    require_translator
    local self='.functions[] | select(.module == "(generated code)") | "\(.function) \(.self)"'
    rm "$("$DETSHIM" run -q --no-report --profile paths -o named "$PROGRAMS/perf-map_x86_64")"
    "$DETSHIM" pack -o packed named
    assert_equal "$(query report packed "$self")" 'made at run time 4'
    rm "$("$DETSHIM" run -q --no-report --profile paths -o stale "$PROGRAMS/perf-map_x86_64" stale)"
    assert_equal "$(query report stale "$self")" '(generated code) 4'
}

@test "a JavaScript function has one name and its file at every tier" {
    require_translator
    require_command node
    echo 'function mix(n) { return n * 31 % 1009 }
        let sum = 0; for (let i = 0; i < 200000; i++) sum += mix(i); console.log(process.pid)' >script.js
    "$DETSHIM" run -q --no-report --hooks none --profile lines -o run -- \
        node --perf-basic-prof --single-threaded --no-turbo-inlining script.js >pid
    [ "$(grep -c '[~^*]mix ' "/tmp/perf-$(cat pid).map")" -gt 1 ]
    rm "/tmp/perf-$(cat pid).map"
    assert_equal "$(query report run '.functions[] | select(.function | test("^(.*[~^*])?mix\\b")) | "\(.function) \(.file)"')" \
        "mix $PWD/script.js"
}
