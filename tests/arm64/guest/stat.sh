#!/bin/sh
# The guest has six general counters and one for cycles.
set -e
load=$PROGRAMS/event-load
twelve=r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u,r8:u
"$DETSHIM" stat --json -o alone.json -e instructions:u "$load" spin 200000000
"$DETSHIM" stat --json -o shared.json -I 100 -e "$twelve" "$load" spin 200000000
"$DETSHIM" stat --json -o short.json -e "{$twelve}" "$load" spin 20000000
"$DETSHIM" stat --json -o default.json "$load" spin 1000000 thread 300 child 300
mount -t tracefs tracefs /sys/kernel/tracing
"$DETSHIM" stat --json -o tracepoint.json -e SCHED:sched_process_fork "$load" child 1 child 1
umount /sys/kernel/tracing
"$DETSHIM" events --json --scan 6-9 -- "$load" spin 100000 >scan.json
"$DETSHIM" events --json inst_retired event=0x11 >encoded.json
