#!/usr/bin/env bats
# Finding one's way in a page: to the peak, by keyboard, by search, on a small screen, and back.

load helpers
load written
load viewing

STATUS='value "document.querySelector(`#timeline .status`).textContent.split(`.`)[0]"'
PRESSED='text "#flame-graph [aria-pressed=true]"'

# A spike of 400 instructions between two long phases, in a process that is not the costliest.
write_spike() {
    write "$1" 'malloc 90000000 1 0x10 500' 'process 2 1 1 3; fact program /bin/as' \
        'begin 0 before; malloc 20000000 100 0x10 1000000; end 1 before' \
        'begin 1 spike; malloc 100 200 0x20 50000000; free 10 80 0x20; end 10 spike' \
        'begin 1 after; end 20000000 after'
}

@test "the timeline marks the peak, and the pointer finds a spike that is narrower than a pixel" {
    write_spike run
    "$DETSHIM" report run --html run.html >/dev/null
    assert_browsing <<END
open run.html
text .card|Peak
> Peak heap | 51,000,000 | bytes in p1 (as) after 20,000,402 instructions, in region 'spike'
click "button|Go to the peak"
$STATUS
> p1 (as), 19,999,802 to 20,001,002 instructions
hover canvas 42% 120
text ".tooltip > :is(:first-child, :last-child)"
> 1,000,000 live bytes
> in spike
hover canvas 70% 120
text ".tooltip > :is(:first-child, :last-child)"
> 1,000,000 live bytes
> in after
click "#timeline button|Reset"
hover canvas 52.4% 120
text .tooltip
> 51,000,000 live bytes | the peak | at 20,000,402 instructions | in spike
hover canvas 52.4% 210
text .tooltip
> spike | 400 instructions | from 20,000,102 to 20,000,502
value "(([red, , blue]) => red > 2 * blue)(document.querySelector('canvas').getContext('2d').getImageData(31 + document.querySelector('canvas').width / 2, 62, 1, 1).data)"
> True
END
}

@test "the flame graph, the timeline and a long table work by keyboard" {
    write_varied run
    write_spike spike
    write rows "$(for number in {1..30}; do echo "begin 0 r$number; end $number r$number"; done)"
    for name in run spike rows; do
        "$DETSHIM" report "$name" --html "$name.html" >/dev/null
    done
    assert_browsing <<END
open run.html
focus "#flame-graph input"
press Tab ArrowDown ArrowRight ArrowRight
text .tooltip
> worker | thread | 880 instructions (33.7%)
press Enter ArrowDown
focused
> free
text .frame.ancestor
> all
press Escape
focused
> free
text .frame.ancestor
press ArrowUp
value document.activeElement.ariaLabel
> worker thread 880 instructions (33.7%)
press Tab
value "document.activeElement.closest(\`section\`).id"
> timeline
open spike.html
focus "button|Go to the peak"
press Enter Tab Tab Escape ArrowRight
text .spoken
> 51,000,000 live bytes, the peak, at 20,000,402 instructions, in spike
press ArrowDown ArrowLeft Enter
$STATUS
> p1 (as), 0 to 20,000,101 instructions
press +
$STATUS
> p1 (as), 0 to 10,000,051 instructions
press Escape
$STATUS
> p1 (as), 0 to 40,000,503 instructions
open rows.html
focus "button|Show more"
press Enter Tab
focused
> r18
END
}

@test "search finds names as they are shown, and a table's row leads to its frames" {
    cat >program.cc <<'END'
#include <cstdlib>
#include <map>
#include <string>
void *volatile sink;
template <class T> struct Box { void operator()(T); void operator+(T) { sink = malloc(1); } };
template <class T> void Box<T>::operator()(T) { sink = malloc(20); }
void fill(std::map<std::string, std::string> *, std::map<std::string, int> *) { sink = malloc(300); }
static void hidden() { sink = malloc(4000); }
void outer() { hidden(); }
int main() { Box<int>()(1); Box<int>() + 1; fill(nullptr, nullptr); outer(); }
END
    c++ -O0 program.cc -o program
    strip -N _ZL6hiddenv program
    record run ./program
    "$DETSHIM" report run --html run.html >/dev/null
    {
        printf '%s\n' 'open run.html' 'click "#flame-graph button|Bytes"'
        for direction in Top Bottom; do
            echo "click '#flame-graph button|$direction'"
            while IFS=: read -r bytes query; do
                printf '%s\n' "type '#flame-graph input' '$query'" \
                    'value "document.querySelector(`#flame-graph .status`).textContent.split(` (`)[0]"' \
                    "> Matched: $bytes bytes"
            done <<'END'
20:operator()
20:Box::operator()
300:fill(…)
4,000:? under outer
4,300:^fill|^outer
END
        done
        printf '%s\n' "click '#call-sites th|Bytes'" "click '#call-sites button|? under outer'" focused \
            '> ? in program' 'text "#flame-graph [aria-pressed=true]"' '> Bytes' '> Top down' \
            "click '#call-sites button|fill'" 'value "document.activeElement.className"' '> frame match'
    } | assert_browsing
}

@test "a profile's functions and lines lead to their frames" {
    require_translator
    record_soft run DETSHIM_PROFILE=paths "$PROGRAMS/shared-peak" >/dev/null
    "$DETSHIM" report run --html run.html >/dev/null
    assert_browsing <<END
open run.html
click "#flame-graph button|Bytes"
type "#functions input" churn
click "#functions button|churn"
focused
> churn
text "#flame-graph [aria-pressed=true]|All"
> All instructions
type "#lines input" '"main"'
click "#lines button|main"
focused
> main
END
}

