# The pages of `report`, `diff` and `aggregate`, used in a browser. See tests/pages/browse.py.

load helpers
load written
load viewing

@test "a report's flame graph zooms and searches, its timeline zooms, and its tables sort" {
    write_varied run
    write rows "$(for number in {1..30}; do echo "begin 0 r$number; end $number r$number"; done)"
    "$DETSHIM" report run --html run.html >/dev/null
    "$DETSHIM" report rows --html rows.html >/dev/null
    assert_browsing <<'END'
open run.html
text .card
> Total | 2,613 | instructions in 3 threads
> In the allocator | 633 | instructions, or 24.2%
> Allocator calls | 6 | for 678 bytes
> Peak heap | 507 | bytes in main (sample) after 285 instructions, in region 'a' (an estimate: threads overlap)
> Leaked | 571 | bytes in 2 blocks
hover .frame|worker
text .tooltip
> worker | thread | 880 instructions (33.7%)
value "Math.round(100 * document.querySelector('.frame:hover').offsetWidth / document.querySelector('.flame').offsetWidth)"
> 34
click .frame|worker
text .frame
> all
> worker
> b
> free
> between calls
hover .frame.own
text .tooltip
> between calls | in no hooked call and no inner region | 309 instructions (11.8%)
click "#flame-graph button|Reset"
type "#flame-graph input" ^[ab]$
text "#flame-graph .status"
> Matched: 549 instructions (21.0%).
click "#flame-graph button|Bytes"
type "#flame-graph input" LIBX
text "#flame-graph .status"
> Matched: 7 bytes (1.0%).
click "#flame-graph button|Bottom up"
click .frame|realloc
text .frame
> all
> realloc
> ? in host
> a
> main
value "document.querySelector('select').selectedIndex = 2; document.querySelector('select').onchange(); 'main'"
> main
hover canvas 60% 50
value "document.querySelector('.tooltip code').textContent"
> 507 live bytes
click canvas 20% 251
hover canvas 50% 271
text .tooltip
> a | 60 instructions | from 78 to 138
value "document.querySelector('#timeline .status').textContent.split('.')[0]"
> main (sample), 63 to 202 instructions
drag canvas 62 50 10% 50
value "document.querySelector('#timeline .status').textContent.split('.')[0]"
> main (sample), 63 to 73 instructions
text "#regions tbody tr|a"
> a | 2 | 327 | 406 | 15.5% | 52 | 507 | 
open rows.html
text "#regions p"
> Show more 12 of 30 rows.
click "#regions th|Region"
text "#regions tbody tr:nth-child(2)"
> r2 | 1 | 2 | 2 | 0.4%
click "#regions th|Self"
text "#regions tbody tr:nth-child(2)"
> r29 | 1 | 29 | 29 | 6.2%
click "#regions th|Self"
type "#regions input" 0
text "#regions td.name"
> r10
> r20
> r30
END
}

@test "a diff shows what changed and its gate, and an aggregate its noise" {
    write base 'begin 0 same; end 1000000000 same; begin 0 parse; end 500 parse; begin 0 old; end 100 old'
    write new 'begin 0 same; end 1000000000 same; begin 0 parse; end 911 parse'
    write new 'begin 0 same; end 1000000000 same; begin 0 parse; end 913 parse'
    write runs 'mark 5 a; mark 10 b; mark 100 c; mark 0 d'
    write runs 'mark 5 a; mark 11 b; mark 112 c; mark 0 e'
    run -3 "$DETSHIM" diff base new --fail-above 1% --html diff.html
    "$DETSHIM" aggregate runs --html runs.html >/dev/null
    assert_browsing <<'END'
open diff.html
text .card
> Base | 1,000,000,600 | instructions in one run
> New | 1,000,000,912 | ±1 instructions in 2 runs
> Change | +312 | instructions, or +0.000031%
> Gate | failed | on 1 count
text .frame
> all +312
> old -100
> parse +412
value "[...document.querySelectorAll('.frame')].map((frame) => frame.style.background.match(/\\d+/g)).map(([red, , blue]) => red - blue > 0 ? 'red' : 'blue').join()"
> red,blue,red
hover .frame|parse
text .tooltip
> parse | region | +412 instructions (+82.4%), from 500 to 912
text "#regions tbody tr"
> parse | 500 | 912 | ±1 | +412 | +82.4% | +412 |  | 
> old | 100 |  | ±0 | -100 | -100% | -100 | -1 | removed
> same | 1,000,000,000 | 1,000,000,000 | ±0 | 0 |  |  |  | 
click "button|By size"
text .frame
> all +312
> same
open runs.html
text .card|Result
> Result | divergent | the 2 runs do not line up
value "document.querySelector('.histogram').innerText.replace(/\\n[^\\n]*%/g, ',').replaceAll('\\n', ' ')"
> ±0 1, ±0.5 1, ±4.5 to ±8 1, not lined up 2,
text "#noisiest-intervals tbody tr:first-child"
> between the mark `b` and the mark `c` | main | 3 | 106 | ±6
END
}

