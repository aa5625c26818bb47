#!/usr/bin/env bats
# What DETSHIM_PROFILE records, as `dump` shows it, against single-stepping and against the totals.

load helpers
load ../oracles/stepping
load ../differential/random

VARIED=("$PROGRAMS/varied-code_x86_64" "$PROGRAMS/varied-code_x86_64.so")

# assert_profile_as_stepped lines|paths|instructions [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
# `instructions` records paths but compares only each instruction's count.
assert_profile_as_stepped() {
    local compared=()
    [ "$1" != paths ] || compared=(paths)
    rm -rf run
    record run DETSHIM_PROFILE="${1/instructions/paths}" LD_BIND_NOW=1 "${@:2}" | diff stepped.out -
    assert_adds_up run
    "$PYTHON" -B "$ROOT/tests/oracles/compare_profile.py" stepped.raw.steps dump.json "${compared[@]}"
}

# assert_adds_up RUN: the instructions come to the run's total, and so do the paths if there are any.
# It leaves the dump in dump.json.
assert_adds_up() {
    local total
    assert_query report "$1" '.exact and .complete'
    total=$(query report "$1" .total)
    "$DETSHIM" dump --json "$1" | grep -E '^."type":"(scope|instruction|path|pruned)"' >dump.json
    assert_equal "$(sum_of instruction count)" "$total"
    ! grep -q '"type":"path"' dump.json ||
        assert_equal "$(($(sum_of path self) + $(sum_of path pruned)))" "$total"
}

# sum_of TYPE FIELD: over the lines of dump.json.
sum_of() {
    awk -F "\"$2\":" -v type="\"type\":\"$1\"" 'index($0, type) { sum += $2 } END { printf "%.0f\n", sum }' dump.json
}

# paths_of RUN PROGRAM [DUMP OPTION...]: a line "CALLS a;b;c" for each path, with the program's symbols.
paths_of() {
    "$DETSHIM" dump --json "${@:3}" "$1" | jq -r --rawfile symbols <(nm "$2") -n '
        ([$symbols | split("\n")[] | split(" ") | select(length == 3)
          | {key: ("0x" + (.[0] | sub("^0+"; ""))), value: .[2]}] | from_entries) as $names
        | foreach (inputs | select(.type == "path")) as $row ({};
            .["\($row.id)"] = (if $row.parent == 0 then "" else .["\($row.parent)"] + ";" end)
                + ($row.module | if endswith($ARGS.positional[0]) then $names[$row.offset] // "stub"
                                 else sub(".*/"; "") | sub("[-.].*"; "") end);
            "\($row.calls) \(.["\($row.id)"])")' --args "${2##*/}"
}

# stacks_below FUNCTION: the folded stacks from that function on, summed. Others are kept whole.
stacks_below() {
    sed -E "s/(process|thread|region):[^;]*;//g; s/.*;$1([; ])/$1\\1/" | grep -v '^all_regions\|;all_regions' |
        awk '{ count = $NF; $NF = ""; sum[$0] += count } END { for (stack in sum) print stack sum[stack] }' | sort
}

@test "varied code has the counts, calls and inclusive counts of single-stepping, whatever is recorded" {
    step_through "${VARIED[@]}"
    assert_profile_as_stepped lines "${VARIED[@]}"
    for setting in DETSHIM_HOOKS=marker DETSHIM_CODE_CACHE=64K; do
        assert_profile_as_stepped paths "$setting" "${VARIED[@]}"
    done
}

