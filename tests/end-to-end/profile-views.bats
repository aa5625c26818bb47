# What report, diff, aggregate, the pages and the exports show of a profile.
# shellcheck disable=SC2016 # jq has variables too

load helpers
load written
load profile-views

# The copies lie in folders of one length, as the loader's work depends on that.
setup_file() {
    [ "$(uname -m)" = x86_64 ] || return 0
    unset "${!DETSHIM_@}" LD_PRELOAD COLUMNS
    cd "$BATS_FILE_TMPDIR" || return
    build one
    build two '1i /* Two */\n/* lines. */
/first/a\        sink -= sink / 7; /* inserted */'
    profile paths base one --markers 'grow,other,even'
    profile paths new two --markers 'grow,other,even'
    profile lines flat one --markers 'grow,other,even'
    profile paths family one --markers 'grow,helper' -- threads
}

setup() {
    require_translator
    common_setup
    ln -s "$BATS_FILE_TMPDIR"/* .
}

@test "functions, lines and modules each add up to the total, under every filter" {
    local filter
    for filter in '' '--region grow' '--region helper' '--thread t1' '--process p2' '--region grow --thread main'; do
        read -r -a filter <<<"$filter"
        assert_equal "$(json '.total as $total | [.functions, .lines, .modules | map(.self) | add == $total] +
            [$total > 0, all(.functions[]; .self <= .total and .total <= $total), .warnings]' report family "${filter[@]}")" \
            '[true,true,true,true,true,[]]'
    done
    assert_equal "$(json '[named("grow").calls]' report family)" '[2]'
    assert_equal "$(json '[named("grow").calls, named("other")]' report family --thread t1)" '[1]'
}

@test "recursion adds calls, and nothing to a total" {
    assert_equal "$(json '[named("even", "odd").calls]' report base)" '[11,10]'
    assert_equal "$(json '(named("helper") | select(.file | endswith("main.c"))) as $helper |
        named("even").total == named("even").self + named("odd").self + $helper.self / 12 * 11' report base)" true
    assert_equal "$(json 'named("even").total == (.regions[] | select(.name == "even").total)' report base)" true
}

@test "a profile of lines has the same self counts, and neither calls nor totals" {
    local selves='[(.functions[] | own | [.function, .file, .self]), (.lines[] | own)]'
    assert_equal "$(json "$selves" report flat)" "$(json "$selves" report base)"
    assert_equal "$(json '[.profile.kind, (.functions[0] | keys)]' report flat)" '["lines",["file","function","module","self"]]'
    assert_contains "$("$DETSHIM" report flat --inclusive)" '--inclusive needs a run that was recorded with --profile paths'
}

@test "--module gives a library's own code, and with paths all that it calls" {
    local calls='[.functions[] | own | [.function, .calls]] | sort'
    assert_equal "$(json "$calls" report base --module libplugin)" '[["callback",7],["plugin",1]]'
    assert_equal "$(json "$calls" report flat --module libplugin)" '[["plugin",null]]'
    assert_equal "$(json 'named("plugin").total' report base --module libplugin)" "$(json 'named("plugin").total' report base)"
    assert_equal "$(json '.profile.total as $total | [.functions, .lines, .modules | map(.self) | add == $total]' \
        report base --module 'libplug*')" '[true,true,true]'
    assert_matches "$("$DETSHIM" report base --module libplugin)" 'Module +[0-9,]+ instructions \([0-9.]+%\) in its own code and all'
    refuses 1 'nothing matches the filter' report base --module libnone
}

@test "report lists the top functions on its first screen, or says how to get them" {
    assert_matches "$("$DETSHIM" report base | head -n 24)" \
        $'\nFunction +In +Self +Share +Calls +Total +Share\n(.*\n)?helper +other.c +[0-9,]+ +[0-9.]+% +1 '
    assert_equal "$(json '.functions | map(.total) | . == (sort | reverse)' report base --inclusive)" true
    profile none plain one
    assert_contains "$("$DETSHIM" report plain)" 'record with `detshim run --profile paths`'
    assert_equal "$(json '[.profile, .functions, .lines, .modules]' report plain)" '[null,[],[],[]]'
    assert_contains "$("$DETSHIM" diff plain new)" 'the base has no profile, so functions cannot be compared'
}

@test "diff names the function and the line that changed, and no line that only moved" {
    local line
    line=$(line_of inserted two/main.c)
    assert_equal "$(json '[.functions[] | own | changed | [.function, .status]]' diff base new)" '[["grow","grew"]]'
    assert_equal "$(json '[.lines[] | own | changed | [.file, .line, .base_line, .status]]' diff base new)" \
        "[[\"$BATS_FILE_TMPDIR/two/main.c\",$line,null,\"added\"]]"
    assert_equal "$(json '[.lines[] | own | changed | [.line, .status]]' diff new base)" "[[$line,\"removed\"]]"
    assert_equal "$(json "[.lines[] | own | select(.line == $line + 1) | .base_line]" diff base new)" "[$(line_of second one/main.c)]"
    assert_equal "$(json '(.total | .new - .base) as $change | [.functions, .lines | map(.new - .base) | add == $change]' diff base new)" '[true,true]'
    assert_matches "$("$DETSHIM" diff base new)" $'\nFunction \\(self\\) [^\n]*\ngrow +main.c .*\nLine [^\n]*\nmain.c:'"$line +grow +- "
    assert_contains "$("$DETSHIM" diff base new --markdown)" "| main.c:$line | grow | - |"
}

@test "two static functions of one name stay apart" {
    build six 's/5000/6000/' other.c
    profile paths longer six --markers 'grow,other,even'
    assert_equal "$(json '[named("helper") | [(.file | base_name), .calls]]' report base)" '[["other.c",1],["main.c",12]]'
    assert_equal "$(json '[named("helper") | [(.file | base_name), .status]]' diff base longer)" '[["other.c","grew"],["main.c","same"]]'
    assert_contains "$("$DETSHIM" export -f folded base)" ';other;helper (other.c) '
    run -3 "$DETSHIM" diff base longer --fail-above total=100% --fail-above helper=1%
    assert_contains "$output" "function 'helper (other.c)' grew"
    run -0 "$DETSHIM" diff base longer --fail-above 'helper (main.c)=0'
}

@test "a failed gate names its causes, within the region that failed" {
    build six 's/5000/9000/' other.c
    sed -i 's/turn < 1000/turn < 1100/' six/main.c
    (cd six && cc -g -pthread main.c other.c -L. -lplugin -Wl,-rpath,"$PWD" -o program)
    profile paths both six --markers 'grow,other,even'
    assert_equal "$(json '[.gate.breaches[] | [.region, [.causes[] | own | .function]]]' diff base both --fail-above 1%)" \
        '[[null,["helper","grow"]],["other",["helper"]],["grow",["grow"]]]'
    local cause
    cause="grow +$(json 'named("grow") | .new - .base | tostring | .[:-3] + "," + .[-3:]' diff base new)"
    cause+=", which grew most at main.c:$(line_of inserted two/main.c)"
    run -3 "$DETSHIM" diff base new --fail-above total=1%
    assert_contains "$output" "cause: $cause"
    run -3 "$DETSHIM" diff base new --fail-above total=1% --markdown
    assert_contains "$output" "  - $cause"
    profile none plain one
    profile none plain-new two
    run -3 "$DETSHIM" diff plain plain-new --fail-above 1%
    assert_contains "$output" 'to see the functions and lines that grew, record with `detshim run --profile paths`'
}

@test "a function is gated only when it is named" {
    profile lines before one
    profile lines after two
    assert_equal "$(json 'named("grow") | .new > 1.5 * .base' diff before after)" true
    run -0 "$DETSHIM" diff before after --fail-above 40%
    run -3 "$DETSHIM" diff before after --fail-above 40% --fail-above grow=40%
    assert_equal "$(json '[.gate.breaches[] | [.region, .function]]' diff before after --fail-above 'gr*=40%')" '[[null,"grow"]]'
    run -0 "$DETSHIM" diff before after --fail-above even=0
    run -1 "$DETSHIM" diff before after --fail-above shrink=0
    assert_contains "$output" 'no region or function named `shrink` is on both sides'
    assert_equal "$(json '[.gate.breaches[] | [.region, .function]]' diff base new --fail-above grow=0)" '[["grow",null]]'
}

@test "aggregate names the functions and lines in which runs differ" {
    INPUT=A profile lines runs/1 one
    INPUT=K profile lines runs/2 one
    local line
    line=$(line_of noisy one/main.c)
    assert_equal "$(json '[[.functions[].function], [.lines[] | .line], (.total | .max - .min) == (.lines[0].self | .max - .min)]' aggregate runs)" \
        "[[\"vary\"],[$line],true]"
    assert_matches "$("$DETSHIM" aggregate runs)" $'Function that differs [^\n]*\nvary +main.c .*\nmain.c:'"$line +vary "
}

@test "a tree that was pruned gives each function the same counts, and says so" {
    local program=$PROGRAMS/call-paths counts='[.functions[] | select(.module == "call-paths")]'
    record whole DETSHIM_PROFILE=paths "$program"
    SHIM=$LIBRARIES/tests/oracles/small-tree/libdetshim.so record pruned DETSHIM_PROFILE=paths "$program"
    assert_equal "$(json "$counts" report pruned)" "$(json "$counts" report whole)"
    assert_equal "$(json '[.profile.pruned, (.warnings | any(test("reached its bound")))]' report pruned)" '[true,true]'
    "$DETSHIM" export -f folded -o folded pruned
    assert_contains "$(cat folded)" ';(smaller calls) '
    assert_equal "$(awk '{ sum += $NF } END { print sum }' folded)" "$(json .total report pruned)"
    local own=(report --module call-paths) least
    least=$(json '.profile.total as $total | select(.functions | map(.self) | add == $total) | $total' "${own[@]}" pruned)
    [ "$least" -le "$(json .profile.total "${own[@]}" whole)" ]
    [ "$least" -ge "$(json 'named("main").total' report whole)" ]
    assert_matches "$("$DETSHIM" "${own[@]}" pruned)" 'Module +at least '
}

@test "the pages' flame graphs hold the whole profile, and the differential one its change" {
    require_command "${CHROMIUM:-chromium}"
    "$DETSHIM" report base --html report.html >/dev/null
    "$DETSHIM" diff base new --html diff.html >/dev/null
    run -0 timeout "$HANG_LIMIT" "$PYTHON" "$ROOT/tests/pages/browse.py" <<'SCRIPT'
open report.html
hover ".frame|odd"
text .tooltip
text "#functions tbody tr:nth-child(1)"
open diff.html
hover ".frame|grow"
text .tooltip
text "#lines tbody tr:nth-child(1)"
SCRIPT
    assert_matches "${output//,/}" "^odd.* $(json 'named("odd").total' report base) instructions.*Calls: 10"
    assert_contains "$output" 'helper | other.c | '
    assert_contains "${output//,/}" "+$(json 'named("grow") | .new - .base' diff base new) instructions"
    assert_contains "$output" "main.c:$(line_of inserted two/main.c) | grow"
}

@test "a pack shows the same profile after the binaries are gone" {
    build six
    profile paths own six
    "$DETSHIM" pack -o own.pack own
    local whole='[.functions, .lines, .modules, .warnings]' expected
    expected=$(json "$whole" report own)
    rm -r six own
    assert_equal "$(json "$whole" report own.pack)" "$expected"
}

@test "folded stacks follow the call paths, with their counts or their calls" {
    local filter run
    for run in family flat; do
        for filter in '' '--region grow' '--thread main' '--module libplugin'; do
            read -r -a filter <<<"$filter"
            assert_equal "$("$DETSHIM" export -f folded $run "${filter[@]}" | awk '{ sum += $NF } END { print sum }')" \
                "$(json .profile.total report $run "${filter[@]}")"
        done
    done
    assert_equal "$("$DETSHIM" export -f folded base --weight entries | grep -o ';main;[a-z;]*callback .*' | sort)" \
        $';main;callback 1\n;main;plugin;callback 7'
    refuses 1 'record it with `detshim run --profile paths`' export -f folded flat --weight entries
}

@test "callgrind_annotate finds the report's self counts, totals, calls and lines" {
    require_command callgrind_annotate
    "$DETSHIM" export -f callgrind -o callgrind.out base
    local name measure inclusive
    for measure in self total; do
        inclusive=$([ $measure = self ] && echo no || echo yes)
        callgrind_annotate --auto=no --threshold=100 --show-percs=no --inclusive="$inclusive" callgrind.out | tr -d , >listing
        for name in main grow even odd plugin; do
            assert_equal "$(awk -v name=":$name$" '$2 ~ name { print $1 }' listing)" "$(json "named(\"$name\").$measure" report base)"
        done
    done
    callgrind_annotate --auto=no --threshold=100 --show-percs=no --tree=caller callgrind.out >callers
    assert_contains "$(cat callers)" 'plugin.c:plugin (7x)'
    assert_equal "$(callgrind_annotate --show-percs=no callgrind.out | awk '/second/ { gsub(",", ""); print $1 }')" \
        "$(json ".lines[] | own | select(.line == $(line_of second one/main.c)).self" report base)"
}

@test "pprof finds the report's self counts, totals, calls and lines" {
    require_command go
    "$DETSHIM" export -f pprof -o base.pb.gz base
    "$DETSHIM" export -f pprof -o flat.pb.gz flat
    pprof() { go tool pprof -top -nodefraction=0 "$@" 2>/dev/null; }
    assert_equal "$(pprof base.pb.gz | awk '$6 == "even" { print $1, $4 }')" "$(json 'named("even") | "\(.self) \(.total)"' report base)"
    assert_equal "$(pprof -sample_index=entries base.pb.gz | awk '$6 == "callback" { print $1 }')" 8
    local line count
    line=$(line_of second one/main.c)
    count=$(json ".lines[] | own | select(.line == $line).self" report base)
    assert_equal "$(pprof -lines -sample_index=lines base.pb.gz | awk "/main.c:$line\$/"' { print $1 }')" "$count"
    assert_equal "$(pprof -lines flat.pb.gz | awk "/main.c:$line\$/"' { print $1 }')" "$count"
}

@test "CSV has the tables of functions, lines and modules" {
    assert_equal "$("$DETSHIM" export -f csv --table functions base | grep '^func\|^"odd"')" "function,file,module,self,calls,total
$(json 'named("odd") | [.function, .file, .module, .self, .calls, .total] | @csv' report base)"
    assert_equal "$("$DETSHIM" export -f csv --table lines base | grep '/main.c"')" "$(json '.lines[] | select(.file | endswith("/main.c")) | [.file, .line, .function, .self] | @csv' report base)"
    assert_equal "$("$DETSHIM" export -f csv --table modules base | tail -n +2)" "$(json '.modules[] | [.module, .self] | @csv' report base)"
}

@test "totals are marked once a coroutine has changed threads, and not before" {
    record_soft moved DETSHIM_PROFILE=paths "$HOSTS/coroutines-change-threads"
    assert_query report moved 'all(.functions[]; .total_exact == false) and
        any(.warnings[]; test("totals may be too low"))'
    record_soft stayed DETSHIM_PROFILE=paths "$PROGRAMS/call-paths"
    assert_query report stayed 'all(.functions[]; has("total_exact") | not)'
}
