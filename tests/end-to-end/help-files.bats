#!/usr/bin/env bats
# The man page and the completions, against the command's own help.

load helpers

generate() {
    "$DETSHIM" generate "$ROOT/tools/packaging/$1.in"
}

command_names() {
    "$DETSHIM" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

option_names() {
    "$DETSHIM" "$1" --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'
}

# bash_offers WORD...: for the last word.
bash_offers() {
    local COMP_WORDS=(detshim "$@") COMP_CWORD=$# COMPREPLY
    _detshim || true
    echo "${COMPREPLY[*]}"
}

# zsh_completes LINE: what a tab makes of it, in an interactive shell.
zsh_completes() {
    timeout "$HANG_LIMIT" zsh -f -s "$1" <<'END'
zmodload zsh/zpty
zpty shell 'TERM=dumb zsh -f -i'
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; bindkey -e'
zpty -w shell 'keep() { print -r -- $BUFFER >line; exit }; zle -N keep; bindkey "^T" keep; echo re""ady'
zpty -r shell screen '*ready*'
zpty -w -n shell "$1"$'\t\C-t'
zpty -r shell >/dev/null
END
    cat line
}

@test "the man page has every option of every command, and is valid" {
    generate man >detshim.1
    assert_equal "$(sed -n 's/^\.SS //p' detshim.1)" "$(command_names)"
    for name in $(command_names); do
        assert_equal "$(sed -n "/^\.SS $name\$/,/^\.RE/{/^\.TP/{n;s/\\\\-/-/g;p}}" detshim.1 |
            grep -o -e '--[a-z-]*')" "$(option_names "$name")"
    done
    require_command mandoc
    mandoc -T lint -W error detshim.1
}

@test "bash completes commands, options, values, programs and files" {
    eval "$(generate bash)"
    mkdir base
    touch basket
    assert_equal "$(bash_offers '')" "$(command_names | xargs) --help --version"
    for name in $(command_names); do
        assert_equal "$(bash_offers "$name" --)" "$(option_names "$name" | xargs)"
    done
    assert_equal "$(bash_offers export -f c)" "callgrind chrome csv"
    assert_equal "$(bash_offers report --sort = b)" bytes
    assert_equal "$(bash_offers run -o bas)" base
    assert_equal "$(bash_offers diff base bask)" basket
    assert_contains "$(bash_offers run --counter instructions : soft -n 3 printe)" printenv
    assert_equal "$(bash_offers run -- cat bask)" basket
    assert_equal "$(bash_offers run cat --js)" ""
}

@test "zsh completes commands, options, values, programs and files" {
    require_command zsh
    generate zsh >_detshim
    touch basket
    assert_equal "$(zsh_completes 'detshim agg')" "detshim aggregate "
    assert_equal "$(zsh_completes 'detshim diff --mark')" "detshim diff --markdown "
    assert_equal "$(zsh_completes 'detshim export -f pp')" "detshim export -f pprof "
    assert_equal "$(zsh_completes 'detshim report bas')" "detshim report basket "
    assert_equal "$(zsh_completes 'detshim run -n 3 -- printen')" "detshim run -n 3 -- printenv "
}