@test "names with any bytes stay text in every page, and pages open with no data or no room" {
    write_odd 'runs é' 5000
    write_odd 'runs é' 6000
    write_odd new 9000
    write empty 'last 0'
    write long 'last 1000000000000'
    "$DETSHIM" report new --html 'report é.html' >/dev/null
    "$DETSHIM" diff 'runs é' new --html diff.html >/dev/null
    "$DETSHIM" aggregate 'runs é' --html aggregate.html >/dev/null
    "$DETSHIM" report empty --html empty.html >/dev/null
    "$DETSHIM" report long --html long.html >/dev/null
    {
        for page in 'report é' diff aggregate; do
            iconv -f UTF-8 -t UTF-8 "$page.html" >/dev/null
            printf '%s\n' "open '$page.html'" 'text "#regions td.name"' "> $ODD_NAME_SHOWN" \
                'value "document.querySelectorAll(`img, script`).length"' '> 2'
        done
        printf '%s\n' 'open empty.html' 'text .card' '> Total | 0 | instructions in 1 thread'
        printf '%s\n' 'open long.html 40' 'text h2' '> Flame graph' '> Timeline'
    } | assert_browsing
}

@test "a page has a bounded size, and what it joins or leaves out still adds up" {
    local levels
    levels=$(printf 'begin 1 r%d; ' {1..100})
    write run 'repeat 100000 begin 3 outer; begin 1 inner; malloc 1 1 0x10 8; end 2 inner; end 1 outer' \
        'malloc 1 1 0x20 999; free 0 1 0x20' \
        "$(for number in {1..300}; do echo "begin 0 top$number; $levels end 1 top$number"; done)"
    "$DETSHIM" report run --html run.html >/dev/null
    [ "$(stat -c %s run.html)" -lt 5000000 ]
    # shellcheck disable=SC2016 # the variables are jq's
    assert_equal "$(page_data run.html '
        def column($at; $of): [.[range($at; length; $of)]];
        (.timeline.threads[0] | [([.levels[] | length] | add / 5 <= 60000), .deeper,
            (.levels[0] | (column(2; 5) | add), (column(3; 5) | add)), (.heap | column(3; 5) | max)]),
        (.flame.callersFirst | [length / 13 <= 50000, .[4], (column(2; 13)[1:] | any(. == null))])' | xargs)" \
        '[true,true,630300,100300,1007] [true,930303,true]'
}

@test "a page comes with the usual output, and one that cannot be written is an error" {
    write run 'last 5'
    assert_equal "$("$DETSHIM" report run --json --html page.html | jq .total)" 5
    assert_equal "$(page_data page.html '.cards[0].text')" '"5"'
    refuses 1 'cannot write missing/page.html' report run --html missing/page.html
    refuses 1 'cannot write /dev/full' diff run run --html /dev/full
    refuses 1 'cannot write /dev/full' aggregate run --html /dev/full
    refuses 1 'nothing matches' report run --region none --html other.html
    refuses 2 'the name of a file' report run --html --json
    assert_equal "$(echo *)" 'page.html run'
}

@test "a page or an export never replaces a recorded run" {
    write run 'last 5'
    "$DETSHIM" pack -o base.pack run >/dev/null
    refuses 1 'holds a recorded run' report --html base.pack run
    refuses 1 'holds a recorded run' export --format csv -o run/*.trace base.pack
    assert_equal "$(query report base.pack .total) $(query report run .total)" '5 5'
}
