# What is asked both of commit 44c9fdb, by `record`, and of this build, by promises.bats.

# Reads one command line per line, and prints {question, status, output: [JSON value]} for each.
answers() {
    local words output status
    while read -r -a words; do
        status=0
        output=$("$DETSHIM" "${words[@]}" --json 2>/dev/null </dev/null) || status=$?
        printf '{"question": "%s", "status": %d, "output": [%s]}\n' "${words[*]}" "$status" \
            "${output//$'}\n{'/'},{'}"
    done
}

# shape NAME: the path of every field of the JSON on stdin, but for why this machine lacks something.
shape() {
    jq -r --arg name "$1" \
        '[paths | map(strings) | select(last != "reason") | join(".")] | unique[] | "\($name) \(.)"'
}

# The fields of the output whose values depend on the machine.
live_shapes() {
    "$DETSHIM" pack --json -o again.pack family | shape pack
    "$DETSHIM" run -q --json -o live/one --counter zero true 2>&1 | jq 'del(.facts)' | shape run
    "$DETSHIM" run -q --json -o live/two --counter zero -n 2 true 2>&1 | shape series
    "$DETSHIM" stat --json -o - -e task-clock,page-faults -I 1000 true | shape stat
    "$DETSHIM" events --json --vendor intel r01cb:u | shape event
    "$DETSHIM" events --json --vendor intel | shape layout
    "$DETSHIM" events --json --list page-faults | shape list
    "$DETSHIM" doctor --json | shape doctor
}
