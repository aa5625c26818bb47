#!/usr/bin/env bats
# The library as built here, with other releases of glibc, libunwind, jemalloc and ld. See systems.mk.
# shellcheck disable=SC2016,SC2154 # single quotes are for sh; `run` sets $stderr

load ../end-to-end/helpers
load ../end-to-end/counted
load helpers

SYSTEMS=$BUILD/systems
SYSROOT=$SYSTEMS/x86_64-conda-linux-gnu/sysroot

setup() {
    require_translator
    require_command micromamba
    common_setup
}

# old_cc SOURCE OUTPUT [OPTION...]: builds it for glibc 2.28, and to run on that.
old_cc() {
    cc --sysroot="$SYSROOT" -B "$SYSROOT/usr/lib64" -L "$SYSROOT/usr/lib64" -L "$SYSROOT/lib64" \
        -Wl,--dynamic-linker="$SYSROOT/lib64/ld-linux-x86-64.so.2" \
        -Wl,--disable-new-dtags,-rpath="$SYSROOT/lib64:$SYSTEMS/lib" \
        -D_GNU_SOURCE -I "$ROOT" -O1 -g "$ROOT/$1" -o "$2" "${@:3}" -ldl
}

@test "glibc 2.28: runs repeat exactly, with whole stacks" {
    old_cc tests/programs/known-allocations.c program -pthread
    run -0 "$DETSHIM" run -n 3 -o runs --counter instructions:soft -- ./program
    assert_query aggregate runs '.total.min == .total.max and .total.min > 0'
    record_soft old ./program
    record_soft new "$PROGRAMS/known-allocations"
    grep -aq libc-2.28.so old/* || grep -aq "$SYSROOT/lib64/libc.so.6" old/*
    # allocate_stack is inlined in libc, so it shows only where libc has debug information.
    local own='[.sites[] | [.calls, (.stack | map(.function) - ["allocate_stack"] | .[:index("main") + 1])]] | sort'
    assert_query report old '.exact and .complete and .warnings == [] and any(.sites[]; .stack | length > 2)'
    assert_equal "$(query report old "$own")" "$(query report new "$own")"
}

@test "glibc 2.28: hosts that lean on threads, the loader, signals and randomness" {
    local host counter
    for host in allocate-while-loader-locked calls-after-exit-handlers calls-before-constructors \
        cancellation-points deep-binding-and-namespaces dlclose-address-reuse_x86_64 \
        dlopen-relative-to-caller entropy-call-contracts fork-while-threads-allocate \
        load-and-unload-among-threads main-thread-exits-first signal-dispositions thread-endings \
        threads-that-libc-starts vfork-and-posix-spawn; do
        old_cc "tests/hosts/$host.c" "$host" -pthread -lrt -lutil
        [ ! -e "$HOSTS/$host.so" ] || old_cc "tests/hosts/$host.c" "$host.so" -pthread -DPLUGIN -shared -fPIC
        for counter in plain zero instructions:soft; do
            LIBRARIES=$BUILD "$ROOT/tests/hosts/run" "$host" $counter
        done
    done
}

@test "glibc 2.28: libpthread may come with a plugin, whose frames are found" {
    old_cc tests/programs/threads-in-plugin.c program
    old_cc tests/programs/threads-in-plugin.c plugin.so -pthread -DPLUGIN -shared -fPIC
    run -1 grep libpthread < <(readelf -d program)
    local counter
    for counter in zero instructions:soft; do
        record $counter DETSHIM_COUNTER=$counter ./program ./plugin.so
        assert_query report $counter '.complete and .warnings == [] and
            (.threads[] | select(.id == "t1") | .cut_off | not) and
            any(.sites[]; .bytes == 4321 and .stack[0].function == "allocate" and (.stack | length > 1))'
    done
}

@test "glibc 2.28: libpthread's own read is defused, and libdl's dlopen is watched" {
    cat >random.c <<<'#include <fcntl.h>
        #include <unistd.h>
        int main(void) { char bytes[16]; return write(1, bytes, read(open("/dev/urandom", O_RDONLY), bytes, 16)) != 16; }'
    ROOT=$PWD old_cc random.c random -Wl,--no-as-needed -pthread
    assert_equal "$(record a DETSHIM_COUNTER=zero ./random | cksum)" "$(record b DETSHIM_COUNTER=zero ./random | cksum)"
    old_cc tests/hosts/dlopen-relative-to-caller.c program
    old_cc tests/hosts/dlopen-relative-to-caller.c program.so -DPLUGIN -shared -fPIC
    DETSHIM_MARKERS='*' LIBRARIES=$BUILD "$ROOT/tests/hosts/run" program instructions:soft
}

@test "glibc 2.28: a hardware counter follows threads, on the model PMU" {
    require_model
    old_cc tests/programs/counted.c counted -pthread
    "$BUILD/tests/pmu/model-pmu" --skip-to-read --interrupts 400 -- env LD_PRELOAD="$SHIM" \
        LD_BIND_NOW=1 DETSHIM_DIR=run DETSHIM_STACK=0 ./counted crowd 100
    assert_equal "$(loop_excess run)" "t1=200 t2=200 t3=200"
    assert_query report run '.counter == "instructions-minus-irqs:u" and all(.threads[]; .cut_off | not)'
}

@test "glibc 2.28: the sources compile with its headers and those of Linux 4.18" {
    cd "$ROOT"
    find shim hooks tools -name '*.c' ! -name '*_aarch64.c' -print0 | xargs -0 cc -fsyntax-only \
        -std=gnu11 --sysroot="$SYSROOT" -idirafter /usr/include -idirafter "/usr/include/$(cc -dumpmachine)" \
        -Werror=implicit-function-declaration -D_GNU_SOURCE -DLIBRARY_FOLDER='""' -DMACHINE='""' -I .
}

@test "libunwind 1.3, whose unw_dyn_info_t is shorter, gives the same stacks" {
    run -1 grep load_offset "$SYSTEMS/include/libunwind-dynamic.h"
    cp "$SYSTEMS/lib/$UNWIND" .
    assert_libraries_work
}

@test "a library that ld has linked with -z mark-plt can call through its PLT" {
    mkdir linker && ln -s "$SYSTEMS/bin/x86_64-conda-linux-gnu-ld" linker/ld
    make_false_libunwind 'static int work(char *text) { return strlen(text) > 1000; }' -B linker \
        -fno-use-linker-plugin -Wl,-z,mark-plt
    assert_matches "$(readelf -rW "$UNWIND")" 'JUMP_SLOT +0+ strlen[^ ]* \+ [1-9a-f]'
    assert_libunwind_is_refused "cannot step through a known function"
}

# total_with_jemalloc FOLDER [VARIABLE=VALUE...] PAUSE
total_with_jemalloc() {
    record_soft "$1" LD_PRELOAD="$SHIM $SYSTEMS/lib/libjemalloc.so.2" DETSHIM_HOOKS=none "${@:2:$#-2}" \
        "$PROGRAMS/timed-churn" "${!#}"
    query report "$1" .total
}

@test "jemalloc 5.3.1 counts the same however much time passes, unless the user says otherwise" {
    assert_equal "$(total_with_jemalloc a 00000)" "$(total_with_jemalloc b 20000)"
    local own=MALLOC_CONF=experimental_tcache_gc:true
    assert_different "$(total_with_jemalloc c $own 00000)" "$(total_with_jemalloc d $own 20000)"
}

@test "jemalloc 5.3.1's option is not handed on to a child with an older one" {
    local show='echo "$MALLOC_CONF"' options=dirty_decay_ms:-1,muzzy_decay_ms:-1,narenas:2 counter
    for counter in "${COUNTERS[@]}"; do
        run -0 record "$counter" DETSHIM_COUNTER="$counter" MALLOC_CONF=narenas:2 \
            LD_PRELOAD="$SHIM $SYSTEMS/lib/libjemalloc.so.2" \
            sh -c "$show"'; LD_PRELOAD=$0 sh -c "$1"' "$SHIM $(library_path libjemalloc.so)" "$show"
        assert_equal "$output" "experimental_tcache_gc:false,$options"$'\n'"$options"
    done
}
