# For tests of an installed detshim. Each starts in a folder that every user can write in.

setup() {
    common_setup
    unset PREFIX LIBDIR DESTDIR
    OUTSIDE=$(mktemp -d /tmp/detshim-test.XXXXXX)
    chmod 777 "$OUTSIDE"
    cd "$OUTSIDE" || return
}

teardown() {
    rm -rf "$OUTSIDE"
}

# make_here TARGET [VARIABLE=VALUE...]: in the checkout, with what is built already.
make_here() {
    make -s -C "$ROOT" --old-file=all BUILD="$BUILD" "$@"
}

# as_user COMMAND...: without root's privileges or the tests' environment.
as_user() {
    local become=()
    [ "$(id -u)" -ne 0 ] || become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    "${become[@]}" env -i PATH=/usr/bin:/bin HOME="$OUTSIDE" "$@"
}

# assert_does_main_job PREFIX: an ordinary user records a marked program in both ways.
assert_does_main_job() {
    local DETSHIM=$1/bin/detshim
    as_user mkdir job
    cp "$ROOT/docs/examples/markers.c" job
    cc -O2 -g -I "$1/include" job/markers.c -o job/markers
    chmod a+rx job/markers
    run -0 --separate-stderr as_user "$DETSHIM" run -n 2 -o job/runs -- job/markers
    assert_equal "$output" $'999\n999'
    assert_lacks "$stderr" "cannot be loaded"
    assert_query report job/runs/0001 '.complete and INDEX(.regions[]; .name).sort.calls == 3 and
        any(.sites[].stack[1:][]; .function == "main" and (.file | endswith("markers.c")))'
    [ "$(uname -m)" = x86_64 ] || return 0
    for number in 1 2; do
        as_user LD_LIBRARY_PATH="$1/lib" LD_PRELOAD=libdetshim.so DETSHIM_DIR="job/bare/$number" \
            DETSHIM_COUNTER=instructions:soft job/markers
    done
    assert_no_noise job/bare
}
