# `annotate`: source beside a profile, or beside the change between two.
# shellcheck disable=SC2016 # jq has variables too

load helpers
load written
load profile-views

setup() {
    require_translator
    common_setup
    build one
    profile lines base one
}

# record_new FOLDER: the program with two lines more at its top, one inserted and one deleted.
record_new() {
    build "$1" '1i /* Two */\n/* lines. */
/first/i\        sink -= sink / 7; /* inserted */
/sink = 1;/d'
    profile lines new "$1"
}

@test "annotate prints each line's count beside its source" {
    local line count
    line=$(line_of first one/main.c)
    count=$(json ".lines[] | own | select(.line == $line).self" report base)
    run -0 "$DETSHIM" annotate base --function grow
    assert_matches "${output//,/}" $'\n *'"$count +[0-9.]+% +$line {10}sink \\+= turn; /\\* first"
    assert_lacks "$output" warning
    assert_lacks "$output" 'int main'
    assert_lacks "$("$DETSHIM" annotate base --function grow --context 0)" 'int odd'
    assert_equal "$(json '[.files[].lines[].self] | add' annotate base --function 'gr*')" "$(json 'named("grow").self' report base)"
    assert_equal "$(json '[(.files[].file | base_name), ([.files[].lines[].self] | add)]' annotate base --file one/other.c)" \
        "$(json '["other.c", ([.lines[] | select(.file | endswith("other.c")).self] | add)]' report base)"
    assert_contains "$("$DETSHIM" annotate base)" 'turn < 5000'
}

@test "annotate shows the change of each line, and a deleted line as it was" {
    record_new two
    assert_equal "$(json '[.files[].lines[] | select(.base != .new) | [.line, .base_line, .text]]' annotate base new --function grow)" \
        "[[null,$(line_of 'sink = 1' one/main.c),\"    sink = 1;\"],[$(line_of inserted two/main.c),null,\"        sink -= sink / 7; /* inserted */\"]]"
    run -0 "$DETSHIM" annotate base new --function grow
    assert_matches "$output" '-1 +was [0-9]+ +sink = 1;'
    assert_matches "$output" '\+[0-9,]+ +[0-9]+ +sink -= sink / 7'
    run -0 "$DETSHIM" annotate base new --file main.c
    assert_contains "$output" inserted
    assert_lacks "$output" noisy
    assert_contains "$("$DETSHIM" annotate base base)" "no line's count changed"
}

@test "the base's lines are not taken from a file that was edited since" {
    record_new one
    run -0 "$DETSHIM" annotate base new --function grow
    assert_matches "$output" '-1 +was [0-9]+ +\(ran only in the base\)'
    assert_contains "$output" inserted
    assert_lacks "$output" warning:\ it
}

@test "annotate copes with source that is missing, moved or changed" {
    local state='.files[0] | [.source, (.lines | map(.self) | add), .lines[0].text]' self
    self=$(json 'named("grow").self' report base)
    assert_equal "$(json "$state" annotate base --function grow)" "[\"found\",$self,\"{\"]"
    mkdir -p elsewhere/one
    mv one/main.c elsewhere/one
    assert_equal "$(json "$state" annotate base --function grow)" "[\"missing\",$self,null]"
    assert_contains "$("$DETSHIM" annotate base --function grow)" 'it was not found, so only the counts are shown; --source DIR'
    assert_equal "$(json "$state" annotate base --function grow --source elsewhere)" "[\"found\",$self,\"{\"]"
    sed 's/sink = 1;/\tsink = 1; \x1b[2J/' elsewhere/one/main.c >one/main.c
    touch -d tomorrow one/main.c
    run -0 "$DETSHIM" annotate base --function grow
    assert_contains "$output" 'it is newer than the build, so its lines may have moved'
    assert_contains "$output" '        sink = 1; \x1b[2J'
    head -n 18 elsewhere/one/main.c >one/main.c
    assert_equal "$(json "$state" annotate base --function grow)" "[\"different\",$self,null]"
    rm one/main.c
    mkfifo one/main.c
    assert_equal "$(json "$state" annotate base --function grow)" "[\"missing\",$self,null]"
}

@test "annotate names what it lacks" {
    refuses 1 "no function that ran matches 'shrink'" annotate base --function shrink
    refuses 1 "is in a file that matches 'ain.c'" annotate base --file ain.c
    profile none plain one
    refuses 1 'plain has no profile; record it with `detshim run --profile lines`' annotate base plain
    strip --strip-debug one/program
    profile lines stripped one
    assert_contains "$("$DETSHIM" annotate stripped --function grow)" 'this code has no debug information'
}
