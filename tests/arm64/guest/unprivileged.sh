#!/bin/sh
set -e
mkdir -p /etc
echo 'user:x:1000:1000::/:/bin/sh' >/etc/passwd
chmod 777 .
allowance=$(cat /proc/sys/kernel/perf_event_mlock_kb)

# Two pages: one for the main thread and one more.
echo 8 >/proc/sys/kernel/perf_event_mlock_kb
su user -c "ulimit -l 0; exec env LD_PRELOAD='$SHIM' DETSHIM_QUIET=1 DETSHIM_DIR=locked \
    '$PROGRAMS/counted' crowd 100" 2>locked.err
echo "$allowance" >/proc/sys/kernel/perf_event_mlock_kb

echo 3 >/proc/sys/kernel/perf_event_paranoid
su user -c "'$DETSHIM' doctor" >paranoid.txt
