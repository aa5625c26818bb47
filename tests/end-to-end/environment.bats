# DETSHIM_DEFUSE=+environment, and `all`.
load helpers

# fixed COUNTER [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
fixed() {
    record "runs/$((++run_number))" DETSHIM_COUNTER="$1" DETSHIM_DEFUSE=+environment "${@:2}"
}

@test "only the chosen variables get through, sorted, and none of the shim's" {
    for counter in "${COUNTERS[@]}"; do
        env -i ZED=1 APP_B=2 OTHER=3 APP_A=4 TMPDIR=/tmp PATH=/bin LD_BIND_NOW=1 HOME=/h LANG=de_DE \
            LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 DETSHIM_COUNTER="$counter" DETSHIM_KEEP='ZED,APP_*' \
            DETSHIM_DEFUSE=+environment,-purge /usr/bin/env >seen
        assert_equal "$(xargs <seen)" "APP_A=4 APP_B=2 HOME=/h LD_BIND_NOW=1 PATH=/bin TMPDIR=/tmp ZED=1"
    done
}

@test "children get what their parent gives them, and are followed even through env -i" {
    for counter in "${COUNTERS[@]}"; do
        run -0 record "$counter" DETSHIM_COUNTER="$counter" DETSHIM_DEFUSE=+environment,-purge \
            sh -c 'env -i OWN=1 /usr/bin/env; true'
        assert_equal "$output" OWN=1
        assert_query report "$counter" '.complete and (.processes | length) == 3'
    done
}

@test "other preloaded libraries stay" {
    jemalloc=$(library_path libjemalloc.so)
    for counter in "${COUNTERS[@]}"; do
        run -0 fixed "$counter" LD_PRELOAD="$SHIM:$jemalloc" MALLOC_CONF=stats_print:true \
            DETSHIM_KEEP=MALLOC_CONF sh -c 'echo "$LD_PRELOAD"; perl -e 1'
        assert_equal "${lines[0]}" "$jemalloc"
        assert_contains "$output" "Begin jemalloc statistics"
    done
}

@test "addresses do not depend on the size of the environment, the arguments or detshim's path" {
    long=$(printf '%070000d' 0)
    elsewhere="$PWD/${long:0:250}/${long:0:250}/with space"
    mkdir -p "$elsewhere"
    cp "$SHIM" "$elsewhere"
    for counter in "${COUNTERS[@]}"; do
        fixed "$counter" "$PROGRAMS/surroundings" addresses >plain
        fixed "$counter" DETSHIM_KEEP=BIG BIG="$long" "$PROGRAMS/surroundings" addresses | diff plain -
        fixed "$counter" "$PROGRAMS/surroundings" addresses "$long" {1..2000} | diff plain -
        fixed "$counter" LD_PRELOAD=libdetshim.so LD_LIBRARY_PATH="$elsewhere" \
            "$PROGRAMS/surroundings" addresses | diff plain -
        fixed "$counter" sh -c '"$0" addresses; true' "$PROGRAMS/surroundings" | diff plain -
    done
    record usual BIG="$long" "$PROGRAMS/surroundings" addresses >usual.out
    run ! cmp plain usual.out
}

@test "under the translator addresses are fixed even with ASLR on" {
    require_translator
    fixed instructions:soft "$PROGRAMS/surroundings" addresses >off
    record on DETSHIM_COUNTER=instructions:soft DETSHIM_DEFUSE=environment \
        "$PROGRAMS/surroundings" addresses | diff off -
}

@test "the process is otherwise as without the shim, for a script and under ld.so too" {
    printf '#!%s process\n' "$PROGRAMS/surroundings" >script
    chmod +x script
    loader=$(ldd "$PROGRAMS/surroundings" | awk '/ld-linux/ { print $1 }')
    for counter in "${COUNTERS[@]}"; do
        diff <("$PROGRAMS/surroundings" process '' 'a b') \
            <(fixed "$counter" "$PROGRAMS/surroundings" process '' 'a b')
        diff <(./script one) <(fixed "$counter" ./script one)
        assert_equal "$(fixed "$counter" "$loader" --argv0 name /bin/sh -c 'echo $0')" name
        run -42 fixed "$counter" "$PROGRAMS/surroundings" fail
    done
}

@test "all lists what the counter does not allow, and a defusal that is named is refused" {
    run -0 --separate-stderr record run DETSHIM_COUNTER=zero DETSHIM_DEFUSE=all true
    assert_one_line "$stderr" "DETSHIM_DEFUSE=all leaves out cpu"
    assert_query report run 'any(.warnings[]; contains("all leaves out cpu"))'
    run -0 "$DETSHIM" dump run
    assert_matches "$output" "defuse.*clock,pid,environment"$'"?\n'
    run -125 record refused DETSHIM_COUNTER=zero DETSHIM_DEFUSE=+cpu true
    assert_one_line "$output" "cannot defuse cpu"
}

@test "a file system without a device looks like a disk, by stat and statx alike" {
    require_translator
    assert_equal "$(stat -c %Hd /proc/self)" 0
    run -0 fixed instructions:soft sh -c 'stat -c "%Hd %s" /proc/sys; "$0" -c "import os
print(os.major(os.stat(\"/proc/sys\").st_dev), all(e.inode() == e.stat(follow_symlinks=False).st_ino
    for e in os.scandir(\"/sys/class\")))"' "$PYTHON"
    assert_equal "$output" $'60 4096\n60 True'
}

@test "stale words on the stack and in registers are the same in every run, under any settings" {
    require_translator
    record usual DETSHIM_DEFUSE=all "$PROGRAMS/leftovers_x86_64" >usual.out
    assert_contains "$(<usual.out)" thread
    for setting in HOOKS=none STACK=0 PROFILE=paths MARKERS=allocate CODE_CACHE=64K \
        TRANSLATIONS={none,"$PWD/kept","$PWD/kept"}; do
        record "$(mktemp -d -p .)" DETSHIM_DEFUSE=all "DETSHIM_$setting" \
            "$PROGRAMS/leftovers_x86_64" >other.out
        diff usual.out other.out || fail "with $setting"
    done
}

@test "diff names what still differs, and not what is defused" {
    require_translator
    mkdir here there
    (cd here && record ../base DETSHIM_DEFUSE=all HOME=/a sort /dev/null)
    (cd here && record ../same DETSHIM_DEFUSE=all HOME=/a ADDED=1 sort /dev/null)
    (cd there && record ../moved DETSHIM_DEFUSE=all HOME=/b sort /dev/null)
    assert_equal "$("$DETSHIM" diff --json base same | jq -c .warnings)" '[]'
    run -0 "$DETSHIM" diff base moved
    assert_contains "$output" "working directory"
    assert_contains "$output" HOME
}
