#!/bin/sh
set -e
export DETSHIM_QUIET=1
env LD_PRELOAD="$SHIM" DETSHIM_DIR=stacks "$ARM64_PROGRAMS/stacks" 2>stacks.err
env LD_PRELOAD="$SHIM" DETSHIM_DIR=running DETSHIM_COUNTER=cycles:u \
    "$PROGRAMS/counted" abandon-running 1000000
env LD_PRELOAD="$SHIM" DETSHIM_DIR=marked-stacks DETSHIM_COUNTER=zero DETSHIM_MARKERS=middle \
    "$ARM64_PROGRAMS/stacks"
env LD_PRELOAD="$SHIM" DETSHIM_DIR=marked DETSHIM_COUNTER=zero DETSHIM_MARKERS='marked::*' \
    "$PROGRAMS/marked-functions" "$PROGRAMS/marked-functions.so" >marked.txt 2>&1
env LD_PRELOAD="$SHIM" DETSHIM_DIR=built-in DETSHIM_COUNTER=zero \
    "$PROGRAMS/built-in-allocator" "$PROGRAMS/built-in-allocator.so" >built-in.txt
"$DETSHIM" run --counter zero -o reported -- "$PROGRAMS/counted" allocations 1 5 2>reported.txt
grep -o -w paca /proc/cpuinfo | head -n 1 >signing
