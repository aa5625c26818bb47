# For tests of the reader on traces with known contents. See tests/programs/write-trace.c.

unset COLUMNS

# write FOLDER LINE...: a run from the script's lines. Each run is newer than the one before.
write() {
    written_runs=$((${written_runs:-0} + 1))
    mkdir -p "$1"
    printf '%s\n' "${@:2}" | "$PROGRAMS/write-trace" "$1" "$written_runs"
}

# assert_json COMMAND RUN FILTER EXPECTED
assert_json() {
    assert_equal "$(query "$1" "$2" "$3")" "$4"
}

# assert_warning RUN PART
assert_warning() {
    assert_contains "$(query report "$1" '.warnings[]')" "$2"
}

# refuses STATUS PART ARGUMENT...: detshim prints nothing but one line with PART in it.
refuses() {
    local message status=0
    message=$(timeout "$HANG_LIMIT" "$DETSHIM" "${@:3}" 2>&1) || status=$?
    assert_equal "$status: $message" "$1: $message"
    assert_one_line "$message" "$2"
}

# overwrite FILE OFFSET BYTES: the bytes as printf's %b reads them.
overwrite() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
