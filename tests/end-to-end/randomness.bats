#!/usr/bin/env bats
# Every route to randomness is answered from the seed, for whom it was asked.

load helpers

RANDOMNESS=$PROGRAMS/randomness

# draw NAME [VARIABLE=VALUE...] PROGRAM...: a run named NAME, and its sorted lines in NAME.out.
draw() {
    rm -rf "$1"
    record "$@" >"$1.out"
    sort -o "$1.out" "$1.out"
    assert_equal "repeated: $(cut -d ' ' -f 2 "$1.out" | sort | uniq -d)" "repeated: "
}

# follows_seed [VARIABLE=VALUE...] PROGRAM...: every line depends on the seed, and on that alone.
follows_seed() {
    draw first "$@"
    draw again "$@"
    draw seeded DETSHIM_SEED=1 "$@"
    [ -s first.out ]
    diff first.out again.out
    assert_equal "$(comm -12 first.out seeded.out)" ""
}

# defuses_only PREFIX [VARIABLE=VALUE...] PROGRAM...: just the lines that match repeat.
defuses_only() {
    draw first "${@:2}"
    draw again "${@:2}"
    [ -s first.out ]
    diff <(grep -P "$1" first.out) <(comm -12 first.out again.out)
}

@test "every route through libc follows the seed" {
    for counter in "${COUNTERS[@]}"; do
        follows_seed DETSHIM_COUNTER="$counter" "$RANDOMNESS" library
    done
}

@test "raw system calls, rdrand and rdseed follow the seed under the translator" {
    require_translator
    follows_seed DETSHIM_COUNTER=instructions:soft "$RANDOMNESS" instructions
    assert_query report first '.exact and all(.random[]; .defused)'
}

@test "randomness is defused even when its calls are not recorded" {
    follows_seed DETSHIM_HOOKS=none "$RANDOMNESS" library
}

@test "no route repeats when randomness is not defused, and the report says so" {
    defuses_only '^nothing' DETSHIM_DEFUSE=-random "$RANDOMNESS" library
    assert_query report first '.random != [] and all(.random[]; .defused | not)'
}

@test "threads, children and images never share bytes, and each gets the same in every run" {
    for counter in "${COUNTERS[@]}"; do
        follows_seed DETSHIM_COUNTER="$counter" DETSHIM_DEFUSE=-thread-start "$PROGRAMS/random-streams"
        assert_equal "$(wc -l <first.out)" 36
    done
}

@test "plugins defuses what a plugin draws, directly or through libc and libstdc++, and no more" {
    for counter in "${COUNTERS[@]}"; do
        defuses_only ^plugin- DETSHIM_COUNTER="$counter" DETSHIM_RANDOM_FROM=plugins \
            "$RANDOMNESS" library "$RANDOMNESS.so"
        assert_equal "$(query report first '[.random[] | select(.source == "getentropy") |
            [(.module | sub(".*/"; "")), .calls, .bytes, .defused]] | sort')" \
            '[["randomness",1,16,false],["randomness.so",1,16,true]]'
    done
    require_translator
    defuses_only ^plugin- DETSHIM_COUNTER=instructions:soft DETSHIM_RANDOM_FROM=plugins \
        "$RANDOMNESS" instructions "$RANDOMNESS.so"
}

@test "a glob chooses modules by name, with stacks off too" {
    both=("$RANDOMNESS" library "$RANDOMNESS.so")
    defuses_only ^plugin- DETSHIM_RANDOM_FROM='other,random*.so' DETSHIM_STACK=0 "${both[@]}"
    defuses_only '^(?!plugin-)' DETSHIM_RANDOM_FROM=randomness "${both[@]}"
}

@test "the random devices are still devices, and serve large reads and redirections" {
    script='stat -L -c %F - </dev/urandom; echo >/dev/urandom; head -c 3000000 /dev/urandom | cksum
        head -c 16 </dev/urandom | cksum'
    first=$(record first bash -ec "$script")
    assert_matches "$first" '^character special file.[0-9]+ 3000000.[0-9]+ 16$'
    assert_equal "$(record again bash -ec "$script")" "$first"
}

@test "nothing but ASLR outlives an exec that drops the shim" {
    show=(env -u LD_PRELOAD sh -c 'grep -E "^(Seccomp|NoNewPrivs|Sig(Blk|Ign))" /proc/self/status')
    assert_equal "$(record first "${show[@]}")" "$(timeout 100 "${show[@]}")"
    unshimmed=(env -u LD_PRELOAD "$RANDOMNESS" library)
    assert_equal "$(comm -12 <(record a "${unshimmed[@]}" | sort) <(record b "${unshimmed[@]}" | sort))" ""
}
