#!/usr/bin/env bats
# Settings, the choice of counter, the re-exec, and what the library shows of itself.

load helpers

# rejects VARIABLE=VALUE PART: the program does not start, and one line mentions PART.
rejects() {
    run --separate-stderr preloaded "$1" /bin/echo started
    assert_equal "$1: $status $output" "$1: 125 "
    assert_one_line "$stderr" "$2"
    [ ! -e detshim.out ]
}

# starts_alike COMMAND...: the identity program sees the same with and without the shim.
starts_alike() {
    local counter
    env "$@" >expected
    for counter in "${COUNTERS[@]}"; do
        rm -rf run
        record run DETSHIM_COUNTER="$counter" "$@" >actual
        diff expected actual
        assert_query report run .complete
    done
}

require_aslr_control() {
    setarch -R true 2>/dev/null || skip "switching ASLR off is forbidden here"
}

@test "each invalid setting gives one line and status 125, before the program starts" {
    rejects DETSHIM_COUNTER=instructoins instructoins
    rejects DETSHIM_HOOKS=alloc,sideways sideways
    rejects DETSHIM_DEFUSE=+weather weather
    for value in -1 many 3x 99999999999999999999; do
        rejects DETSHIM_STACK=$value DETSHIM_STACK
        rejects DETSHIM_SEED=$value DETSHIM_SEED
    done
    rejects DETSHIM_STACK=100000 DETSHIM_STACK
    rejects DETSHIM_CODE_CACHE=roomy DETSHIM_CODE_CACHE
    rejects DETSHIM_HOOKS=$'two\nlines' DETSHIM_HOOKS
}

@test "an unknown variable gets a warning, once, and the program runs" {
    run -0 --separate-stderr record run DETSHIM_STAKC=3 sh -c '/bin/true; /bin/echo started'
    assert_equal "$output" started
    assert_one_line "$stderr" DETSHIM_STAKC
}

@test "a missing or foreign file gives one line and status 1, and a wrong flag status 2" {
    echo "no trace" >foreign.trace
    for command in report dump aggregate; do
        for file in missing foreign.trace; do
            run -1 --separate-stderr "$DETSHIM" "$command" "$file"
            assert_one_line "$stderr" "$file"
        done
        run -2 --separate-stderr "$DETSHIM" "$command" --sideways
        assert_one_line "$stderr" --sideways
    done
}

@test "the first process alone prints one line: counter, folder and that randomness is predictable" {
    run -7 --separate-stderr preloaded DETSHIM_COUNTER=wall-time /bin/sh -c '/bin/true; exit 7'
    for part in wall-time detshim.out/sh.0001 predictable; do
        assert_one_line "$stderr" "$part"
    done
    run -0 --separate-stderr preloaded DETSHIM_COUNTER=zero DETSHIM_DEFUSE=-random /bin/sh -c :
    assert_one_line "$stderr" detshim.out/sh.0002
    assert_lacks "$stderr" predictable
    assert_equal "$(record new/deep/folder DETSHIM_COUNTER=zero /bin/true 2>&1)" ""
    assert_equal "$(stat -c %a new/deep/folder/*)" 600
}

@test "zero counts nothing, cpu-time leaves out a sleep and wall-time does not" {
    for counter in zero cpu-time wall-time; do
        record $counter DETSHIM_COUNTER=$counter sleep 0.5
        assert_query report $counter --arg name $counter '.counter == $name and (.exact | not)'
    done
    assert_query report zero '.total == 0'
    assert_query report cpu-time '.total > 0 and .total < 5e8'
    assert_query report wall-time '.total >= 5e8'
}

