# `export`: each format against `report`, and in a program that reads it.

load helpers
load written
load viewing

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
WEIGHTS=(count allocator calls bytes unfreed)
REPORTED='[.total, .in_allocator.count, .in_allocator.calls, .in_allocator.bytes, .heap.unfreed_bytes] |
    join(" ")'

# exported FORMAT RUN [OPTION...]
exported() {
    "$DETSHIM" export --format "$@" 2>/dev/null
}

# reported RUN [OPTION...]: the five totals.
reported() {
    "$DETSHIM" report --json "$@" | jq -r "$REPORTED"
}

folded_totals() {
    local weight
    for weight in "${WEIGHTS[@]}"; do
        exported folded "$@" --weight "$weight" | awk '{ sum += $NF } END { printf "%.0f\n", sum }'
    done | xargs
}

record_known() {
    record run "$PROGRAMS/known-allocations"
    line=$(grep -n 'site: before_fork' "$ROOT/tests/programs/known-allocations.c" | cut -d : -f 1)
}

@test "folded stacks run from the process through regions and frames to the call" {
    write_varied run
    assert_equal "$(exported folded run --weight bytes)" "\
process:sample;thread:main;host+0x1;malloc 100
process:sample;thread:main;region:a;host+0x1;host+0x1;libx.so.1+0x2;malloc 7
process:sample;thread:main;region:a;host+0x1;realloc 500
process:other;malloc 71"
    assert_equal "$(exported folded run --region b | grep -v +0x)" "\
process:sample;thread:main;region:b 115
process:sample;thread:main;region:b;region:a 47
process:sample;thread:main;region:b;region:c 43
process:sample;thread:worker;region:b 59"
}

@test "the formats add up to the report's totals under every filter" {
    local filter totals
    write_varied run
    for filter in '' '--region a' '--region [bc]' '--thread worker' '--process other' '--module libx' \
        '--module host --region b'; do
        read -r -a filter <<<"$filter"
        totals=$(reported run "${filter[@]}")
        assert_equal "$(folded_totals run "${filter[@]}")" "$totals"
        assert_contains "$(exported callgrind run "${filter[@]}")" "summary: $totals"$'\n'
        assert_equal "$(exported csv run "${filter[@]}" | awk -F , '
            NR > 1 { total += $7 + $8 } $3 ~ /allocate|release|resize/ { inside += $8; calls++; bytes += $10 }
            END { print total, inside + 0, calls + 0, bytes + 0 }')" "${totals% *}"
        assert_equal "$(exported chrome run "${filter[@]}" |
            jq '[.traceEvents[] | select(.cat == "thread") | .args.count] | add')" "${totals%% *}"
    done
}

@test "pprof reads every weight, lines and inlined frames" {
    require_command go
    local weight
    record_known
    exported pprof run -o run.pb.gz
    gzip --test run.pb.gz
    assert_equal "$(for weight in "${WEIGHTS[@]}"; do
        go tool pprof -top -unit=ns -sample_index="$weight" run.pb.gz |
            sed -n 's/^Showing nodes.* of \([0-9]*\).* total$/\1/p'
    done | xargs)" "$(reported run)"
    assert_matches "$(go tool pprof -top -lines -nodefraction=0 -unit=B -sample_index=bytes run.pb.gz)" \
        " 7007B +[0-9.]+% +before_fork [^ ]*known-allocations.c:$line \(inline\)"
}

@test "callgrind_annotate finds the totals and a line's cost, and counts recursion once" {
    require_command callgrind_annotate
    record_known
    exported callgrind run -o run.out
    callgrind_annotate --inclusive=yes --show-percs=no --threshold=100 run.out 2>errors | tr -d , >text
    assert_equal "$(cat errors)" ""
    assert_equal "$(awk '/PROGRAM TOTALS/ { print $1, $2, $3, $4, $5 }' text)" "$(reported run)"
    assert_matches "$(grep -A 1 'site: before_fork' text)" ' 7 +7007 +7007 +=> \?\?\?:malloc'

    write_varied varied
    exported callgrind varied -o varied.out
    callgrind_annotate --inclusive=yes --show-percs=no --threshold=100 varied.out >text
    assert_equal "$(awk '/:region:a / { print $1 }' text)" \
        "$(query report varied '.regions[] | select(.name == "a") | .total')"
    assert_equal "$(awk "/:region:a'2 / { print \$1 }" text)" 60
}

