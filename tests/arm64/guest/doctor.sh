#!/bin/sh
set -e
"$DETSHIM" doctor >doctor.txt
"$DETSHIM" doctor --json >allowed.json
echo 0 >/proc/sys/kernel/perf_user_access
"$DETSHIM" doctor --json >switched-off.json
