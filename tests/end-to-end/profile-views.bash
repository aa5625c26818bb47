# A small program with known calls, for the tests of what is shown of a profile. It is built
# without optimisation, so that each line and each call is in the binary as it is written.

# write_sources FOLDER
write_sources() {
    mkdir -p "$1"
    cat >"$1/main.c" <<'C'
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

volatile long sink;
void other(void), plugin(void (*callback)(void));

static void helper(void)
{
    for (int turn = 0; turn < 100; turn++)
        sink += turn;
}

void grow(void)
{
    sink = 1;
    for (int turn = 0; turn < 1000; turn++) {
        sink += turn; /* first */
        sink ^= turn + 3 * sink; /* second */
    }
    helper();
}

int odd(int depth);
int even(int depth)
{
    helper();
    return depth == 0 ? 1 : odd(depth - 1) + 1;
}

int odd(int depth)
{
    return even(depth - 1) + 1;
}

void callback(void)
{
    sink++;
}

void *worker(void *unused)
{
    grow();
    return unused;
}

void vary(void)
{
    char turns = 0;
    if (read(0, &turns, 1) == 1)
        while (turns--) sink++; /* noisy */
}

int main(int count, char **words)
{
    grow();
    other();
    even(20);
    plugin(callback);
    callback();
    vary();
    sink = malloc(1) != NULL;
    if (count > 1) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
        pthread_join(thread, NULL);
        if (fork() == 0)
            other();
        else
            wait(NULL);
    }
}
C
    cat >"$1/other.c" <<'C'
extern volatile long sink;

static void helper(void)
{
    for (int turn = 0; turn < 5000; turn++)
        sink += turn;
}

void other(void)
{
    helper();
}
C
    cat >"$1/plugin.c" <<'C'
void plugin(void (*callback)(void))
{
    for (int turn = 0; turn < 7; turn++)
        callback();
}
C
}

# build FOLDER [SED SCRIPT [FILE]]: the sources, with an edit to main.c or FILE, as FOLDER/program.
build() {
    write_sources "$1"
    sed -i "${2:-}" "$1/${3:-main.c}"
    (cd "$1" && cc -g -shared -fPIC plugin.c -o libplugin.so &&
        cc -g -pthread main.c other.c -L. -lplugin -Wl,-rpath,"$PWD" -o program)
}

# profile KIND RUN FOLDER [OPTION...] [-- ARGUMENT...]: records FOLDER/program.
profile() {
    local options=() word
    for word in "${@:4}"; do
        [ "$word" != -- ] || break
        options+=("$word")
    done
    DETSHIM_QUIET=1 "$DETSHIM" run --no-report --profile "$1" -o "$2" "${options[@]}" -- \
        "$3/program" "${@:5+${#options[@]}}" <<<"${INPUT:-}"
}

# line_of TEXT FILE
line_of() {
    grep -n -F "$1" "$2" | cut -d : -f 1
}

# json FILTER ARGUMENT...: jq on what detshim prints with --json. `own` keeps the program's rows.
json() {
    "$DETSHIM" "${@:2}" --json 2>/dev/null | jq -r -c '
        def own: select(.file | test("/(main|other|plugin)\\.c$"));
        def named($name): .functions[] | select(.function == $name);
        def changed: select(.status != "same");
        def base_name: sub(".*/"; "");'"$1"
}
