#!/bin/sh
# Every host under the shim with instructions:u, once. A line for each: name, status, last output.
[ "$GUEST" = max ] || exit 0
for host in "$HOSTS"/*; do
    case $host in *.so | *.d) continue ;; esac
    set -- "$host"
    [ ! -e "$host.so" ] || set -- "$host" "$host.so"
    mkdir /tmp/host
    (cd /tmp/host && timeout -s KILL 60 env LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 \
        DETSHIM_DIR=/tmp/trace "$@") >/tmp/output 2>"${host##*/}.err"
    echo "${host##*/} $? $(tail -n 1 /tmp/output) $(cut -d' ' -f1 /proc/uptime)" >>outcomes
    rm -rf /tmp/host /tmp/trace
done
