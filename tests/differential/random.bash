# Builds the random programs of generate_x86_64.c.

DIFFERENTIAL=$BUILD/tests/differential

# build_random SEED [evex]
build_random() {
    require_translator
    echo "seed $1"
    "$DIFFERENTIAL/generate_x86_64" "$@" >random.s
    cc -no-pie -pthread -Wl,-z,now "$DIFFERENTIAL/run_x86_64.o" random.s -ldl -o random
}
