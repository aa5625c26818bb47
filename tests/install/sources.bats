#!/usr/bin/env bats
# An ordinary user builds and installs detshim from a clone and from the tarball.

load ../end-to-end/helpers
load outside

# installs_from FOLDER [VARIABLE=VALUE...]
installs_from() {
    # shellcheck disable=SC2088 # the tilde is for make, as a shell other than bash passes it
    as_user make -s -C "$@" install PREFIX='~/.local'
    as_user rm -r "$1"
    assert_does_main_job "$OUTSIDE/.local"
}

@test "from a clone of a git URL" {
    [ -e "$ROOT/.git" ] || skip "these sources are not a git checkout"
    git clone -q --bare --no-local "$ROOT" origin.git
    [ "$(id -u)" -ne 0 ] || chown -R 65534 origin.git
    as_user git clone -q "file://$OUTSIDE/origin.git" clone
    run -2 as_user make -s -C clone install PREFIX=/usr
    assert_contains "$output" "Cannot write in /usr"
    installs_from clone
}

@test "from the tarball, which can make itself again" {
    cp "$(make_here dist)" sources.tar.gz
    as_user tar -x -f sources.tar.gz
    folder=$(echo detshim-*)
    cmp sources.tar.gz "$folder/$(as_user make -s -C "$folder" dist)"
    installs_from "$folder" CFLAGS=-O1
}