@test "flamegraph.pl draws the total, and takes no name for a separator or a number" {
    [ -f "$FLAMEGRAPH" ] || skip "flamegraph.pl (libdevel-nytprof-perl) is not installed"
    write_odd run 10
    exported folded run | perl "$FLAMEGRAPH" --minwidth 0 | grep -o '<title>.*</title>' >titles
    assert_contains "$(cat titles)" '<title>all (11,111 samples, 100%)</title>'
    assert_contains "$(cat titles)" '\x3b\xffé\x2012 (110 samples, 0.99%)</title>'
}

@test "sqlite3 imports every table, and the records give the report's rows again" {
    require_command sqlite3
    local table imports=()
    record_known
    for table in records allocator sites; do
        exported csv run --table $table -o $table.csv
        imports+=(".import --csv $table.csv $table")
    done
    assert_equal "$(sqlite3 :memory: "${imports[@]}" "
        select name, count(*), sum(bytes), sum(inside) from records
            where type in ('allocate', 'resize', 'release') group by name order by name;
        select function, calls, bytes, count from allocator order by function;
        select place, calls, bytes, unfreed_blocks from sites where caller = 'before_fork';
        select place, count(*) from records where caller = 'before_fork'")" \
        "$(query report run '(.allocator | sort_by(.function) | ., .)[] |
            "\(.function)|\(.calls)|\(.bytes)|\(.count)"')
known-allocations.c:$line|7|7007|7
known-allocations.c:$line|7"
}

@test "the table of regions is the report's, and a record names its region and its flags" {
    write_varied run
    assert_equal "$(exported csv run --table regions | tail -n +2)" "$(query report run '.regions[] |
        [.name, .calls, .self, .total, .in_allocator[], .flagged_intervals] | @csv')"
    write flagged 'begin 1 r; note 1; realloc 2 4 0x20 8 0 0x10; end 16 r'
    assert_equal "$(exported csv flagged | sed -n 3p)" '"main","main",resize,"realloc","r",7,2,4,1,8,0x20,0x10,,'
}

@test "a Chrome trace nests regions on each thread's axis, and keeps the heap's peak" {
    write_varied run
    exported chrome run -o run.json
    assert_equal "$(jq -r '.traceEvents[] | select(.tid == 1 and .cat) | "\(.ph)\(.name[:1])@\(.ts * 1000 | round)"' \
        run.json | xargs)" 'Bw@0 Ba@7 Bb@63 Ba@78 im@119 Ea@138 Eb@202 Ea@413 Bb@450 Bc@491 Ec@534 Eb@534 Ew@581'
    assert_equal "$(jq -r '.traceEvents[] | select(.name == "thread_name") | "\(.pid).\(.tid)=\(.args.name)"' \
        run.json | xargs)" '1.1=main (sample) 1.2=t1 (worker) 3.3=p2 (other)'

    write long 'repeat 100000 malloc 5 1 0x10 8; free 5 1 0x10' 'malloc 1 1 0x20 999; free 0 1 0x20; last 99'
    assert_equal "$(exported chrome long | jq -c '[.traceEvents[] | select(.ph == "C") | .args.bytes] |
        [length <= 40002, max, last]')" '[true,999,0]'
}

@test "names with any bytes stay text in every format" {
    local format
    write_odd 'a é' 10
    for format in callgrind folded chrome csv; do
        exported $format 'a é' -o "$format é"
        assert_lacks "$(iconv -f UTF-8 -t UTF-8 "$format é" || echo $'\e')" $'\e'
    done
    assert_equal "$(grep -c '^process:[^;]*\(;[^;]*\)\{0,4\} [0-9]*$' 'folded é')" "$(wc -l <'folded é')"
    assert_contains "$(cat 'callgrind é')" ") region:$ODD_NAME_SHOWN"$'\n'
    assert_equal "$(jq -r '.traceEvents[] | select(.cat == "mark") | .name' 'chrome é')" \
        "$(query report 'a é' '.marks[0].name')"
    assert_contains "$(cat 'csv é')" "mark,\"'${ODD_NAME_SHOWN//\"/\"\"}\","
    assert_contains "$(exported pprof 'a é' | gunzip | tr -d '\0')" "region:$ODD_NAME_SHOWN"
}

@test "regions beyond the limit of depth count as the one around them, with a warning" {
    write run 'repeat 200 begin 1 deep' 'repeat 200 end 1 deep'
    "$DETSHIM" export --format folded run >stacks 2>errors
    assert_one_line "$(cat errors)" 'nest too deeply'
    assert_equal "$(awk '{ sum += $NF } END { print NR, sum }' stacks)" '128 400'
}