@test "a search's sum includes the frames that the page leaves out, or gives its bounds" {
    local inner
    inner=$(for number in {1..100}; do
        printf 'begin 0 in%d; begin 5 leaf; end 1 leaf; begin 0 twig; end 2 twig; end 0 in%d; ' "$number" "$number"
    done)
    write run "$(for number in {1..120}; do echo "begin 0 top$number; $inner end 0 top$number"; done)"
    "$DETSHIM" report run --html run.html >/dev/null
    assert_browsing <<'END'
open run.html
type "#flame-graph input" leaf
text "#flame-graph .status"
> Matched: 12,000 instructions (12.5%). Not all of it is drawn: see the “smaller ones”.
type "#flame-graph input" leaf|twig
value "/at least .* at most 36,000 /.test(document.querySelector('#flame-graph .status').textContent)"
> True
END
}

@test "tables fit every width with nothing left out, and the costliest process comes first" {
    local width name
    name=$(printf 'long_%.0s' {1..30})
    write run "module 0 lib$name.so; frame 1 1; stack 1 1" \
        "begin 0 $name; malloc 1000000000000 1000000000 0x10 1000000000 1; free 0 9 0x10; end 0 $name" \
        'malloc 0 0 0x20 1000000000 1' "$(for key in {2..20}; do echo "thread $key 1 $key; last 1"; done)" \
        'process 30 1 30 3; fact program /bin/late; last 20000000000000; thread 31 30 1; last 13000000000000'
    "$DETSHIM" report run --html run.html >summary
    assert_matches "$(<summary)" 'p30 \(late\) +33,000,000,000,000 +97.1%'
    {
        for width in 1400 1024 420; do
            printf '%s\n' "open run.html $width" \
                'value "[...document.querySelectorAll(`td:not(:empty), th, .card`)].every((cell) => cell.offsetWidth > 0 && cell.getBoundingClientRect().right <= (cell.closest(`section`) ?? document.body).getBoundingClientRect().right)"' \
                '> True' 'value "document.documentElement.scrollWidth <= innerWidth"' '> True'
        done
        printf '%s\n' 'text "#processes tbody tr:first-child :is(.name, .share)"' '> p30 (late)' '> 97.1%' \
            'text "#threads tbody tr:first-child .name"' '> p30 (late)'
    } | assert_browsing
}

@test "a page opens on a weight with something to show, and keeps hints and its title readable" {
    local stacks='module 0 host; module 0 libx.so; frame 1 1; frame 2 2; stack 2 1 2'
    write bare "$stacks" 'begin 0 all; malloc 1000000 10 0x10 8 1; end 0 all'
    write grown "$stacks" 'malloc 1006000 90 0x10 8 1'
    write plain "$stacks" 'malloc 1000000 10 0x10 8 1'
    write leaky "$stacks" 'malloc 1000000 10 0x10 9 1'
    write divided "$stacks" 'begin 0 a; malloc 1000 10 0x10 8 1; end 0 a; begin 0 b; end 900 b'
    write warned "$(for number in {1..20}; do echo "warning trouble$number"; done)" 'last 2000000'
    cp /bin/true $'a\eb'
    record odd ./$'a\eb'
    for name in bare divided odd; do
        "$DETSHIM" report "$name" --html "$name.html" >/dev/null
    done
    "$DETSHIM" diff plain grown --html grown.html >/dev/null
    "$DETSHIM" diff plain leaky --html leaky.html >/dev/null
    run -3 "$DETSHIM" diff plain warned --fail-above 0 --html warned.html
    assert_browsing <<END
open bare.html
$PRESSED
> In the allocator
> Top down
open divided.html
$PRESSED
> All instructions
> Top down
value "[...document.querySelectorAll('.frame')].filter((frame) => /^[ab]$/.test(frame.textContent)).map((frame) => frame.style.background.match(/[0-9]+/g)).every(([red, green]) => green - red > 10)"
> True
open grown.html
text "#differential-flame-graph .choice:first-of-type [aria-pressed=true]"
> In the allocator
open leaky.html
text "#differential-flame-graph .choice:first-of-type [aria-pressed=true]"
> Bytes
open warned.html
value "[...document.querySelectorAll('.remark')].filter((remark) => remark.checkVisibility()).map((remark) => remark.firstChild.textContent).join('').match(/Warning/g).length"
> 3
value "[...document.querySelectorAll('.remark')].filter((remark) => remark.textContent.startsWith('Hint')).map((hint) => hint.checkVisibility() && hint.getBoundingClientRect().bottom < innerHeight).join()"
> true
open odd.html
value document.title
> a\\x1bb: detshim report
END
}

@test "Reload and Back keep the views of both charts" {
    write_varied run
    "$DETSHIM" report run --html run.html >/dev/null
    assert_browsing <<END
open run.html
click .frame|worker
click "#flame-graph button|Calls"
type "#flame-graph input" free
click "button|Go to the peak"
reload
text ".frame:is(.ancestor,.match)"
> all
> free
$PRESSED
> Calls
> Top down
$STATUS
> main (sample), 256 to 314 instructions
back
$STATUS
> p2 (other), 0 to 1,152 instructions
back
$PRESSED
> All instructions
> Top down
text .frame.ancestor
> all
back
text .frame.ancestor
value "location.hash = 'weight=x&frame=99999&thread=99&from=-1&for=x'; 'edited'"
> edited
reload
text "#flame-graph .status|all: 2,613"
> all: 2,613 instructions (100.0%). Click a frame to zoom, or use the arrow keys, Enter and Escape.
END
}
