# DETSHIM_HOOKS=+valgrind. tests/programs/client-requests_x86_64.c explains the words of a script.

load helpers
load written

REQUESTS=$PROGRAMS/client-requests_x86_64

setup() {
    require_translator
    common_setup
}

# requesting FOLDER [VARIABLE=VALUE...] -- WORD...
requesting() {
    local -a command=("${@:2}")
    record "$1" DETSHIM_HOOKS=+valgrind "${command[@]/#--/$REQUESTS}"
}

# millions RUN [OPTION...]: NAME=CALLS*COUNT for each region, in millions of instructions. That leaves
# the loops, and rounds away the reading of the script.
millions() {
    "$DETSHIM" report --json "$@" |
        jq -r '.regions | sort_by(.name) | map("\(.name)=\(.calls)*\(.total / 1e6 | round)") | join(" ")'
}

# parts [VARIABLE=VALUE...] -- WORD...: the same for a new run, which must have balanced markers.
parts() {
    rm -rf run
    requesting run "$@"
    query report run '.warnings[] | select(test("unbalanced|profile"))'
    millions run
}

M=500000 # rounds for a million instructions

@test "each dump has Callgrind's count, but for a few instructions at its edges" {
    local rounds
    for rounds in 1000 654321; do
        requesting "$rounds" DETSHIM_CALLGRIND=collect-atstart=yes -- "macros=$rounds"
        valgrind -q --tool=callgrind --instr-atstart=no --combine-dumps=yes \
            --callgrind-out-file=callgrind.out "$REQUESTS" "macros=$rounds"
        query report "$rounds" --argjson theirs "$(awk '/^totals:/ { print $2 }' callgrind.out | jq -s .)" \
            'INDEX(.regions[]; .name) as $ours | ["instrumented", "zeroed", "toggled", "dump 4"] |
             to_entries | map($ours[.value].total - $theirs[.key])' >"$rounds.excess"
    done
    cmp 1000.excess 654321.excess
    jq -e 'all(fabs <= 16)' 1000.excess
    assert_equal "$(millions 654321)" 'dump 4=1*5 instrumented=1*1 toggled=1*4 zeroed=1*3'
}

@test "the first start or toggle shows that collection was off, unless a setting says otherwise" {
    assert_equal "$(parts -- $M start $((2 * M)) stop $M start $M stop dump-at=a $M)" 'a=1*3'
    assert_equal "$(parts -- $M toggle $((2 * M)) toggle $M dump)" 'dump 1=1*2'
    assert_warning run 'collect-atstart=no'
    assert_equal "$(parts -- $M start $M toggle $((2 * M)) toggle $M stop)" 'at exit=1*2'
    assert_equal "$(parts -- $((2 * M)) stop $M start $M stop)" 'at exit=1*3'
    assert_equal "$(parts -- $M cache-start $((2 * M)) cache-stop $M)" 'at exit=1*2'
    assert_equal "$(parts DETSHIM_CALLGRIND=instr-atstart=yes -- $M start $((2 * M)) stop)" 'at exit=1*3'
    assert_equal "$(parts DETSHIM_CALLGRIND=collect-atstart=yes -- $M toggle $((4 * M)) toggle $M)" \
        'at exit=1*2'
    assert_query report run '.warnings | all(contains("collect-atstart") | not)'
    assert_equal "$(parts DETSHIM_CALLGRIND=instr-atstart=no -- $M dump-at=a start $M stop dump)" \
        'dump 2=1*1'
}

@test "zero drops what was collected, dumps of one name add up, and the total keeps everything" {
    local script=("$M" dump-at=a $((8 * M)) zero $((2 * M)) dump-at=a $((4 * M)))
    assert_equal "$(parts DETSHIM_DEFUSE=+environment -- "${script[@]}")" 'a=2*3 at exit=1*4'
    record_soft plain DETSHIM_DEFUSE=+environment "$REQUESTS" "${script[@]}"
    assert_equal "$(query report run .total)" "$(query report plain .total)"
    assert_equal "$(millions plain)" ''
    "$DETSHIM" pack -o run.pack run >/dev/null
    assert_equal "$(millions run.pack)" 'a=2*3 at exit=1*4'
}

@test "only the setting makes a program run on Valgrind, and other requests keep their defaults" {
    assert_equal "$(record_soft plain "$REQUESTS" running)" 0
    assert_equal "$(requesting run -- running odd | xargs)" '1 7 9'
    assert_equal "$(millions run)" 'at exit=1*0 dump 1=1*0'
}

@test "start and stop act on every thread, and a toggle on its own" {
    assert_equal "$(parts -- worker order=$M start order=$((2 * M)) $M stop order=$M dump-at=a)" 'a=1*3'
    assert_equal "$(millions run --thread t1)" 'a=0*2'
    assert_equal "$(parts -- start worker order=$M dump-at=a order=$((2 * M)) stop dump-at=b)" \
        'a=1*1 b=1*2'
    assert_equal "$(parts -- worker toggle order=$((2 * M)) $M toggle dump-at=a)" 'a=1*1'
}