@test "dashboards get the total and each region, in their own shapes" {
    write run 'fact hooks alloc,marker' \
        'begin 1 b; malloc 2 4 0x10 100; begin 8 a; free 16 32 0x10; end 64 a; end 128 b' \
        'last 256'
    assert_equal "$(exported bencher run | jq -c 'to_entries[] | [.key, .value]')" "\
"'["total",{"instructions":{"value":511},"allocations":{"value":1},"allocated-bytes":{"value":100}}]
["a",{"instructions":{"value":112},"allocations":{"value":0},"allocated-bytes":{"value":0}}]
["b",{"instructions":{"value":254},"allocations":{"value":1},"allocated-bytes":{"value":100}}]'
    assert_equal "$(exported github-benchmark run | jq -c '.[] | del(.extra)')" "\
"'{"name":"total","unit":"instructions","value":511}
{"name":"a","unit":"instructions","value":112}
{"name":"b","unit":"instructions","value":254}'
    assert_matches "$(exported github-benchmark run | jq -r '.[1].extra')" \
        $', exact\nallocations: 0\nbytes: 0$'
    assert_equal "$(exported bencher run --region a | jq -c 'map_values(.instructions.value)')" \
        '{"total":112,"a":112}'
}

@test "dashboards get a suite's benchmarks per iteration, and not the harness's own work" {
    write run 'fact hooks alloc,marker; fact harness criterion; fact benchmark b; fact iterations 4' \
        'begin 1 b; malloc 2 4 0x10 100; begin 8 inner; end 16 inner; end 0 b; last 256'
    assert_equal "$(exported bencher run | jq -c 'map_values(map_values(.value))')" \
        '{"b":{"instructions":7.5,"allocations":0.25,"allocated-bytes":25}}'
    assert_equal "$(exported github-benchmark run | jq -c 'map([.name, .value])')" '[["b",7.5]]'
}

@test "dashboards get no figure that was not recorded, and no run that lost work" {
    record run DETSHIM_HOOKS=none DETSHIM_COUNTER=zero true
    assert_equal "$(exported bencher run | jq '.total | length')" 1
    assert_lacks "$(exported github-benchmark run)" allocations
    write lossy 'last 5; losses 1'
    refuses 1 'cannot be exported to a dashboard' export --format bencher -o out lossy
    refuses 1 'cannot be exported to a dashboard' export --format github-benchmark -o out lossy
    [ ! -e out ]
}

@test "a dashboard's names are distinct, valid and short enough" {
    local long name regions=()
    long=$(printf '%%C3%%A9%.0s' {1..600})
    for name in total "${long}1" "${long}2" %FF '\xff'; do
        regions+=("begin 1 $name; end 2 $name")
    done
    write run "${regions[@]}"
    exported bencher run >bencher.json
    jq -e 'length == 6 and .total.instructions.value == 15 and
        all(keys[]; utf8bytelength <= 1024 and (contains("\ufffd") | not))' bencher.json
    assert_equal "$(exported github-benchmark run | jq -c 'map(.name)')" \
        "$(jq -c keys_unsorted bencher.json)"
}

@test "a pack exports as its run does, and lost records are announced" {
    record_known
    "$DETSHIM" pack -o run.pack run >/dev/null
    cmp <(exported pprof run) <(exported pprof run.pack)
    write lossy 'last 5; losses 1'
    assert_contains "$("$DETSHIM" export --format callgrind lossy 2>errors)" 'INCOMPLETE'
    assert_contains "$(cat errors)" 'warning'
}

@test "a mistake is named, and leaves an earlier file alone" {
    write run 'last 5'
    echo earlier >out
    refuses 2 'needs --format' export -o out run
    refuses 2 "pprof, callgrind, folded, chrome, csv, bencher or github-benchmark, not 'svg'" export --format svg -o out run
    refuses 2 "not 'size'" export --format folded --weight size -o out run
    refuses 2 'only with --format folded' export --format csv --weight bytes -o out run
    refuses 2 'only with --format csv' export --format pprof --table sites -o out run
    refuses 1 'nothing matches' export --format csv --region none -o out run
    refuses 1 missing export --format csv -o out missing
    refuses 1 'cannot write missing/out' export --format csv -o missing/out run
    refuses 1 'cannot write /dev/full' export --format pprof -o /dev/full run
    assert_equal "$(echo *) $(cat out)" 'out run earlier'
}
