/* Starts children by fork, by fork and exec, and by posix_spawn, and kills each a little later than
 * the one before, so that the kills fall all over the loader's and the shim's start-up. One more
 * child is certain to die unstarted: it is traced, and so stops at its exec. */
#include "tests/hosts/host.h"

#include <signal.h>
#include <spawn.h>
#include <sys/ptrace.h>

enum { ROUNDS = 60, STEP_MICROSECONDS = 40 };
enum way { BY_FORK, BY_EXEC, BY_SPAWN, WAYS };

static pid_t start(enum way way, char *const *arguments)
{
    pid_t child = 0;
    if (way == BY_SPAWN)
        CHECK(!posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ));
    else if (!(child = fork()))
        way == BY_EXEC ? execv(arguments[0], arguments) : pause();
    CHECK(child > 0);
    return child;
}

static void end(pid_t child)
{
    CHECK(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
}

int main(int argc, char **argv)
{
    char *const arguments[] = {argv[0], argv[0], NULL};
    if (argc > 1)
        pause();
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (enum way way = BY_FORK; way < WAYS; way++) {
            const pid_t child = start(way, arguments);
            usleep(round * STEP_MICROSECONDS / (way == BY_FORK ? 4 : 1));
            end(child);
        }
    }
    const pid_t traced = fork();
    if (!traced) {
        CHECK(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
        execv(arguments[0], arguments);
    }
    CHECK(waitpid(traced, NULL, 0) == traced);
    end(traced);
}
