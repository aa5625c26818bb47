#!/usr/bin/env bats
# Threads and processes that take turns. `make test-schedule` has the real programs.

load helpers

THREADS=$PROGRAMS/racing-threads
PROCESSES=$PROGRAMS/racing-processes

setup() {
    common_setup
    require_translator
    unset MAKEFLAGS MAKELEVEL
}

scheduled() {
    record "$1" DETSHIM_DEFUSE=+schedule "${@:2}"
}

# repeats PROGRAM [ARGUMENT...]: three runs agree, with nothing from outside. Leaves them in `runs`.
repeats() {
    rm -rf runs*
    record_runs 3 runs DETSHIM_DEFUSE=+schedule "$@"
    assert_no_noise runs
    assert_query aggregate runs '.exact and .complete and
        (.schedule | .given_up == null and .outside_events.max == 0 and .turns.min == .turns.max)'
    cmp runs.1.out runs.2.out
    cmp runs.1.out runs.3.out
}

@test "threads repeat, however they wait" {
    for scene in $("$THREADS"); do
        repeats "$THREADS" "$scene"
        assert_equal "$(tail -n 1 runs.1.out)" ok
    done
}

@test "processes repeat, however they wait" {
    for scene in $("$PROCESSES" | grep -v deaths); do
        repeats "$PROCESSES" "$scene"
        assert_equal "$(<runs.1.out)" ok
    done
}

@test "a pipeline and make's jobserver repeat" {
    repeats sh -c 'seq 50000 | sort -r | uniq | wc -l; yes | head -n 1'
    assert_equal "$(<runs.1.out)" $'50000\ny'
    printf 'all: a b c\n\t+@$(MAKE) -s d e f\na b c d e f:\n\t@seq 3000 | wc -l; echo $@\n' >Makefile
    repeats make -j3
    assert_equal "$(wc -l <runs.1.out)" 12
}

@test "profiles, hooks, stacks and the cache of translations change no turn" {
    facts='[.total, .schedule, [.threads[].total | numbers]] | select(.[2] != [])'
    fixed=('DETSHIM_DEFUSE=+schedule,+environment' DETSHIM_SEED=3)
    for scene in counter spin timers; do
        scheduled "$scene" "${fixed[@]}" "$THREADS" "$scene" >usual
        usual=$(query report "$scene" -e "$facts")
        for setting in PROFILE=paths HOOKS=none STACK=0 CODE_CACHE=64K MARKERS=add_racily; do
            scheduled "$scene$setting" "${fixed[@]}" "DETSHIM_$setting" "$THREADS" "$scene" >other
            cmp usual other
            assert_equal "$(query report "$scene$setting" "$facts")" "$usual"
        done
    done
}

@test "shared translations change no turn, whether they are cold or warm" {
    facts='[.total, .schedule, [.threads[].total | numbers]] | select(.[2] != [])'
    command="for scene in counter spin counter spin; do $THREADS \$scene | cat; done"
    fixed=(DETSHIM_DEFUSE=all DETSHIM_SEED=3)
    record none "${fixed[@]}" DETSHIM_TRANSLATIONS=none sh -c "$command" >usual
    usual=$(query report none -e "$facts")
    for cache in within-run cold warm; do
        [ $cache = within-run ] || fixed+=("DETSHIM_TRANSLATIONS=$PWD/kept")
        [ $cache != warm ] || [ -n "$(find kept -type f -size +0)" ]
        record $cache "${fixed[@]}" sh -c "$command" >other
        cmp usual other
        assert_equal "$(query report $cache "$facts")" "$usual"
    done
}

@test "a race that shows under a seed shows again under it" {
    cc -O1 -pthread "$ROOT/docs/examples/race.c" -o race
    assert_equal "$(scheduled 0 ./race)" 200000
    for seed in {1..20}; do
        sum=$(scheduled "$seed" DETSHIM_SEED="$seed" ./race) || true
        [ "$sum" -eq 200000 ] || break
    done
    assert_different "$sum" 200000
    assert_equal "$(scheduled again DETSHIM_SEED="$seed" ./race)" "$sum"
}

