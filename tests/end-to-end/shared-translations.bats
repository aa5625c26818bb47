# Translations that are shared between processes, and kept between runs.
#
# A process that finds a good snapshot has nothing to add, and leaves the file alone. One that finds
# a bad snapshot translates everything and replaces it. So the file's identity shows which happened.

load helpers

setup() {
    require_translator
    common_setup
    STORE=kept/detshim-$(id -u)
}

# kept FOLDER ..., unshared FOLDER ...: as `record_soft`, with and without kept translations.
kept() {
    record_soft "$1" DETSHIM_TRANSLATIONS=kept "${@:2}"
}

unshared() {
    record_soft "$1" DETSHIM_TRANSLATIONS=none "${@:2}"
}

snapshots() {
    find "$STORE" -type f -size +0 -printf '%f %i %T@\n' | sort
}

# build_sum STEP [FLAG...]: a program and a library, whose sizes and addresses do not depend on STEP.
build_sum() {
    echo "int add(int sum) { for (volatile int i = 0; i < 100; i += $1) sum++; return sum; }" >add.c
    echo '#include <stdio.h>
        int add(int);
        int main(void) { int sum = 0; for (volatile int i = 0; i < 100; i += 1) sum++;
                         printf("%d", add(sum)); }' >sum.c
    gcc -O1 -shared -fPIC "${@:2}" add.c -o libadd.so
    gcc -O1 "${@:2}" sum.c -L. -ladd -Wl,-rpath,"$PWD",-z,now -o sum
}

# assert_sum EXPECTED: with the kept translations, `sum` prints that and counts as it does without.
assert_sum() {
    rm -rf runs
    assert_equal "$(unshared runs/1 ./sum)" "$1"
    assert_equal "$(kept runs/2 ./sum)" "$1"
    assert_no_noise runs
}

# assert_cold_equals_warm [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
assert_cold_equals_warm() {
    rm -rf runs kept
    mkdir runs kept
    env "$@" >/dev/null
    unshared runs/1 "$@" >1.out
    kept runs/2 "$@" >2.out
    assert_different "$(snapshots)" ''
    kept runs/3 "$@" >3.out
    cmp 1.out 2.out
    cmp 1.out 3.out
    assert_no_noise runs
}

@test "a warm run uses the snapshot, which is for its owner alone" {
    build_sum 1
    assert_sum 200
    local before
    before=$(snapshots)
    assert_different "$before" ''
    assert_sum 200
    assert_equal "$(snapshots)" "$before"
    assert_equal "$(find "$STORE" -perm /077)" ''
}

@test "cold and warm runs agree in every interval" {
    echo 'int twice(int x) { return 2 * x; }' >twice.c
    assert_cold_equals_warm DETSHIM_DEFUSE=+clock,+pid "$(gcc -print-prog-name=cc1)" -quiet -O2 twice.c -o -
    assert_cold_equals_warm DETSHIM_DEFUSE=all sh -c 'seq 2000 | sort --parallel=2 -r | sort -n | tail -1'
    assert_cold_equals_warm perl -MPOSIX -e 'print floor(2.5)'
}

@test "a snapshot that was made with other settings hides no hook and no marked function" {
    build_sum 1
    local settings
    for settings in DETSHIM_HOOKS=none DETSHIM_STACK=8 DETSHIM_MARKERS=add DETSHIM_MARKERS=main \
        DETSHIM_PROFILE=paths DETSHIM_DEFUSE=all DETSHIM_HOOKS=none; do
        rm -rf runs
        mkdir -p runs kept
        unshared runs/1 $settings ./sum
        kept runs/2 $settings ./sum
        kept runs/3 $settings ./sum
        assert_no_noise runs
    done
}

@test "a snapshot that is cut, damaged or open to others is ignored and replaced" {
    build_sum 1
    kept first ./sum
    local file size harm before
    file=$(find "$STORE" -type f -size +0)
    size=$(stat -c %s "$file")
    breakpoints() { head -c "$2" /dev/zero | tr '\0' '\314' | dd of="$file" bs=64K seek="$1" oflag=seek_bytes conv=notrunc; }
    for harm in "truncate -s 20 $file" "truncate -s -1 $file" "truncate -s +1 $file" \
        "breakpoints 0 8" "breakpoints 16 4" "breakpoints 100 50000" "breakpoints $((size / 2)) 2" \
        "breakpoints $((size - 2)) 2" "chmod g+w $file" "chmod o+r $file"; do
        $harm
        before=$(snapshots)
        assert_sum 200
        assert_different "$(snapshots)" "$before"
        assert_equal "$(stat -c '%s %a' "$file")" "$size 600"
    done
}

@test "a snapshot under another program's name, a link and a FIFO are ignored" {
    build_sum 1
    kept first ./sum
    local file
    file=$(find "$STORE" -type f -size +0)
    mv "$file" good
    kept other /bin/echo
    mv "$(find "$STORE" -type f -size +0)" "$file"
    assert_sum 200
    ln -sf "$PWD/good" "$file"
    assert_sum 200
    [ ! -L "$file" ]
    rm "$file"
    mkfifo -m 600 "$file"
    assert_sum 200
    [ -f "$file" ]
}