@test "so have tail calls, cold parts, recursion, exceptions, longjmp, signals and coroutines" {
    step_through "$PROGRAMS/call-paths"
    assert_profile_as_stepped paths "$PROGRAMS/call-paths"
    SHIM=$LIBRARIES/tests/oracles/small-tree/libdetshim.so \
        assert_profile_as_stepped paths "$PROGRAMS/call-paths"
    grep -q '"type":"pruned"' dump.json

    # The same through `report`, by function and line. addr2line names the function that holds a line last.
    for region in cold recursion exceptions signals; do
        "$PYTHON" -B "$ROOT/tests/oracles/compare_profile.py" stepped.raw.steps --list "$region" "$PROGRAMS/call-paths" >counts
        cut -d ' ' -f 1 counts | addr2line -a -f -i -e "$PROGRAMS/call-paths" | awk '
            NR == FNR { count[NR] = $2; next }
            /^0x/ { if (name) print name, place, count[at]; at++; name = place = ""; next }
            /:/ { if (!place) place = $1; next }
            { name = $1 }
            END { print name, place, count[at] }' counts - | sed "s/^/stepped $region /"
        "$DETSHIM" report --json --region "$region" run |
            jq -r --arg region "$region" '.lines[] | "reported \($region) \(.function) \(.file):\(.line) \(.self)"'
    done | awk '$4 ~ /call-paths.cc:/ { sub(".*:", "", $4); sub("[.]cold$", "", $3); key = $2 " " $3 ":" $4
            keys[key]; sum[$1, key] += $5 }
        END { for (key in keys) print key, sum["stepped", key], sum["reported", key] }' >lines
    assert_equal "$(awk '$3 != $4' lines)" ""
    [ "$(wc -l <lines)" -gt 40 ]
}

@test "so have they in a library whose every call goes through a stub, whether that is skipped or not" {
    for binding in lazy now now,-z,ibtplt; do
        g++ -O2 -fno-ipa-icf -I"$ROOT" -shared -fPIC -Wl,-z,$binding "$ROOT/tests/programs/call-paths.cc" \
            -static-libstdc++ -static-libgcc -o libpaths.so
        objdump -d libpaths.so | grep -q 'call.*<even@plt>'
        gcc libpaths.so -Wl,-rpath,"$PWD" -o paths
        step_through ./paths
        assert_profile_as_stepped lines ./paths
        assert_profile_as_stepped paths ./paths
    done
}

@test "a skipped stub is not counted if the call to it faults" {
    step_through "$PROGRAMS/overflow-at-stub_x86_64"
    assert_profile_as_stepped lines "$PROGRAMS/overflow-at-stub_x86_64"
    assert_profile_as_stepped instructions "$PROGRAMS/overflow-at-stub_x86_64"
}

@test "random code has the counts of single-stepping, up to and after each fault" {
    for seed in ${SEEDS:-700}; do
        build_random "$seed"
        step_through ./random 1
        assert_profile_as_stepped lines ./random 1
        assert_profile_as_stepped instructions ./random 1
    done
}

@test "a storm of signals leaves the state as it is, and the profile adds up" {
    for seed in ${SEEDS:-710 711}; do
        build_random "$seed"
        rm -rf run
        record run DETSHIM_PROFILE=paths ./random 4 storm | cut -d ' ' -f 1,2 | diff <(./random 4) -
        assert_adds_up run
    done
}

@test "paths are the real ones, and leave out stubs and the lazy resolver" {
    require_translator
    record run DETSHIM_PROFILE=paths "$PROGRAMS/call-paths"
    for region in tail-calls cold recursion signals coroutines; do
        paths_of run "$PROGRAMS/call-paths" --region $region >paths
        sed 's/ .*measure[^;]*;/ /' paths >$region
    done
    grep -qx '1 tail_calls;indirect_tail_caller;tail_caller;tail_callee;leaf' tail-calls
    assert_equal "$(grep -E '^1 tail_calls;(stub|ld|libc)' tail-calls | grep -v ';ld;')" \
        $'1 tail_calls;stub\n1 tail_calls;ld\n1 tail_calls;libc'
    grep -qx '3 with_cold_part;with_cold_part.cold;rarely;leaf' cold
    grep -qx '3 with_cold_part;leaf' cold
    grep -q ' recursion;even;odd;even;leaf$' recursion
    assert_lacks "$(<recursion)" 'odd;even;odd'
    grep -qx '1 handler;tail_caller' signals
    grep -qx '2 second_coroutine;tail_caller' coroutines
}

