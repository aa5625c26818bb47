#!/bin/sh
set -e
record() {
    LD_PRELOAD=$SHIM DETSHIM_DIR=$1 DETSHIM_COUNTER=$2 DETSHIM_EVENTS=$3 "$PROGRAMS/event-regions" "$4"
}
record registers instructions:u 'inst_retired:u, cycles:u' pipeline
record crowded instructions:u r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u raw-fork
record faults instructions:u page-faults family
echo 0 >/proc/sys/kernel/perf_user_access
record descriptors zero instructions:u pipeline
