# The function and line of every instruction in a binary, checked against binutils and the source.

load helpers

PLACES=$BUILD/tests/oracles/places

build_id() {
    readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# instructions BINARY [OBJDUMP OPTION...]: their addresses, less the padding between functions.
instructions() {
    objdump -d --no-show-raw-insn "${@:2}" "$1" |
        awk '/^ +[0-9a-f]+:\t/ && !/nop|int3|xchg +%ax,%ax|udf/ { print substr($1, 1, length($1) - 1) }'
}

# places BINARY [OBJDUMP OPTION...]: see tests/oracles/places.c.
places() {
    instructions "$@" >"$1.addresses"
    "$PLACES" "$PWD/$1" "$(build_id "$1")" "$1.addresses"
}

# functions BINARY PATTERN: a line for each distinct function that matches, with its file's name.
functions() {
    places "$1" | awk -F '\t' -v pattern="$2" \
        '$4 ~ pattern && !seen[$7]++ { sub(".*/", "", $5); print $4 ":" $5 }' | LC_ALL=C sort | xargs
}

# partners BASE NEW
partners() {
    instructions "$1" -j .text >base.addresses
    instructions "$2" -j .text >new.addresses
    "$PLACES" "$PWD/$1" "$(build_id "$1")" base.addresses "$PWD/$2" "$(build_id "$2")" new.addresses
}

# assert_lines_match_addr2line BINARY
assert_lines_match_addr2line() {
    places "$1" -j .text | awk -F '\t' '{ sub(".*/", "", $2); print $3 ? $2 ":" $3 : "none" }' >ours
    addr2line -s -e "$1" <"$1.addresses" | sed 's/ (discr.*//; s/.*:[0?]$/none/' >theirs
    [ "$(grep -vc none ours)" -gt 50 ]
    diff ours theirs
}

# static_function FILE NAME: a source with a static `grow`, which gcc clones and splits.
static_function() {
    cat >"$1" <<C
#include <stdlib.h>
__attribute__((cold)) void complain(int);
static __attribute__((noinline)) int grow(int *size, int step)
{
    if (*size > $((${#2} * 1000))) { complain(*size); abort(); }
    return *size + step;
}
int $2(int size) { if (size == 77) { complain(1); abort(); } return grow(&size, ${#2}); }
C
}

two_static_functions() {
    mkdir -p a b
    static_function "$1" first
    static_function "$2" second
    echo 'int first(int), second(int); void complain(int n) { *(volatile int *)0 = n; }
        int main(int count) { return first(count) + second(count); }' >main.c
}

@test "every instruction has the line that addr2line gives, and the function that nm gives" {
    # addr2line 2.40 mistakes some files of DWARF 5.
    "${CXX:-g++}" -O2 -gdwarf-4 -I"$ROOT" "$ROOT/tests/programs/named-sites.cc" -o program
    assert_lines_match_addr2line program
    nm -S --defined-only program | awk 'NF == 4 && $3 ~ /[tTW]/ { print $1, $4 }' >symbols
    cut -d ' ' -f 1 symbols >starts
    paste <("$PLACES" "$PWD/program" "$(build_id program)" starts | cut -f 4) \
        <(cut -d ' ' -f 2 symbols | sed 's/\..*//' | c++filt -i) >names
    [ "$(wc -l <names)" -ge 4 ]
    # c++filt puts a template's return type first.
    assert_equal "$(awk -F '\t' 'substr($2, length($2) - length($1) + 1) != $1' names)" ''
}

@test "clones and cold parts are their function, and static functions of one name stay apart" {
    two_static_functions one.c two.c
    local debug
    for debug in -g -g0; do
        gcc -O2 $debug -freorder-blocks-and-partition main.c one.c two.c -o program
        assert_matches "$(nm program)" 'grow\.(isra|constprop)'
        [ "$(uname -m)" != x86_64 ] || assert_contains "$(nm program)" first.cold
        assert_matches "$(functions program 'grow|first')" '^first:(one\.c)? grow:one\.c grow:two\.c$'
    done
}

@test "namesakes stay apart in files of one name, and after link-time optimization" {
    two_static_functions a/util.c b/util.c
    local flags
    for flags in -g -g0 '-g -flto'; do
        # shellcheck disable=SC2086 # several flags
        gcc -O2 $flags main.c a/util.c b/util.c -o program
        assert_equal "$(functions program grow)" 'grow:util.c grow:util.c'
    done
    gcc -O1 -flto main.c a/util.c b/util.c -o program
    assert_contains "$(nm program)" grow.lto_priv.1
    assert_equal "$(functions program grow)" 'grow: grow:'
}

@test "clang's numbered and unique suffixes are dropped" {
    require_command clang
    two_static_functions one.c two.c
    clang -w -O2 -g -funique-internal-linkage-names main.c one.c two.c -o program
    assert_contains "$(nm program)" .__uniq.
    assert_matches "$(functions program grow)" '^grow[^ .]*[ a-z*,)]*:one\.c grow[^.]*:two\.c$'
    gcc -O1 -g main.c one.c two.c -o program
    objcopy --redefine-sym first=first.llvm.123456 --redefine-sym second=second.5 program
    assert_equal "$(functions program 'first|second')" 'first:one.c second:two.c'
}

@test "functions pair up across folders, program names, link orders and moves" {
    mkdir base new
    (cd base && two_static_functions a/util.c b/util.c && gcc -O2 -g main.c a/util.c b/util.c -o old)
    (cd new && two_static_functions a/util.c b/util.c && sed -i '1s/^/\n\n/' a/util.c &&
        gcc -O2 -g b/util.c a/util.c main.c -o renamed &&
        mv main.c moved.c && gcc -O2 -g b/util.c a/util.c moved.c -o old)
    assert_equal "$(partners base/old new/renamed | grep ^grow | cut -f 2,4 | sed "s|$PWD/||g" | sort | xargs)" \
        'base/a/util.c new/a/util.c base/b/util.c new/b/util.c'
    assert_equal "$(partners base/old new/old | grep ^main | cut -f 4)" "$PWD/new/moved.c"
}

# many_functions NAME EDIT: a stripped library of 40 static functions, in pairs of one shape.
many_functions() {
    local number body=
    mkdir "$1"
    {
        echo 'volatile int sum; void exported(void) { sum = 0; }'
        for number in $(seq 10 49); do
            ((number % 2)) || body+=" sum += $number;"
            echo "__attribute__((used)) static void f$number(void) { $body }"
        done
    } | sed "$2" >"$1/library.c"
    gcc -O1 -fno-toplevel-reorder -shared -fPIC "$1/library.c" -o "$1/full.so"
    strip "$1/full.so" -o "$1/library.so"
    nm "$1/full.so" | awk '$3 ~ /^f[0-9]+$/ { sub("^0+", "", $1); print "s/library.so+0x" $1 "\\b/" $3 "/" }' >"$1/names"
}

@test "stripped code is split by its unwind entries, and pairs up after an edit" {
    many_functions base ''
    many_functions new '/f20(/s/}/sum *= sum; }/; /f30(/i __attribute__((used)) static void f99(void) { sum /= 9; }'
    diff <(places base/library.so -j .text | cut -f 4 | sed -f base/names | grep -n '^f[0-9]\|^exported') \
        <(places base/full.so -j .text | cut -f 4 | grep -n '^f[0-9]\|^exported')
    partners base/library.so new/library.so >pairs
    paste <(cut -f 1 pairs | sed -f base/names) <(cut -f 3 pairs | sed -f new/names) | grep '^f' >found
    diff found <(seq 10 49 | awk '{ print "f" $1 "\tf" $1 }')
}

@test "import stubs have objdump's names, with and without branch protection" {
    require_translator
    echo '#include <stdio.h>
        static int chosen(void) { return 0; } static void *choose(void) { return chosen; }
        int indirect(void) __attribute__((ifunc("choose")));
        int main(void) { puts("a"); return getchar() + indirect(); }' >program.c
    local flags
    for flags in -z,lazy -z,now -z,ibtplt; do
        gcc -O0 "-Wl,$flags" program.c -o program
        objdump -d program | sed -n 's/^0*\(.*\) <\([a-z_]*@plt\)>:$/\1 \2/p' >stubs
        cut -d ' ' -f 1 stubs >starts
        assert_contains "$(cat stubs)" puts@plt
        diff stubs <("$PLACES" "$PWD/program" "$(build_id program)" starts | cut -f 1,4 | tr '\t' ' ')
        assert_equal "$(places program -j .plt | cut -f 4 | LC_ALL=C sort -u | xargs)" \
            '(lazy binding)@plt getchar@plt indirect@plt puts@plt'
    done
}

@test "a .dwp package gives what the .dwo files give, and a warning says when both are missing" {
    require_command clang++
    require_command llvm-dwp
    local compiler
    echo 'static inline int twice(int n) { return 2 * n; } int other(int n) { return twice(n); }' >other.cc
    for compiler in 'g++ -gdwarf-4' 'clang++ -gdwarf-4' 'clang++ -gdwarf-5'; do
        $compiler -O2 -gsplit-dwarf -I"$ROOT" -c other.cc "$ROOT/tests/programs/named-sites.cc"
        $compiler other.o named-sites.o -o program
        rm -rf run ./*.dwp
        record run ./program
        places program >expected
        query report run '[.sites[].stack]' >expected-stacks
        assert_contains "$(cat expected-stacks)" inlined_helper
        llvm-dwp -e program -o program.dwp
        rm ./*.dwo
        diff expected <(places program 2>&1)
        diff expected-stacks <(query report run '[.sites[].stack]')
    done
    rm program.dwp
    "$DETSHIM" run -q --no-report -o kept ./program
    rm program
    assert_query report kept '.warnings | any(contains("in neither its .dwo files nor"))'
}

@test "functions that the linker merged are shown as sharing their code" {
    require_command ld.gold
    echo '#include <stdlib.h>
        void *volatile kept;
        __attribute__((noipa)) void parse_header(void) { kept = malloc(4242); }
        __attribute__((noipa)) void parse_body(void) { kept = malloc(4242); }
        void __parse_body(void) __attribute__((alias("parse_body")));
        int main(void) { parse_header(); parse_body(); }' >program.c
    gcc -O2 -g -ffunction-sections -fuse-ld=gold -Wl,--icf=all program.c -o program
    local title='parse_(body \(shares code with parse_header|header \(shares code with parse_body)\)'
    assert_matches "$(functions program parse)" "^$title:program.c$"
    "$DETSHIM" run -q --no-report --markers parse_header -o run ./program
    rm program
    assert_matches "$(COLUMNS=200 "$DETSHIM" report run)" "$title"
    assert_query report run '.warnings | any(contains("parse_header also counts the calls of parse_body"))'
}

@test "Rust's names have no hashes, and functions that rustc merged list each other" {
    require_command rustc
    echo '#[inline(never)] pub fn first(n: u64) -> u64 { n * n + 3 }
        #[inline(never)] pub fn second(n: u64) -> u64 { n * n + 3 }' >sample.rs
    local mangling
    for mangling in '' -Csymbol-mangling-version=v0; do
        rustc -O -g $mangling --crate-type lib --emit obj sample.rs
        gcc -shared sample.o -o sample.so
        assert_matches "$(functions sample.so ^sample::)" \
            '^sample::(first \(shares code with sample::second|second \(shares code with sample::first)\):sample.rs$'
    done
}

@test "Go's names are whole, and stripping loses neither them nor the lines" {
    require_command go
    cp "$(go env GOROOT)/bin/gofmt" gofmt
    strip gofmt
    # The tool reads the same table with Go's own code.
    instructions gofmt | awk 'NR % 97 == 0' >addresses
    "$PLACES" "$PWD/gofmt" "$(build_id gofmt)" addresses | awk -F '\t' '{ print $4; print $2 ":" $3 }' >ours
    diff ours <(go tool addr2line gofmt <addresses)
    grep -q '^main\..*\.func1$' ours
    grep -q '\.init\.0$' ours
}
