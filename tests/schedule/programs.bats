#!/usr/bin/env bats
# With everything defused, each of these gives its usual output and the same intervals in every run.

load ../end-to-end/helpers

PARALLEL=$WORKLOADS/parallel

setup() {
    common_setup
    require_translator
    unset MAKEFLAGS MAKELEVEL
    export TMPDIR=$PWD
    loads=()
    for _ in $(seq "${BUSY_CORES:-$(nproc)}"); do
        timeout 3600 sh -c 'while :; do :; done' >&- 2>&- 3>&- &
        loads+=($!)
    done
}

teardown() {
    [ ${#loads[@]} -eq 0 ] || kill "${loads[@]}"
}

# defused FOLDER [OPTION...] -- PROGRAM [ARGUMENT...]: every run starts with the same descriptors,
# and with the same signals ignored.
defused() {
    local runs=$BATS_TEST_TMPDIR/runs
    timeout -k 2 900 "$DETSHIM" run -q --no-report --defuse all --keep 'RUSTUP_*,CARGO_*' -o "$@" \
        >"$runs.out" 2>"$runs.err" </dev/null || fail "$(<"$runs.err")"
}

# repeats PROGRAM [ARGUMENT...]: PREPARE is a shell command for before each run.
repeats() {
    local number runs=$BATS_TEST_TMPDIR/runs
    sh -c "${PREPARE:-:}"
    "$@" >"$runs.usual" </dev/null
    for number in $(seq "${RUNS:-10}"); do
        sh -c "${PREPARE:-:}"
        defused "$runs/$number" -- "$@"
        cmp "$runs.usual" "$runs.out"
    done
    "$DETSHIM" aggregate --require-exact "$runs"
    assert_query aggregate "$runs" '.schedule | .given_up == null and .turns.min > 3'
}

numbers() {
    seq 300000 | rev >numbers
}

# crate NAME LIBRARY
crate() {
    require_command cargo
    compgen -G "/usr/share/cargo/registry/$2-[0-9]*" >/dev/null || skip "$2 is not installed"
    "$PARALLEL/make-crate" "$1"
}

@test "the scenes of C programs" {
    for program in "$PROGRAMS"/racing-{threads,processes}; do
        for scene in $("$program"); do
            [ "$scene" != deaths ] || continue
            repeats sh -c "$program $scene | tail -n 1"
            rm -r "$BATS_TEST_TMPDIR/runs"
        done
    done
}

@test "OpenMP" {
    cc -O1 -fopenmp "$PARALLEL/openmp.c" -o openmp
    repeats ./openmp
}

@test "zstd -T2" {
    numbers
    repeats zstd -T2 -B512K -9 -c numbers
}

@test "xz -T2" {
    require_command xz
    numbers
    repeats xz -T2 -1 --block-size=400K -c numbers
}

@test "sort --parallel=2" {
    numbers
    LC_ALL=C repeats sort --parallel=2 numbers
}

@test "a pipeline" {
    numbers
    repeats bash -c 'cat numbers | tr 1-5 a-e | gzip -1 | gunzip | grep -c a; yes | head -n 3'
}

@test "a FIFO" {
    numbers
    mkfifo fifo
    repeats sh -c 'cat numbers >fifo & wc <fifo; wait'
}

@test "make -j4" {
    for name in a b c d e f; do
        echo "int $name(int n) { return n * $RANDOM; }" >$name.c
    done
    printf 'all: a.o b.o c.o\n\t+$(MAKE) rest\nrest: d.o e.o f.o\n\tcc -shared *.o -o all.so\n' >Makefile
    PREPARE='rm -f *.o *.so' repeats make -s -j4
}

@test "git clone" {
    require_command git
    git init -q origin
    (cd origin && seq 1000 | split -l 100 && git add . &&
        git -c user.name=name -c user.email=name@example.org commit -q -m first)
    PREPARE='rm -rf copy' repeats git clone -q --no-local origin copy
    diff -r -x .git origin copy
}

@test "asyncio with TCP and subprocesses" {
    repeats "$PYTHON" -B "$PARALLEL/echo.py"
}

@test "rustc with four codegen units" {
    require_command rustc
    PREPARE='rm -f rust-panics' repeats rustc --edition 2021 -O -C codegen-units=4 \
        "$ROOT/tests/hosts/rust-panics.rs"
}

@test "cargo build of a crate with serde_derive" {
    crate derived serde_derive
    PREPARE='rm -rf target' repeats cargo build --offline --quiet
    assert_equal "$(target/debug/derived)" 'origin (0, 0)'
}

@test "rayon" {
    crate stealing rayon
    cargo build --offline --quiet
    repeats target/debug/stealing
}

@test "tokio" {
    crate tasks tokio
    cargo build --offline --quiet
    repeats target/debug/tasks
}

@test "a Python thread pool" {
    repeats "$PYTHON" -B "$PARALLEL/pools.py" threads
}

@test "Python's multiprocessing" {
    repeats "$PYTHON" -B "$PARALLEL/pools.py" processes
}

@test "Ruby" {
    require_command ruby
    repeats ruby "$PARALLEL/queue.rb"
    # Its collector reads the stack conservatively.
    defused unhooked --hooks none -- ruby "$PARALLEL/queue.rb"
    assert_equal "$(query report unhooked .total)" "$(query aggregate "$BATS_TEST_TMPDIR/runs" .total.max)"
}

@test "node" {
    require_command node
    repeats node "$WORKLOADS/tree.js"
}

@test "java" {
    require_command javac
    javac -d . "$WORKLOADS/Compiled.java"
    repeats java Compiled
}

@test "Go" {
    require_command go
    go build -o channels "$PARALLEL/channels.go"
    repeats ./channels
}
