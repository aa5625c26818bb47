# With DETSHIM_DEFUSE=all, nothing but the binaries and their inputs decides the total.
load helpers

# Another user must be able to read the programs' files and write the runs.
setup() {
    common_setup
    require_translator
    place=$(mktemp -d)
    chmod 777 "$place"
    cd "$place" || return
    mkdir -m 777 work runs tmp
    cp "$SHIM" .
    cd work || return
}

teardown() {
    rm -rf "${place:-}" "${far:-}"
}

# total_with [COMMAND PREFIX...] -- [VARIABLE=VALUE...]: of the array `workload`.
total_with() {
    local prefix=() folder
    while [ "$1" != -- ]; do
        prefix+=("$1")
        shift
    done
    folder=$(mktemp -u "$place/runs/XXXXXX")
    rm -f ../output.o
    timeout -k 2 "$HANG_LIMIT" "${prefix[@]}" env HOME=/nowhere PATH=/usr/bin:/bin \
        TMPDIR="$place/tmp" LD_PRELOAD="$place/libdetshim.so" DETSHIM_DIR="$folder" DETSHIM_QUIET=1 \
        DETSHIM_DEFUSE=all "${@:2}" "${workload[@]}" </dev/null | cat >/dev/null
    query report "$folder" 'if .exact and .complete then .total else error end'
}

assert_one_total() {
    local workload=("$@") expected cpu file
    total_with -- >/dev/null # Python may write its caches
    expected=$(total_with --)
    [ "$expected" -gt 100000 ]
    same() {
        assert_equal "$1: $(total_with "${@:2}")" "$1: $expected"
    }
    same variables -- ADDED="$(printf '%096d' 0)" LANG=C.UTF-8 USER=someone LOGNAME=someone
    same settings -- DETSHIM_HOOKS=none DETSHIM_STACK=3 DETSHIM_CODE_CACHE=64M DETSHIM_KEEP=UNSET
    # On another file system, where there is one.
    far=$(mktemp -d /dev/shm/a-much-longer-path-XXXXXX 2>/dev/null || mktemp -d)
    cp "$SHIM" "$far"
    same path -- LD_PRELOAD="$far/libdetshim.so"
    cpu=$(awk '/^Cpus_allowed_list/ { sub(/.*[-,]/, "", $2); print $2 }' /proc/self/status)
    same taskset taskset -c "$cpu" --
    sleep 1
    for file in "$(command -v "$1")" ./*; do
        dd if="$file" iflag=nocache count=0 status=none
    done
    same "later and cold" --
    # Root is not compared: programs ask whether they run as root, and then do other things.
    if [ "$(id -u)" = 0 ]; then
        expected=$(total_with setpriv --reuid 65534 --regid 65534 --clear-groups --)
        same user setpriv --reuid 1234 --regid 4321 --clear-groups --
    fi
}

@test "Python" {
    cp "$WORKLOADS/seeded.py" .
    assert_one_total "$PYTHON" seeded.py
}

@test "Python, in the first run that reads a file and in the next" {
    local workload=("$PYTHON" -I -S -c 'import posix; open("fresh").read(); posix.stat("fresh")')
    echo text >fresh
    first=$(total_with --)
    assert_equal "$(total_with --)" "$first"
}

@test "Perl" {
    echo 'my %h = map { $_ => [$_] } 1 .. 2000; print join(",", keys %h), rand, time, $$' >script.pl
    assert_one_total perl script.pl
}

@test "Lua" {
    echo 'local t = {} for i = 1, 5000 do t["k" .. i] = {} t[{}] = math.random() end
        for k in pairs(t) do io.write(tostring(k)) end' >script.lua
    assert_one_total lua5.4 script.lua
}

@test "sort" {
    seq 5000 | rev >lines
    assert_one_total sort lines
}

@test "SQLite" {
    echo "select random(), datetime(), count(*) from generate_series(1, 5000) group by value % 7" >query
    assert_one_total sqlite3 -init /dev/null :memory: '.read query'
}

@test "gcc -c" {
    echo 'int twice(int n) { return 2 * n; }' >source.c
    assert_one_total gcc -c source.c -o ../output.o
}
