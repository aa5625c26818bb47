#!/usr/bin/env bats
# `make install`, `uninstall`, `deb` and `dist`. tests/install/ has the tests that build afresh.

load helpers
load ../install/outside

@test "installed under a prefix with a space, and then moved, it works for an ordinary user" {
    (umask 077 && make_here install PREFIX="$OUTSIDE/first")
    mv first "moved prefix"
    assert_does_main_job "$OUTSIDE/moved prefix"
}

@test "DESTDIR holds every file, none names it, and uninstall removes them and nothing else" {
    mkdir -p "a stage/opt/d/bin"
    touch "a stage/opt/d/bin/other"
    make_here install DESTDIR="$OUTSIDE/a stage" PREFIX=/opt/d
    assert_equal "$(cd "a stage/opt/d" && find . -type f ! -path '*/doc/*' | LC_ALL=C sort | xargs)" \
        "./bin/detshim ./bin/other ./include/detshim.h ./lib/libdetshim.so ./lib/pkgconfig/detshim.pc \
./share/bash-completion/completions/detshim ./share/man/man1/detshim.1 ./share/zsh/site-functions/_detshim"
    [ -f "a stage/opt/d/share/doc/detshim/docs/markers.md" ]
    run -1 grep -r -l "$OUTSIDE" "a stage"
    export PKG_CONFIG_PATH="a stage/opt/d/lib/pkgconfig"
    assert_equal "$(pkg-config --cflags --libs detshim | xargs)" -I/opt/d/include
    assert_equal "$(pkg-config --variable=preload detshim)" /opt/d/lib/libdetshim.so
    assert_equal "detshim $(pkg-config --modversion detshim)" "$("$DETSHIM" --version)"
    make_here uninstall DESTDIR="$OUTSIDE/a stage" PREFIX=/opt/d
    assert_equal "$(find "a stage" -type f)" "a stage/opt/d/bin/other"
}

@test "LIBDIR is taken only where the command will find the library" {
    run -2 make_here install PREFIX="$OUTSIDE/p" LIBDIR="$OUTSIDE/elsewhere"
    assert_contains "$output" "would not find its library"
    [ ! -e p ]
    make_here install PREFIX="$OUTSIDE/p" LIBDIR="$OUTSIDE/p/lib64"
    run -0 --separate-stderr p/bin/detshim run --no-report -- printenv LD_PRELOAD
    assert_equal "$output" "$(realpath p/lib64/libdetshim.so)"
}

@test "the Debian package depends on the libraries that the shim maps, and its files work" {
    require_command dpkg-shlibdeps
    package=$(make_here deb)
    depends=$(dpkg-deb --field "$package" Depends)
    assert_matches "$depends" 'libc6 \(>= 2\.(2[89]|[3-9][0-9])\).*libdw1.*libunwind8'
    [ "$(uname -m)" != x86_64 ] || assert_contains "$depends" libzydis
    dpkg-deb --raw-extract "$package" root
    grep -q ldconfig root/DEBIAN/triggers
    assert_equal "$(cd root && find usr -name '*.so')" usr/lib/libdetshim.so
    assert_does_main_job "$OUTSIDE/root/usr"
}

@test "the tarball has the sources and nothing built, and comes out the same again" {
    tarball=$(make_here dist)
    cp "$tarball" first.tar.gz
    cmp first.tar.gz "$(make_here dist)"
    name=$(basename "$tarball" .tar.gz)
    tar -t -f first.tar.gz >names
    grep -q -x "$name/shim/exports.map" names
    run -1 grep -v "^$name/" names
    run -1 grep -E "^$name/(build|\.git)/" names
}
