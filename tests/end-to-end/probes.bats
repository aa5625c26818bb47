#!/usr/bin/env bats
# The translator's probes, through tests/differential/probe_client_x86_64.c, and its assertions.

load helpers
load ../oracles/stepping
load ../differential/random

# probed [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]: the client's tallies go to probed.tallies.
probed() {
    rm -rf run
    SHIM=$LIBRARIES/tests/differential/${CLIENT:-probed}/libdetshim.so \
        record_soft run LD_BIND_NOW=1 DETSHIM_HOOKS=none "$@" 9>probed.tallies
}

# assert_signals_add_up CALM ONE STORM SIGNALS: in each column of the tallies, the regions named STORM
# come to as many times the region CALM, and for each signal what ONE has beyond CALM. The sum of
# targets, which is the fifth number, is kept to 32 bits.
assert_signals_add_up() {
    awk -v calm="$1" -v one="$2" -v storm="$3" -v signals="$4" '
        { regions[$1]++; for (column = 2; column <= NF; column++) sum[$1, column] += $column }
        END {
            if (!regions[storm] || sum[one, 2] <= sum[calm, 2]) exit 1
            for (column = 2; column <= NF; column++) {
                excess = sum[storm, column] - regions[storm] * sum[calm, column]
                excess -= signals * (sum[one, column] - sum[calm, column])
                if (column == 6 ? excess % 2 ^ 32 : excess) {
                    print storm ": column " column " is off by " excess
                    exit 1
                }
            }
        }' probed.tallies
}

@test "counters, the log, deadlines and stops agree with single-stepping, through faults and flushes" {
    for seed in ${SEEDS:-600}; do
        build_random "$seed"
        step_through ./random 1
        for client in probed:1 far-deadlines:200; do
            "$PYTHON" -B "$ROOT/tests/oracles/steps.py" stepped.raw.steps "${client#*:}" >stepped.tallies
            assert_matches "$(sed -n 2p stepped.tallies)" '^module( [1-9][0-9]+){7}$'
            for size in 512M 64K; do
                CLIENT=${client%:*} probed DETSHIM_CODE_CACHE=$size ./random 1 | diff stepped.out -
                diff stepped.tallies probed.tallies
            done
        done
    done
}

@test "each probe takes effect exactly once in a storm of signals" {
    for seed in ${SEEDS:-610 611}; do
        build_random "$seed"
        probed ./random 4 storm >storm.out
        diff <(./random 4) <(cut -d ' ' -f 1,2 storm.out)
        while read -r kind _ _ signals; do
            assert_signals_add_up "$kind"{,-signal,-storm} "$signals"
        done <storm.out
    done
}

@test "a system call that is answered or repeated counts once, wherever a signal arrives" {
    require_translator
    signals=$(probed "$BUILD/tests/differential/answered-calls_x86_64")
    assert_equal "$(grep -E '^(plain|answered|repeated) ' probed.tallies | cut -d ' ' -f 2- | uniq | wc -l)" 1
    assert_signals_add_up plain signalled signalled-and-repeated 3
    # A region that is the calm one with one signal more.
    awk '{ for (column = 2; column <= NF; column++) value[$1, column] = $column }
        END {
            printf "one"
            for (column = 2; column <= NF; column++)
                printf " %.0f", value["calm", column] + value["signalled", column] - value["plain", column]
            print ""
        }' probed.tallies >one
    cat one >>probed.tallies
    assert_signals_add_up calm one storm "$signals"
}

@test "a stop is made once, however the program comes back from a signal that overtook it" {
    require_translator
    assert_equal "$(probed "$BUILD/tests/differential/overtaken-stops_x86_64")" \
        "return 2 inject 2 setcontext 2 migrate 2 fault-retried 2 fault-abandoned 2"
}

@test "a failed assertion fails a host" {
    require_translator
    run -1 env LIBRARIES="$LIBRARIES/tests/differential/miscounting" \
        "$ROOT/tests/hosts/run" "$HOSTS/errno-preserved" instructions:soft
    assert_matches "$output" 'detshim: .*branches.c:[0-9]+: assertion failed: .*ahead'
}