# assemble_program: builds ./program from the functions on standard input, one to a line, each with an
# unwind entry and with nothing between them.
assemble_program() {
    awk -F ': ' '{ printf ".globl %s; .type %s, @function; %s: .cfi_startproc; ", $1, $1, $1
            printf "%s; .cfi_endproc; .size %s, . - %s\n", substr($0, length($1) + 3), $1, $1 }
        END { print ".section .note.GNU-stack, \"\", @progbits" }' | cc -x assembler -o program -
}

@test "a jump through a register leaves its function exactly at the function's ends" {
    require_translator
    assemble_program <<'END'
main: call again; call upwards; call downwards; xor %eax, %eax; ret
again: lea 1f(%rip), %rax; xchg %rax, %rdx; cmp %rax, %rdx; lea again(%rip), %rax; cmove %rdx, %rax; jmp *%rax; 1: ret
upwards: lea above(%rip), %r8; jmp *%r8
above: ret
below: nop; ret
downwards: lea downwards-1(%rip), %rax; jmp *%rax
END
    for library in "$LIBRARIES" "$LIBRARIES/tests/differential/other-vendor"; do
        rm -rf run
        SHIM=$library/libdetshim.so record run DETSHIM_PROFILE=paths ./program
        assert_adds_up run
        assert_equal "$(paths_of run ./program | sed -n 's/ .*;main;/ /p' | xargs)" \
            "1 again 1 upwards 1 upwards;above 1 downwards 0 downwards;below"
    done
}

@test "paths stay exact when billions of instructions run between two calls" {
    require_translator
    assemble_program <<'END'
main: call brief; call endless; call brief; xor %eax, %eax; ret
brief: ret
endless: mov $50000000, %ecx; 1: .rept 90; nop; .endr; dec %ecx; jnz 1b; ret
END
    record run DETSHIM_PROFILE=paths ./program
    assert_adds_up run
    assert_query report run '[.functions[] | select(.function | IN("endless", "brief")) | [.calls, .total]] ==
        [[1, 4600000002], [2, 2]]'
}

@test "a profile changes no total" {
    require_translator
    for profile in 'none ' lines paths; do
        record_soft "$profile" DETSHIM_PROFILE="$profile" "$PROGRAMS/each-hook"
        query report "$profile" .total
    done >totals
    assert_equal "$(uniq totals | wc -l)" 1
}

@test "marked functions and an allocator of the program's own are in the profile whole" {
    require_translator
    record marked DETSHIM_PROFILE=paths DETSHIM_MARKERS='leaf,odd,tail_*,thrower' "$PROGRAMS/call-paths"
    assert_adds_up marked
    for region in leaf odd tail_caller thrower recursion; do
        "$DETSHIM" dump --json --region $region marked >dump.json
        total=$(query report marked ".regions[] | select(.name == \"$region\").total")
        assert_equal "$region $(sum_of instruction count) $(sum_of path self)" "$region $total $total"
    done
    # A marked function returns through the shim, which leaves every path as it is.
    record plain DETSHIM_PROFILE=paths "$PROGRAMS/call-paths"
    diff <("$DETSHIM" export -f folded --region recursion plain | stacks_below recursion) \
        <("$DETSHIM" export -f folded --region recursion marked | stacks_below recursion)
    record own DETSHIM_PROFILE=paths "$HOSTS"/own-allocator{,.so}
    assert_adds_up own
}

@test "a forked child goes on along its parent's path, and has only its own counts" {
    require_translator
    record run DETSHIM_PROFILE=paths "${VARIED[@]}"
    assert_adds_up run
    assert_contains "$(paths_of run "${VARIED[0]}" --region fork)" "1 in_first_image;in_descendants;measure;formatting"
}