@test "a spin ends its turn early, and is shown apart" {
    scheduled spin "$THREADS" spin
    assert_query report spin '.total < 10000000 and .schedule.spinning > .total * 0.9'
    assert_matches "$("$DETSHIM" report spin)" 'Turns +[0-9]+ \(instructions in spin loops: [1-9]'
    scheduled work "$THREADS" counter
    assert_query report work '.schedule.spinning == 0'
}

@test "the clock jumps when all wait, to each deadline in turn" {
    assert_equal "$(scheduled run sh -c 'start=$(date +%s)
        (sleep 7200; echo late) & (sleep 3600; echo early) & timeout 5000 sleep 9000; echo $?
        wait; echo $(($(date +%s) - start))')" $'early\n124\nlate\n7200'
}

@test "the clock does not jump while the outside might answer, and its events are named" {
    mkdir runs
    script='read -r -t 100 count; for ((i = 0; i < count; i++)); do :; done; echo $i'
    assert_equal "$( (sleep 0.3 && echo 1) | scheduled runs/1 bash -c "$script")" 1
    assert_equal "$(echo 9 | scheduled runs/2 bash -c "$script")" 9
    assert_query report runs/1 '.schedule | .outside_events > 0 and .outside[0].thread == "main"'
    assert_contains "$(query aggregate runs .suggestions)" 'something outside the run'
}

@test "nor does it jump when the outside is behind an epoll that is itself polled" {
    assert_equal "$( (sleep 0.5 && echo) | scheduled run "$PYTHON" -S -c '
import select
inner = select.epoll()
inner.register(0, select.EPOLLIN)
print(select.select([inner], [], [], 100)[0] == [inner])')" True
}

@test "a process that crashes or is killed with the turn stalls nobody" {
    ulimit -c 0
    assert_equal "$(scheduled inside "$PROCESSES" deaths)" ok
    mkfifo id
    # Only an untranslated process knows a real id.
    scheduled outside sh -c 'sh -c "LD_PRELOAD= sh -c \"echo \\\$PPID\" >id; while :; do :; done"
        echo $?' >out 2>&1 &
    kill -KILL "$(<id)"
    wait $!
    assert_equal "$(tail -n 1 out)" 137
}

@test "a stopped process stalls nobody, and goes on when it is continued" {
    assert_equal "$(scheduled run sh -c 'sh -c "kill -STOP \$\$; echo later" &
        until grep -q "^State:.T" /proc/$!/status; do sleep 0.01; done
        echo first; kill -CONT $!; wait')" $'first\nlater'
}

@test "a parent that waits for its child to stop is told" {
    assert_equal "$(scheduled run perl -MPOSIX -e 'unless ($child = fork) { kill STOP, $$; exit 7 }
        waitpid $child, WUNTRACED; kill CONT, $child; wait; print $? >> 8')" 7
}

@test "a child that is not translated counts as outside" {
    assert_equal "$(scheduled run sh -c 'seq 100000 | env -u LD_PRELOAD cat | wc -l')" 100000
    assert_query report run 'any(.schedule.outside[]; .source == "a process that is not translated")'
}

@test "Ctrl-C reaches a first thread that waits while another works" {
    mkfifo id
    script='
import os, signal, threading
def work():
    os.system("LD_PRELOAD= exec sh -c \"echo \\$PPID\" >real")
    open("id", "w").write(open("real").read())
    while True: pass
signal.signal(signal.SIGINT, signal.default_int_handler)
worker = threading.Thread(target=work, daemon=True)
try:
    worker.start()
    worker.join()
except KeyboardInterrupt:
    print("interrupted")'
    scheduled run "$PYTHON" -c "$script" >out &
    kill -INT "$(<id)"
    wait $!
    assert_equal "$(<out)" interrupted
    assert_query report run 'any(.schedule.outside[]; .source == "a signal")'
}

@test "a signal from outside reaches a parent whose only child computes" {
    mkfifo id
    scheduled run bash -c 'trap "kill \$!; echo caught" USR1; LD_PRELOAD= sh -c "echo \$PPID" >real
        { exec awk "BEGIN { getline id <\"real\"; print id >\"id\"; close(\"id\"); for (;;); }"; } & wait' >out &
    kill -USR1 "$(<id)"
    wait $! || true
    assert_equal "$(<out)" caught
}

