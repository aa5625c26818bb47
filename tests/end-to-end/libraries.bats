#!/usr/bin/env bats
# What the shim needs of a system: libraries for its own loader, glibc's symbols, and packages.
# shellcheck disable=SC2016,SC2154 # single quotes are for sh; `run` sets $stderr

load helpers
load ../systems/helpers

# change_relocations LIBRARY PYTHON: copies it here, and runs the statement on `info` and `addend`
# of each relocation for a PLT entry.
change_relocations() {
    local path offset size
    path=$(library_path "$1") || return
    cp "$path" .
    read -r offset size < <(readelf -SW "$path" | sed -n 's/.*\.rela\.plt *RELA *[^ ]* //p' | cut -d ' ' -f 1,2)
    "$PYTHON" - "${path##*/}" "$offset" "$size" "$2" <<'END'
import struct, sys
start, size = int(sys.argv[2], 16), int(sys.argv[3], 16)
with open(sys.argv[1], "r+b") as library:
    for at in range(start, start + size, 24):
        library.seek(at + 8)
        info, addend = struct.unpack("<Qq", library.read(16))
        exec(sys.argv[4])
        library.seek(at + 8)
        library.write(struct.pack("<Qq", info, addend))
END
}

@test "the addends that ld -z mark-plt gives to jump slots are not added" {
    require_translator
    change_relocations "$UNWIND" 'addend = 0x1030'
    change_relocations libZydis.so.4 'addend = 0x1030'
    assert_libraries_work
}

@test "a library with an unknown import or relocation is refused, and the program runs" {
    make_false_libunwind 'int absent(char *); static int work(char *text) { return absent(text); }'
    assert_libunwind_is_refused "cannot be loaded: it imports absent, which"
    make_false_libunwind 'static int one(char *text) { return 1; } static void *pick(void) { return one; }
        int work(char *) __attribute__((ifunc("pick")));'
    assert_libunwind_is_refused "cannot be loaded: it has the indirect function work"
    change_relocations "$UNWIND" 'info = info >> 32 << 32 | 250'
    assert_libunwind_is_refused "cannot be loaded: it has a relocation of the unknown type 250"
    echo text >"$UNWIND"
    assert_libunwind_is_refused "cannot be loaded: "
}

@test "a Zydis that is refused gives the reason" {
    require_translator
    local zydis
    zydis=$(basename "$(library_path libZydis.so.4)")
    cc -shared -fPIC -ftls-model=initial-exec -x c - -o "$zydis" <<<'__thread int own; int *f(void) { return &own; }'
    run -125 record_with_local_libraries run DETSHIM_COUNTER=instructions:soft true
    assert_one_line "$output" "$zydis cannot be loaded: it has thread-local variables"
    cc -shared -fno-pic -mcmodel=large -Wl,-z,notext -x c - -o "$zydis" <<<'int own; int *f(void) { return &own; }'
    run -125 record_with_local_libraries run DETSHIM_COUNTER=instructions:soft true
    assert_one_line "$output" "it has relocations in its code"
}

@test "a libunwind that loads but finds no frame is not trusted" {
    make_false_libunwind 'static int work(char *text) { return 0; }'
    assert_libunwind_is_refused "cannot step through a known function"
}

@test "a jemalloc that is linked in and stripped gets its option only if it knows it" {
    local option known
    for known in experimental_tcache_gc tcache_gc_incr_bytes; do
        cc -D_GNU_SOURCE -s -no-pie -x c - -o "$known" <<END
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char **words)
{
    return count > 1 ? puts("$known") + madvise(sbrk(0), 0, 0) + pthread_mutex_trylock((void *)words)
                     : puts(getenv("_RJEM_MALLOC_CONF")) < 0;
}
END
    done
    option=experimental_tcache_gc:false
    assert_matches "$(record a ./experimental_tcache_gc)" "^$option,dirty_decay_ms:-1"
    assert_matches "$(record b ./tcache_gc_incr_bytes)" "^dirty_decay_ms:-1"
}

@test "the library imports nothing newer than glibc 2.28" {
    local newest
    newest=$(readelf -V "$SHIM" | grep -o 'GLIBC_2[0-9.]*' | sort -V | tail -n 1)
    assert_matches "$newest" '^GLIBC_2\.([0-9]|1[0-9]|2[0-8])(\.|$)'
}

@test "make deps says what to do where Zydis is too old, and accepts one from source" {
    require_translator
    grep libzydis "$ROOT/tests/packages/build.txt" >list.txt
    mkdir -p bin old/Zydis && touch old/Zydis/Zydis.h
    printf '#!/bin/sh\necho "$STATE"\n' >bin/dpkg-query
    printf '#!/bin/sh\n' | tee bin/apt-get bin/sudo >bin/apt-cache
    chmod +x bin/*
    local action manage=(env PATH="$PWD/bin:$PATH" "$ROOT/tests/packages/manage")
    for action in check install; do
        STATE=installed CPPFLAGS="-nostdinc -Iold" run -1 "${manage[@]}" $action list.txt
        assert_contains "$output" "detshim needs Zydis 4"
    done
    STATE=absent CPPFLAGS=-nostdinc run -1 "${manage[@]}" install list.txt
    assert_contains "$output" "cmake --install"
    STATE=absent run -0 "${manage[@]}" install list.txt
    assert_equal "$output" ""
}