@test "plugins that are loaded at one address in turn keep their own counts and calls" {
    require_translator
    for plugin in first other; do
        cc -g -O1 -shared -fPIC -I "$ROOT" -DPLUGIN -DNAME="in_$plugin" -DSIZE=1 \
            "$ROOT/tests/programs/plugins-in-turn.c" -o "$plugin.so"
    done
    record run DETSHIM_PROFILE=paths "$PROGRAMS/plugins-in-turn" ./first.so ./other.so ./first.so >addresses
    assert_equal "$(sort -u addresses | wc -l)" 1
    assert_query report run 'INDEX(.functions[]; .function) |
        .in_first.calls == 2 and .in_other.calls == 1 and .in_first.self == 2 * .in_other.self and
        (.in_other.module | endswith("other.so")) and .in_other.total > .in_other.self'
}

@test "on gzip, every instruction that has no rep prefix counts as under Callgrind" {
    require_translator
    require_command valgrind
    gzip=$(realpath "$(command -v gzip)")
    head -c 40000 "$PYTHON" >input
    valgrind -q --tool=callgrind --dump-instr=yes --dump-line=no --skip-plt=no --compress-pos=no \
        --compress-strings=no --callgrind-out-file=callgrind.out "$gzip" -c input >expected.gz
    record run DETSHIM_PROFILE=lines "$gzip" -c input | cmp - expected.gz
    # Callgrind gives the stubs to no module, so only .text is compared.
    objdump -d -j .text --no-show-raw-insn "$gzip" |
        awk -F '[:\t ]+' '/^ +[0-9a-f]+:/ && $3 !~ /^rep/ { print "0x" $2 }' | sort >compared
    awk -v module="ob=$gzip" '/^ob=/ { wanted = $0 == module } /^calls=/ { getline; next }
        wanted && /^0x/ { count[$1] += $2 } END { for (at in count) print at, count[at] }' callgrind.out |
        sort | join - compared >theirs
    "$DETSHIM" dump --json run |
        jq -r --arg path "$gzip" 'select(.type == "instruction" and .module == $path) | "\(.offset) \(.count)"' |
        sort | join - compared | diff theirs -
    [ "$(wc -l <theirs)" -gt 2000 ]
}

@test "a kill loses nothing, and the trace does not grow with the length of the run" {
    require_translator
    for laps in 1000 1000000; do
        run -137 record "$laps" DETSHIM_PROFILE=paths DETSHIM_HOOKS=none \
            perl -e '$sum += $_ for 1 .. shift; kill 9, $$' "$laps"
        "$DETSHIM" dump --json "$laps" >dump.json 2>/dev/null
        total=$(query report "$laps" .total 2>/dev/null)
        assert_equal "$(sum_of instruction count)" "$total"
        # The path has yet to be charged with what ran after the last call.
        [ $((total - $(sum_of path self))) -lt 10 ]
    done
    [ "$(cat 1000000/*.trace | wc -c)" -le $(($(cat 1000/*.trace | wc -c) + 65536)) ]
}

@test "a pack has the same profile" {
    require_translator
    record run DETSHIM_PROFILE=paths "${VARIED[@]}"
    "$DETSHIM" pack -o run.pack run
    cmp <("$DETSHIM" dump run | grep -E '^ *(scope|instruction|path)' | tee rows) \
        <("$DETSHIM" dump run.pack | grep -E '^ *(scope|instruction|path)')
    [ "$(wc -l <rows)" -gt 10000 ]
}

@test "a damaged table is found, and the run is then incomplete" {
    require_translator
    record run DETSHIM_PROFILE=lines true
    at=$(LC_ALL=C grep -obUaP 'CHNK\xff\xff\xff\xff' run/*.trace | cut -d : -f 1 | head -n 1)
    printf '\177' | dd of="$(echo run/*.trace)" bs=1 seek=$((at + 100)) conv=notrunc status=none
    assert_query report run '.complete | not'
}

@test "a profile needs the translator" {
    run -125 --separate-stderr preloaded DETSHIM_PROFILE=lines DETSHIM_COUNTER=zero true
    assert_one_line "$stderr" "DETSHIM_PROFILE needs the counter instructions:soft"
    run -125 --separate-stderr preloaded DETSHIM_PROFILE=calls true
    assert_one_line "$stderr" "lines, paths or none"
}