@test "auto is the first counter that works, and a named one that does not is an error" {
    expected=cpu-time
    for counter in instructions:u instructions:soft instructions-minus-irqs:u; do
        run --separate-stderr record "$counter" DETSHIM_COUNTER="$counter" /bin/true
        if [ "$status" -eq 0 ]; then
            expected=$counter
        else
            rejects DETSHIM_COUNTER="$counter" "$counter"
        fi
    done
    record default /bin/true
    record auto DETSHIM_COUNTER=auto /bin/true
    assert_equal "$(query report default .counter) $(query report auto .counter)" "$expected $expected"
}

@test "addresses repeat, unless aslr is left out" {
    require_aslr_control
    addresses=("$PROGRAMS/identity" addresses)
    assert_equal "$(record a "${addresses[@]}")" "$(record a-longer-name "${addresses[@]}")"
    assert_equal "$(record b DETSHIM_STACK=0 "${addresses[@]}")" \
        "$(record c DETSHIM_STACK=9 "${addresses[@]}")"
    assert_different "$(record d DETSHIM_DEFUSE=-aslr "${addresses[@]}")" \
        "$(record e DETSHIM_DEFUSE=-aslr "${addresses[@]}")"
}

@test "the re-exec happens once, before any other constructor" {
    require_aslr_control
    for libraries in "$SHIM $PROGRAMS/identity.so" "$PROGRAMS/identity.so $SHIM"; do
        assert_equal "$(record run LD_PRELOAD="$libraries" /bin/true)" constructor
        assert_equal "$(find run -type f | wc -l)" 1
        rm -r run
    done
    require_command strace
    strace -f -e trace=execve -o calls -E LD_PRELOAD="$SHIM" /bin/sh -c '/bin/true; :'
    assert_equal "$(grep -c 'execve("/bin/sh"' calls) $(grep -c 'execve("/bin/true"' calls)" "2 1"
}

@test "a program keeps its arguments, name and path" {
    starts_alike "$PROGRAMS/identity" '' 'two words' -x
    ln -s "$PROGRAMS/identity" other-name
    starts_alike ./other-name
    starts_alike PATH="$PROGRAMS" identity
    bash -c 'exec -a -custom "$0"' "$PROGRAMS/identity" >expected
    bash -c 'LD_PRELOAD=$1 exec -a -custom "$0"' "$PROGRAMS/identity" "$SHIM" >actual
    diff expected actual
}

@test "a script keeps its arguments and name" {
    echo "#!$PROGRAMS/identity" >plain-script
    echo "#!$PROGRAMS/identity one option" >with-option
    echo "#!./with-option" >nested
    chmod +x plain-script with-option nested
    for script in plain-script with-option nested; do
        starts_alike ./$script argument
    done
}

@test "a program that is started through the loader keeps its arguments" {
    loader=$(readelf -l "$PROGRAMS/identity" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
    starts_alike "$loader" "$PROGRAMS/identity" argument
    starts_alike "$loader" --library-path /nowhere "$PROGRAMS/identity" argument
}

@test "what the shim adds to the environment has the same length in every run" {
    record a env >first
    record a-much-longer/folder DETSHIM_SEED=123456 env | grep -v ^DETSHIM_SEED= >second
    assert_equal "$(wc -c <first)" "$(wc -c <second)"
}

@test "settings follow an exec that keeps only LD_PRELOAD, and one that drops it is reported" {
    record kept DETSHIM_COUNTER=zero env -i LD_PRELOAD="$SHIM" "$PROGRAMS/many-records" 5
    assert_query report kept '.counter == "zero" and any(.sites[]; .bytes == 5 * 4321)'
    record dropped env -u LD_PRELOAD "$PROGRAMS/many-records" 5
    assert_query report dropped 'all(.sites[]; .bytes != 5 * 4321) and any(.warnings[]; contains("LD_PRELOAD"))'
}

@test "only the hooks and the markers are exported" {
    diff <(grep -v '^#' "$BATS_TEST_DIRNAME/exports.txt" | xargs -n 1 | sort) \
        <(nm -D --defined-only "$SHIM" | awk '{ print $NF }' | sort)
}
