#!/usr/bin/env bats
# The two promises: what was written against commit 44c9fdb keeps working, and its traces, symbol
# files and packs open whole. tests/promises/record made the fixtures with that commit.
# shellcheck disable=SC2016 # single quotes are for jq

load helpers
load ../promises/answers

PROMISES=$ROOT/tests/promises
RELEASED=$ROOT/tests/fixtures/44c9fdb

setup() {
    common_setup
    tar -x --no-same-owner -f "$RELEASED/runs.tar.xz"
    xz -dc "$RELEASED/answers.json.xz" >released.json
}

# broken_promises FILE: where the answers in FILE fall short of the released ones.
broken_promises() {
    jq -n -r --slurpfile old released.json --slurpfile new "$1" -f "$PROMISES/compare.jq"
}

@test "released traces, symbol files and packs give every status and JSON field that they gave" {
    answers <"$PROMISES/questions.txt" >now.json
    assert_equal "$(broken_promises now.json)" "$(grep -v '^#' "$PROMISES/corrections.txt")"
}

@test "the comparison allows a new field and new wording, and nothing else" {
    local change
    jq '.output[0]? |= if . then .new = 1 | .warnings[]? = "reworded" else empty end' \
        released.json >changed.json
    assert_equal "$(broken_promises changed.json)" ""
    for change in '.status = 1' '.output[0].total += 1' 'del(.output[0].sites[0].stack[0].line)' \
        '.output[0].threads += [{}]' '.output[0].heap = null' 'del(.output[0].warnings)'; do
        jq "if .question == \"report family\" then $change else . end" released.json >changed.json
        assert_contains "$(broken_promises changed.json)" "report family: "
    done
}

@test "output that depends on the machine keeps every field" {
    require_translator
    live_shapes >shapes.txt
    assert_equal "$(grep -v -x -F -f shapes.txt "$RELEASED/shapes.txt")" ""
}

@test "every released command and flag is taken, with the same exit status" {
    local expected words command
    while read -r expected words; do
        status=0
        # shellcheck disable=SC2086 # a line is split into words
        "$DETSHIM" $words </dev/null >stdout 2>stderr || status=$?
        assert_equal "$status $words" "$expected $words" || fail "$(<stderr)"
    done <"$PROMISES/commands.txt"
    # Whether a scan succeeds depends on the machine; 2 would mean that its flags were refused.
    run "$DETSHIM" events --batch 2 --reference page-faults:u --scan 0x06-0x07 -- true
    assert_different "$status" 2
    for command in run report diff aggregate export dump pack stat events doctor; do
        assert_contains "$("$DETSHIM" "$command" -h)" "Usage: detshim $command"
    done
}

@test "every released variable is taken under a bare LD_PRELOAD" {
    local setting fact
    while read -r setting fact; do
        rm -rf run
        run -0 record run DETSHIM_COUNTER=zero "DETSHIM_$setting" "$PROGRAMS/promised" 10 alone
        assert_equal "$setting $output" "$setting "
        assert_query report run "$fact"
    done <<'END'
QUIET=yes .facts | [.hooks, .stack, .seed, .defuse, .random_from] == ["alloc,random,marker", "32", "0", "random,aslr,purge,thread-start", "all"]
COUNTER=cpu-time .counter == "cpu-time"
HOOKS=none .in_allocator.calls == 0 and .regions == []
HOOKS=-marker .in_allocator.calls > 0 and .regions == []
HOOKS=Marker,random .in_allocator.calls == 0 and (.regions | length) == 2
STACK=1 [.sites[].stack | map(select(.inlined | not)) | length] | max == 1
MARKERS=chur*,work [.regions[].name] | sort == ["churn", "inner", "outer", "work"]
SEED=0x10 .facts.seed == "16"
DEFUSE=none .facts.defuse == "none" and all(.random[]; .defused | not)
DEFUSE=+clock,+pid,-aslr .facts.defuse == "random,purge,thread-start,clock,pid"
DEFUSE=thread-start,purge,aslr,random .facts.defuse == "random,aslr,purge,thread-start"
RANDOM_FROM=plugins all(.random[]; .defused | not)
RANDOM_FROM=promis* any(.random[]; .defused)
EVENTS=page-faults .regions[0].events[0].name == "page-faults"
CODE_CACHE=64K .complete
SERIALIZE=lfence .complete
IRQ_EVENT=r01cb .complete
END
}

@test "the released program, built again, has the same regions, marks, ids and allocations" {
    local facts='[([.regions[] | [.name, .calls]] | sort), (.marks | sort), [.threads[].id],
        [.processes[] | [.id, .ending, .status]],
        ([.sites[] | select(.stack[0].module == "promised") | [.stack[0].function, .bytes]] | sort)]'
    require_translator
    record_soft run DETSHIM_MARKERS='chur*' "$PROGRAMS/promised" 1000
    assert_equal "$(query report run "$facts")" "$(query report family "$facts")"
}
