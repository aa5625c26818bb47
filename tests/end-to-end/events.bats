#!/usr/bin/env bats
# detshim events: the list, encodings, and the scan on the model PMU.
# shellcheck disable=SC2016 # single quotes are for jq and sh

load helpers
load ../events/helpers

@test "the list has the CPU's counters and says which events work here" {
    "$DETSHIM" events --json >events.json
    assert_json events.json '.schema == 1 and (.counters | has("general") and has("fixed"))'
    assert_json events.json 'event("L1-dcache-load-misses") | .type == 3 and .config == 65536'
    assert_json events.json 'event("cycles") | .available or .reason != null'
    run -0 "$DENY_PERF" "$DETSHIM" events
    assert_matches "$output" 'page-faults +1 +0x2 +no: not permitted'
}

@test "model: the list shows the kernel's own names, and tries each" {
    require_model
    run -0 on_model ice-lake -- "$DETSHIM" events
    assert_matches "$output" 'cpu/topdown-fe-bound/ +4 +0x8200 +available'
    assert_matches "$output" 'bus-cycles +0 +0x6 +no: this CPU or kernel lacks the event'
}

@test "generic events are encoded as perf encodes them" {
    perf stat -e page-faults true 2>/dev/null || skip "perf is not installed for this kernel"
    for name in branches idle-cycles-backend migrations LLC-store-misses l1d-prefetch-miss r1cb; do
        expected=$(perf stat -vv -e "$name" true 2>&1 | awk '
            /^perf_event_attr/ { block++ }
            block == 1 && $1 == "type" { type = $2 }
            block == 1 && $1 == "config" { config = $2 }
            END { printf "type=%d,config=%s,", type, config }')
        assert_contains "$("$DETSHIM" events --numeric "$name")" "$expected"
    done
}

@test "a raw code, its fields and its name are one event" {
    "$DETSHIM" events --model skl --json r01cb:u 'event=0xCB,' 'umask=1:u' \
        HW_INTERRUPTS.RECEIVED:u >events.json
    assert_json events.json '.events | length == 3 and all(.type == 4 and .config == 459 and
        .register == 5308875 and .names == ["hw_interrupts.received"] and
        .fields.event == 203 and .fields.umask == 1 and .fields.usr == 1 and .fields.os == 0)'
}

@test "each vendor's register is shown without its hardware" {
    run -0 "$DETSHIM" events --vendor Intel event=0xcb,umask=1,cmask=2,edge,inv,any:k
    assert_contains "$output" "r2a401cb or event=0xcb,umask=0x1,edge,any,inv,cmask=0x2"
    assert_contains "$output" "0x2f601cb in intel's IA32_PERFEVTSELx"
    assert_matches "$output" '24-31 +cmask +0x02'
    run -0 "$DETSHIM" events --vendor amd r100531ea0
    assert_matches "$output" '0-7,32-35 +event +0x1a0'
    assert_contains "$output" "Ignored    0x530000"
    run -0 "$DETSHIM" events --vendor intel
    assert_matches "$output" '21 +any'
    run -0 "$DETSHIM" events --model skl --list INTERRUPT
    assert_matches "$output" 'hw_interrupts.received +4 +0x1cb'
}

@test "another CPU's name is shown with a warning, and is never given out for counting" {
    "$DETSHIM" events --vendor intel --json inst_retired.any_p >events.json
    assert_json events.json '.events[0] | .config == 192 and .vendor == "intel"'
    run -0 "$DETSHIM" events BPU_FETCH_REQUEST.TCMISS # the Pentium 4's
    assert_contains "$output" "this CPU has no 'BPU_FETCH_REQUEST.TCMISS'; it is shown as on netburst"
    run -2 "$DETSHIM" events --numeric BPU_FETCH_REQUEST.TCMISS
    assert_one_line "$output" "other CPUs have it"
}

@test "the numeric form reads back as itself" {
    for name in skl::offcore_response_0:dmnd_data_rd:u cycles:kH faults; do
        numeric=$("$DETSHIM" events --numeric "$name")
        assert_equal "$("$DETSHIM" events --numeric "$numeric")" "$numeric"
    done
    assert_equal "$numeric" type=1,config=0x2,config1=0x0,config2=0x0
}

@test "a bad request gives one line that names the bad part" {
    while IFS='|' read -r words part; do
        # shellcheck disable=SC2086 # several words
        run -2 "$DETSHIM" events $words
        assert_one_line "$output" "$part"
    done <<'EOF'
event=0xcb,umask=0x100000|umask=0x100000 is too large
--vendor amd event=1,any|unknown term 'any'
--vendor via r1|unknown vendor 'via'
--model pentium r1|unknown model 'pentium'
--model skl --vendor amd|not of that vendor
--scan 20-zz -- true|'zz' is not a hexadecimal selector
--scan 20-10 -- true|runs backwards
--scan 0-fffff -- true|too large
--scan 1-2|needs a PROGRAM
--batch 2|go with --scan
EOF
}

@test "a scan without hardware is refused before the program runs" {
    require_no_pmu
    run -1 "$DETSHIM" events --scan 0x06..=0x0b -- touch ran
    assert_one_line "$output" "cannot scan"
    [ ! -e ran ]
}

@test "model: a scan finds the live selectors, and then their mask bits" {
    require_model
    on_model plain -- "$DETSHIM" events --scan 0xdc-0xe5 --batch 6 --reference instructions:u \
        --json -- "$SPIN" >scan.json
    assert_json scan.json '[.events[] | select(.selector == 225 and .count > 0).name] ==
        ["rffe1:u", "r04e1:u", "r10e1:u"]'
    assert_json scan.json '[.events[] | select(.count > 0).selector] | unique == [225, 228]'
    assert_json scan.json 'event("r00e4:u") | .count == 2 * .reference_count'
    assert_json scan.json '(.events | length) == 10 + 2 * 9 and .runs == 2 + 3'
}

@test "model: a batch that does not fit the counters is run again in halves" {
    require_model
    run -0 on_model plain -- "$DETSHIM" events --scan d8..e1 --batch 10 -- "$SPIN"
    assert_contains "$output" "1 of 10 selectors counted something, in 6 runs"
    assert_matches "$output" $'\n  r04e1:u +40[^,0-9]'
    assert_lacks "$output" "not counted"
}
