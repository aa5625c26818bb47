#!/bin/sh
# Every host once under the shim, with instructions:u. `outcomes` gets a line for
# each: its name, its status and its last line of output.
for host in "$HOSTS"/*; do
    case $host in *.so | *.d) continue ;; esac
    set -- "$host"
    [ ! -e "$host.so" ] || set -- "$host" "$host.so"
    mkdir /tmp/host
    (cd /tmp/host && timeout -s KILL 100 env LD_PRELOAD="$SHIM" DETSHIM_QUIET=1 \
        DETSHIM_COUNTER=instructions:u DETSHIM_DIR=/tmp/trace "$@") >/tmp/output 2>"${host##*/}.err"
    status=$?
    if [ $status -eq 77 ]; then
        (cd /tmp/host && "$@") >/dev/null 2>&1
        [ $? -eq 77 ] || status=77-only-under-the-shim
    fi
    echo "${host##*/} $status $(tail -n 1 /tmp/output)" >>outcomes
    rm -rf /tmp/host /tmp/trace
done