@test "a thread that never makes a system call is in each dump for as long as it lasts" {
    requesting run -- spinner spins=100000 start spins=1000000 stop dump-at=a spins=100000 \
        start spins=1000000 stop dump-at=b spins=100000
    "$DETSHIM" report --json --thread t1 run |
        jq -e '[.regions[].total] as $parts | ($parts | length == 2 and min > 1.9e6) and
            .total - ($parts | add) > 5e5'
}

@test "with turns, dumps repeat exactly, and a profile changes none and adds up in each" {
    local profile counts=()
    for profile in none lines paths; do
        requesting "$profile" DETSHIM_DEFUSE=+schedule,+environment DETSHIM_PROFILE="$profile" -- \
            spinner spins=1000 start spins=100000 dump-at=a spins=100000 zero spins=9 stop dump-at=b
        counts+=("$(query report "$profile" '[.regions[] | [.name, .total]]')")
        [ "$profile" = none ] || "$DETSHIM" report --json --top 0 --region a "$profile" |
            jq -e '.total > 2e5 and .total == ([.functions[].self] | add)'
    done
    assert_equal "${counts[1]} ${counts[2]}" "${counts[0]} ${counts[0]}"
}

@test "dumps and the program's own regions may overlap in any way" {
    assert_equal "$(parts DETSHIM_PROFILE=lines -- begin=p $M zero $((2 * M)) end=p $((4 * M)) \
        begin=q $((8 * M)) stop dump-at=a $M end=q)" 'a=1*14 p=1*3 q=1*9'
    "$DETSHIM" report --json --top 0 --region p run | jq -e '.total == ([.functions[].self] | add)'
}

@test "a forked child goes on collecting, into dumps of its own" {
    assert_equal "$(parts -- start $M fork $((2 * M)) stop dump-at=a)" 'a=2*5'
}

@test "translations are shared only with runs that answer requests alike" {
    local hooks
    for hooks in +marker +valgrind +valgrind +marker; do
        record "run$hooks" DETSHIM_COUNTER=instructions:soft DETSHIM_TRANSLATIONS="$PWD/kept" \
            DETSHIM_HOOKS="$hooks" "$REQUESTS" running start $M stop dump-at=a
        find kept -type f | wc -l
    done >answers
    assert_equal "$(xargs <answers)" '0 1 1 2 1 2 0 2'
    assert_no_noise run+valgrind
    assert_equal "$(millions run+valgrind)" 'a=1*1'
}

@test "a run in which nothing was collected says so" {
    assert_equal "$(parts -- $M)" ''
    assert_warning run 'no client request'
}

@test "another counter, or an option that is both yes and no, is refused" {
    refuses 125 'DETSHIM_HOOKS=+valgrind needs the counter instructions:soft' \
        run --hooks +valgrind --counter zero -- true
    run -125 requesting run DETSHIM_CALLGRIND=instr-atstart=yes,instr-atstart=no -- 1
    assert_one_line "$output" 'both yes and no'
}

# benchmarks ARGUMENT...: NAME=MILLIONS for each row of `detshim bench`.
benchmarks() {
    "$DETSHIM" bench --overwrite -o run "$@" >/dev/null || return
    "$DETSHIM" export --format bencher run |
        jq -r 'to_entries | map("\(.key)=\(.value.instructions.value / 1e6 | round)") | join(" ")'
}

# As the Rust library speaks it, and as pytest-codspeed does, which never zeroes.
CODSPEED_SCRIPT=(running 'dump-at=Metadata: test 1.0' "$M" zero start $((2 * M)) stop dump-at=a.rs::first
    "$M" start "$M" toggle "$M" toggle $((2 * M)) stop 'dump-at=a.py::second[1]' "$M")

@test "bench gives a row to each benchmark of CodSpeed's protocol, and to nothing else" {
    assert_equal "$(benchmarks -- "$REQUESTS" --codspeed "${CODSPEED_SCRIPT[@]}")" \
        'a.py::second[1]=3 a.rs::first=2'
    assert_equal "$(benchmarks --harness codspeed --hooks none -- "$REQUESTS" "${CODSPEED_SCRIPT[@]}")" \
        'a.py::second[1]=3 a.rs::first=2'
    run -1 benchmarks --harness codspeed -- "$REQUESTS" 'dump-at=Metadata: test 1.0' "$M"
    assert_contains "$output" 'ran no benchmark'
}

@test "in a project that uses CodSpeed, Node.js gets the runner's variables and flags" {
    local command
    mkdir bin
    cat >bin/node <<SCRIPT
#!/bin/sh
exec "$REQUESTS" start stop "dump-at=\$CODSPEED_ENV \$CODSPEED_RUNNER_MODE \$*"
SCRIPT
    printf '#!/bin/sh\nexec node bench.js\n' >bin/npm
    chmod +x bin/*
    PATH=$PWD/bin:$PATH refuses 1 'no harness' bench -- node bench.js
    echo '{"devDependencies": {"@codspeed/tinybench-plugin": "5"}}' >package.json
    for command in node npm; do
        assert_matches "$(PATH=$PWD/bin:$PATH benchmarks -- "$command" bench.js)" \
            '^runner instrumentation --allow-natives-syntax .*bench.js=0$'
    done
}