@test "another user's snapshot is ignored, and so is another user's folder" {
    [ "$(id -u)" = 0 ] || skip "only root can give a file away"
    build_sum 1
    kept first ./sum
    chown 12345 "$STORE"/*
    assert_sum 200
    assert_equal "$(find "$STORE" -uid 12345)" ''
    rm "$STORE"/*
    chown 12345 "$STORE"
    assert_sum 200
    assert_equal "$(ls "$STORE")" ''
}

@test "a folder that others may write to is not used" {
    build_sum 1
    mkdir -p "$STORE"
    chmod 777 "$STORE"
    assert_sum 200
    assert_equal "$(ls "$STORE")" ''
}

@test "a rebuilt library or program never runs old code, whatever its build id and date say" {
    local id names
    for id in none 0x1234 sha1; do
        rm -rf kept
        build_sum 1 -Wl,--build-id=$id
        touch -d 2020-01-01 sum libadd.so
        assert_sum 200
        names=$(ls "$STORE")
        build_sum 2 -Wl,--build-id=$id
        touch -d 2020-01-01 sum libadd.so
        assert_sum 150
        sed -i 's/i += 1/i += 4/' sum.c
        gcc -O1 -Wl,--build-id=$id sum.c -L. -ladd -Wl,-rpath,"$PWD",-z,now -o sum
        touch -d 2020-01-01 sum
        assert_sum 75
        assert_equal "$(ls "$STORE")" "$names"
    done
}

@test "a call through an import goes where the import now leads" {
    build_sum 1
    local order
    for order in 'int add(int x) { return x + 1; } int sub(int x) { return x - 1; }' \
        'int sub(int x) { return x + 1; } int add(int x) { return x - 1; }'; do
        gcc -O1 -shared -fPIC -x c - -o libadd.so <<<"$order"
        assert_sum "$(./sum)"
    done
    assert_equal "$(./sum)" 99
}

@test "plugins that take each other's place run their own code" {
    local name
    for name in one two; do
        echo "#include <stdio.h>
            void run(void) { for (volatile int i = 0; i < 9; i++) putchar('${name:0:1}'); }" >$name.c
        gcc -O1 -shared -fPIC $name.c -o $name.so
    done
    gcc -x c - -o host -ldl <<<'#include <dlfcn.h>
        int main(int count, char **names) {
            for (int i = 1; i < count; i++) {
                void *plugin = dlopen(names[i], RTLD_NOW);
                ((void (*)(void))dlsym(plugin, "run"))();
                dlclose(plugin);
            }
        }'
    local plugins
    for plugins in './one.so' './two.so ./one.so' './one.so ./two.so ./one.so'; do
        rm -rf run
        # shellcheck disable=SC2086 # a list
        assert_equal "$(kept run ./host $plugins)" "$(./host $plugins)"
    done
}

@test "the snapshots that were used longest ago go when the folder passes its bound" {
    build_sum 1
    mkdir -p "$STORE"
    chmod 700 "$STORE"
    touch kept/notes
    truncate -s 256M "$STORE"/{old,recent}
    touch -d 2020-01-01 "$STORE/old" kept/notes
    touch -d 2021-01-01 "$STORE/recent"
    assert_sum 200
    [ ! -e "$STORE/old" ]
    ls "$STORE/recent" kept/notes
    assert_equal "$(snapshots | wc -l)" 2
}

@test "snapshots leave a small disk to the traces" {
    mkdir disk
    unshare -rm mount -t tmpfs none disk 2>/dev/null || skip "mounting a tmpfs is forbidden here"
    saved_on() {
        unshare -rm sh -ec "mount -t tmpfs -o size=$1 none disk
            '$DETSHIM' run -q --no-report --counter instructions:soft --translations disk -o run$1 true
            find disk -type f -size +0 | wc -l"
    }
    assert_equal "$(saved_on 200M)" 0
    assert_equal "$(saved_on 300M)" 1
}

@test "the processes of a run share translations, which go with the run" {
    local script='/bin/true; /bin/true; find run/.translations/ -type f -size +0 | wc -l'
    assert_different "$(record_soft run sh -c "$script")" 0
    assert_equal "$(find run -name '.translations*')" ''
    rm -r run
    run "$DETSHIM" run -q --no-report --counter instructions:soft -o run sh -c "$script; kill -KILL \$\$"
    assert_matches "${lines[0]}" '^[1-9]'
    assert_equal "$(find run -name '.translations*')" ''
}

@test "the runs of a series share translations, which go with the series" {
    run -0 "$DETSHIM" run -q --no-report --counter instructions:soft -n 2 -o runs \
        find runs/ -path '*/.translations*' -type f -size +0
    assert_equal "${#lines[@]}" 1
    assert_equal "$(find runs -name '.translations*')" ''
}

@test "the program does not see the setting" {
    assert_equal "$(kept one env | grep -c ^DETSHIM_TRANSLATIONS)" 0
    assert_equal "$(kept two env | wc -c)" "$(record_soft three env | wc -c)"
}

@test "a folder that cannot be made is refused before the program starts" {
    touch file
    run -125 --separate-stderr record_soft run DETSHIM_TRANSLATIONS=file/kept echo ran
    assert_equal "$output" ''
    # shellcheck disable=SC2154 # `run` sets it
    assert_one_line "$stderr" 'name another folder in DETSHIM_TRANSLATIONS'
}

@test "later children of a fork find their code translated, and count as the first one does" {
    local faults
    LD_BIND_NOW=1 unshared run "$PROGRAMS/forking-server_x86_64" >faults
    mapfile -t faults <faults
    [ $((3 * faults[9])) -lt $((2 * faults[1])) ]
    assert_query report run '.exact and (.processes[1:] | length == 10 and (map(.total) | unique | length == 1))'
}
