#!/bin/sh
# With a counter of instructions. Under any other the defused clock follows the real CPU time, of
# which an emulator takes a varying amount.
set -e
export DETSHIM_QUIET=1
for run in 1 2; do
    env LD_PRELOAD="$SHIM" DETSHIM_DIR=/tmp/noise$run \
        DETSHIM_DEFUSE=+clock,+pid "$ARM64_PROGRAMS/noise" >noise$run.txt 2>&1
done
"$ARM64_PROGRAMS/noise" >noise-plain.txt