@test "when all threads wait for each other, each says where" {
    mkfifo messages
    timeout "$HANG_LIMIT" env LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 DETSHIM_DIR=run \
        DETSHIM_DEFUSE=+schedule "$PYTHON" -c '
import os, threading
thread = threading.Thread(target=os.read, args=(os.pipe()[0], 1))
thread.start()
thread.join()' 2>messages &
    said=$(head -n 2 messages)
    kill $!
    assert_matches "$said" 'every thread waits for another: [0-9]+ \(python3\) is in futex, called from /usr'
    assert_contains "$said" 'is in read'
}

@test "a read that polling calls unready still ends as it does plainly" {
    mkfifo fifo
    assert_equal "$(scheduled run "$PYTHON" -S -c '
import os, termios
fifo = os.open("fifo", os.O_NONBLOCK)
os.set_blocking(fifo, True)
terminal = os.openpty()[1]
modes = termios.tcgetattr(terminal)
modes[3] &= ~termios.ICANON
modes[6][termios.VMIN] = modes[6][termios.VTIME] = 0
termios.tcsetattr(terminal, termios.TCSANOW, modes)
print(os.read(fifo, 1), os.read(terminal, 1))')" "b'' b''"
}

@test "a schedule that must be given up says from where, and the program goes on" {
    run -0 scheduled run sh -c "sleep 0.2 | cat & $HOSTS/trap-flag_x86_64; wait"
    assert_contains "$output" 'the schedule is given up'
    assert_equal "${lines[-1]}" ok
    assert_matches "$(query report run .schedule.given_up)" \
        '^a thread has left the translator, in thread .* after [0-9]+ instructions$'
}

@test "a tracer ends the schedule, and steps its child through system calls" {
    run -0 scheduled run perl -e '($ptrace, $trace_me, $to_next_call) = (101, 0, 24);
        unless ($child = fork) { syscall $ptrace, $trace_me, 0, 0, 0; kill STOP, $$; exit 7 }
        waitpid $child, 0;
        waitpid $child, 0 while syscall($ptrace, $to_next_call, $child, 0, 0) == 0;
        print $? >> 8'
    assert_equal "${lines[-1]}" 7
    assert_contains "$(query report run .schedule.given_up)" 'the program uses ptrace'
}

@test "with all defused, a reader of its own mappings does not see where the run is written" {
    for folder in short a-much-longer-name; do
        record "runs/$folder" DETSHIM_DEFUSE=all cat /proc/self/maps >"$folder"
    done
    assert_contains "$(<short)" /cat
    assert_lacks "$(<short)" libdetshim
    diff short a-much-longer-name
}

@test "with all defused, new files have inode numbers that repeat, however they are asked for" {
    script='
import os
os.mkdir("made")
open("made/file", "w").close()
os.symlink("file", "made/symbolic")
os.link("made/file", "made/hard")
listed = {entry.name: entry.inode() for entry in os.scandir("made")}
assert all(os.lstat("made/" + name).st_ino == listed[name] for name in listed)
assert listed["file"] == listed["hard"] != listed["symbolic"] != os.stat("made").st_ino
print(listed["file"], flush=True)
os.system("stat -c %i made/file")'
    first=$(record first DETSHIM_DEFUSE=all "$PYTHON" -S -c "$script")
    mv made kept
    assert_equal "$(record second DETSHIM_DEFUSE=all "$PYTHON" -S -c "$script")" "$first"
    assert_equal "${first%$'\n'*}" "${first#*$'\n'}"
}

@test "a folder that changes outside the run moves the time of no other file" {
    mkdir quiet busy
    script='LD_PRELOAD= sh -c "sleep 0.05; : >$0/file"
        exec perl -e "open F, q(>first); stat q(busy); open F, q(>second); exec qw(stat -c %y second)"'
    for folder in quiet busy; do
        rm -f first second
        scheduled "$folder.run" sh -c "$script" $folder | grep -o '\.[0-9]*' | cut -c 8- >$folder.out
    done
    assert_matches "$(<quiet.out)" '^[0-9]{3}$'
    cmp quiet.out busy.out
}

@test "it implies clock and pid, and needs the translator" {
    scheduled run true
    assert_query report run '.facts.defuse | test("clock,pid,schedule")'
    run -125 scheduled other DETSHIM_COUNTER=zero true
    assert_one_line "$output" 'cannot defuse schedule'
}
