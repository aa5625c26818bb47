# `detshim run`: starting programs, and what it says when they cannot be recorded.
# shellcheck disable=SC2016,SC2154 # scripts for sh are quoted; `run` sets $stderr

load helpers
load written

@test "the program keeps its stdout, arguments and status, and the report goes to stderr" {
    run -7 --separate-stderr "$DETSHIM" run sh -c 'printf "%s|" "$@"; exit 7' sh -n 'a b' --json
    assert_equal "$output" '-n|a b|--json|'
    assert_contains "$stderr" 'detshim.out/sh.0001: 1 process, 1 thread, exit status 7'
    "$DETSHIM" run -q --json true 2>json
    assert_equal "$(jq .total json)" "$("$DETSHIM" report --json | jq .total)"
}

@test "every setting has a flag" {
    DETSHIM_SEED=1 "$DETSHIM" run -o run --counter cpu-time --hooks alloc --stack 3 --seed 42 \
        --markers a --markers b --defuse -aslr --random-from plugins --code-cache 1M true
    assert_json report run '.facts | [.counter, .hooks, .stack, .seed, .markers, .aslr, .random_from]' \
        '["cpu-time","alloc","3","42","a,b","on","plugins"]'
}

@test "a bad setting is one line and status 125, and leaves no folder" {
    refuses 125 DETSHIM_STACK run --stack many touch ran
    assert_equal "$(find . -mindepth 1)" ""
}

@test "with no folder to write in, the program runs unrecorded after one warning" {
    touch file
    run -7 "$DETSHIM" run -o file/run sh -c 'exit 7'
    assert_equal "${#lines[@]}" 1
    assert_contains "$output" 'nothing is recorded: cannot write to the folder file/run'
}

@test "a program that cannot be started has the shell's status" {
    touch plain
    refuses 127 'it is not on PATH' run no-such-program
    refuses 126 'Permission denied' run ./plain
}

@test "-n numbers its folders, gives each run the same input and aggregates" {
    require_translator
    echo input >file
    run -0 --separate-stderr "$DETSHIM" run -n 3 -o 'a b' --counter instructions:soft --require-exact cat <file
    assert_equal "$output" $'input\ninput\ninput'
    assert_contains "$stderr" 'the runs are identical'
    assert_equal "$(cd 'a b' && echo *)" '0001 0002 0003'
    run -3 "$DETSHIM" run -n 2 -o 'a b' --counter instructions:soft --require-exact \
        sh -c 'test -e flag || { : >flag; }'
    assert_contains "$output" 'the new ones start at a b/0004'
    assert_contains "$output" '2 runs of sh'
}

@test "a second run into one folder is reported alone, and the first stays" {
    "$DETSHIM" run -q --no-report -o run true
    run -1 "$DETSHIM" run -q -o run false
    assert_contains "$output" 'exit status 1'
    assert_contains "$output" 'holds earlier runs too'
    assert_json aggregate run .runs 2
}

@test "a kill is reported, and a request to stop reaches the program and ends the series" {
    run -137 "$DETSHIM" run sh -c 'kill -KILL $$'
    assert_contains "$output" 'killed by signal 9'
    assert_contains "$output" 'ended abruptly'
    mkfifo started
    "$DETSHIM" run -n 3 -o series sh -c 'echo >started; exec sleep 100' 2>messages 3>&- &
    local status=0
    read -r <started
    kill -TERM $!
    wait $! || status=$?
    assert_equal "$status $(ls series)" '143 0001'
}

@test "without the translator a static program runs, and the reason that it left no trace is given" {
    echo 'int main(void) { return 5; }' | "${CC:-cc}" -static -x c - -o static
    printf '#!%s\n' "$PWD/static" >script
    chmod +x script
    refuses 5 'is statically linked' run --counter zero ./static
    refuses 5 'is statically linked' run --counter zero ./script
    run -5 "$DETSHIM" run --counter zero sh -c 'exec ./static'
    assert_contains "$output" 'left no trace: ./static (from main; it is statically linked'
}

@test "a 32-bit program is explained" {
    require_translator
    printf '%s\n' '.globl _start' '_start: mov $1, %eax; mov $6, %ebx; int $0x80' | as --32 -o small.o
    ld -m elf_i386 small.o -o small
    ./small || [ $? -eq 6 ] || skip "this kernel does not run 32-bit programs"
    refuses 6 'is a 32-bit program' run ./small
}

@test "a set-uid program is explained" {
    cp /usr/bin/id id
    chown 65534 id || skip "only root can give a file away"
    chmod u+s id
    [ "$(./id -u)" = 65534 ] || skip "set-uid has no effect here"
    run -0 "$DETSHIM" run ./id -u
    assert_contains "$output" 'is set-uid'
}

@test "the library is found in an installed prefix, also one with a space, and LD_PRELOAD is kept" {
    mkdir -p 'a prefix'/{bin,lib}
    cp "$DETSHIM" 'a prefix/bin'
    DETSHIM='a prefix/bin/detshim' refuses 125 'cannot find libdetshim.so' run true
    cp "$SHIM" 'a prefix/lib'
    run -0 env LD_PRELOAD=libm.so.6 'a prefix/bin/detshim' run -o run sh -c 'grep -c libm.so /proc/self/maps'
    assert_json report run '[.complete, (.processes | length > 1), .processes[-1].status]' '[true,true,0]'
}

@test "a relative LD_PRELOAD in a folder with a space reaches children that change folder" {
    mkdir -p 'a b/lib'
    cp "$SHIM" 'a b/lib'
    cd 'a b'
    run -0 env LD_PRELOAD=lib/libdetshim.so DETSHIM_QUIET=1 DETSHIM_DIR=run \
        bash -c 'cd /; /bin/true; LD_LIBRARY_PATH=/own printenv LD_LIBRARY_PATH; :'
    assert_matches "$output" '^/own:/.*/a b/lib$'
    assert_json report run '[.complete, ([.processes[].program | sub(".*/"; "")] | unique)]' \
        '[true,["bash","printenv","true"]]'
}
