# Runs for the tests of exports and pages.
# shellcheck disable=SC2034 # the variables are for the files that load this one

# As write-trace takes it, and as it is shown.
ODD_NAME='=a"b,%0a%1b|</script><!--<img%20src=x>%3b%ff%c3%a9%2012'
ODD_NAME_SHOWN='=a"b,\n\x1b|</script><!--<img src=x>;\xffé 12'

# write_varied FOLDER: threads, processes, recursion, a mark, a draw, a failed call, a stray end,
# and regions that are left open.
write_varied() {
    write "$1" 'module 0 host; module 0 libx.so.1; frame 1 1; frame 2 2; stack 1 1; stack 3 2 1 1' \
        'malloc 1 2 0x10 100 1; begin 4 a; malloc 8 16 0x20 7 2; begin 32 b; malloc 3 5 0 9999 2' \
        'begin 7 a; random 11 13 getrandom 16 1 1 1; mark 17 m; end 19 a; end 64 b; end 23 stray' \
        'realloc 29 31 0x30 500 1 0x10; end 128 a; begin 37 b; begin 41 c; end 43 b; last 47' \
        'thread 2 1 1; thread-name 2 worker; order 1; free 256 512 0x20; begin 53 b; last 59' \
        'process 3 1 2 3; fact program /bin/other; malloc 61 67 0x10 71; last 1024'
}

# write_odd FOLDER COUNT: the odd name is that of a region, a mark, a module, a thread, the program
# and an argument.
write_odd() {
    local name=${ODD_NAME/\//}
    write "$1" "fact argument $ODD_NAME; module 0 $name; frame 1 1; stack 1 1" \
        "begin 1 $ODD_NAME; malloc $2 100 0x10 8 1; mark 0 $ODD_NAME; end 0 $ODD_NAME" \
        "thread 2 1 1; thread-name 2 $ODD_NAME; last 1000" \
        "process 3 1 2 3; fact program $name; last 10000"
}

# assert_browsing: reads a script in which each line that starts with `>` is one that the commands
# should print.
assert_browsing() {
    local script printed
    require_command "${CHROMIUM:-chromium}"
    script=$(cat)
    printed=$(grep -v '^>' <<<"$script" | timeout "$HANG_LIMIT" "$PYTHON" "$ROOT/tests/pages/browse.py")
    diff <(sed -n 's/^> //p' <<<"$script") - <<<"$printed"
}

# page_data FILE FILTER: a jq filter's result on what the page holds.
page_data() {
    sed -n '/^<script id="data"/{n;p;}' "$1" | jq -c "$2"
}
