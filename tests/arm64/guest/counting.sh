#!/bin/sh
# Each run goes into a folder of its name, and its messages into NAME.err.
set -e
record() {
    name=$1
    shift
    env LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 DETSHIM_DIR="$name" "$@" 2>"$name.err"
}
counted=$PROGRAMS/counted

record known LD_PRELOAD="$SHIM $ARM64_PROGRAMS/known-lengths_aarch64.so" "$ARM64_PROGRAMS/known-lengths_aarch64"
record moved DETSHIM_MARKERS='first_*' "$ARM64_PROGRAMS/first-instructions_aarch64"
for scenario in loops signals crowd forks forks-unseen spawns descriptors disables abandon-asleep; do
    record "$scenario" "$counted" "$scenario" 5000000 2
done

# A busy rival preempts it, so that pages change between reads and in the middle of them.
mkdir repeated
record repeated/1 "$counted" allocations 30 8000
sh -c 'while :; do :; done' &
record repeated/2 "$counted" allocations 30 8000
kill $!
rm repeated/*.err

"$ARM64_PROGRAMS/rivals" env LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 DETSHIM_DIR=rivals \
    "$counted" loops 1000000 100

# Its registers have 32 bits, and the kernel reloads them every 2^31 counts.
[ "$GUEST" != cortex-a57 ] || record wraps "$counted" loops 1100000000 1

echo 0 >/proc/sys/kernel/perf_user_access
for scenario in allocations crowd forks spawns; do
    record "read-$scenario" "$counted" "$scenario" 5000 2
done
echo 1 >/proc/sys/kernel/perf_user_access
record register-allocations "$counted" allocations 5000 2
