# For runs of tests/programs/counted.c, on the model PMU, under QEMU or on silicon.

# loop_excess RUN: for each thread that has them, how much more a `long` region counted than a
# `short` one, as "THREAD=EXCESS"; or "THREAD=flagged". Several numbers mean that rounds differed.
loop_excess() {
    "$DETSHIM" dump --json "$1" | jq -r -s '
        map(select(.type == "end" and (.name == "short" or .name == "long"))) | group_by(.thread) |
        map(.[0].thread + "=" + if any(.gap_flags) then "flagged" else
            [map(select(.name == "long").gap), map(select(.name == "short").gap)] |
            transpose | map(.[0] - .[1] | tostring) | unique | join(",") end) | join(" ")'
}

# intervals RUN: the main thread's intervals as a JSON array of {count, flagged}. The first and the
# last are left out: where counting starts and ends depends on the counter.
intervals() {
    "$DETSHIM" dump --json "$1" | jq -c -s '
        map(select(.thread == "main" and has("gap")) |
            {count: .gap, flagged: has("gap_flags")},
            (select(has("inner")) | {count: .inner, flagged: has("inner_flags")})) | .[1:-1]'
}
