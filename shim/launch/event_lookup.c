#include "shim/launch/event_lookup.h"

#include "shim/base/mappings.h"
#include "shim/common/system.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_VARIABLES = 8, LONGEST_NAME = 512, NOT_STARTED = 127 };

struct known_events known_events;
static char *const *program_environment;

void event_lookup_start(char *const *environment)
{
    program_environment = environment;
}

/* The kernel's path, unlike the loader's, has symbolic links resolved. */
static void append_own_path(const struct mapping *mapping, void *path)
{
    if ((uintptr_t)append_own_path - mapping->start < mapping->end - mapping->start)
        text_append_span(path, mapping->path);
}

/* In the child. It gets only the variables that it needs, and so not LD_PRELOAD. */
static void become_command(const char *name, int32_t output)
{
    static const char *const places[] = {"detshim", "../bin/detshim", "../../bin/detshim"};
    const char *variables[MAX_VARIABLES + 1] = {0};
    size_t count = 0;
    for (char *const *entry = program_environment; *entry && count < MAX_VARIABLES; entry++)
        if (string_after(*entry, "LIBPFM_FORCE_PMU=") ||
            string_after(*entry, "LIBPFM_DISABLED_PMUS=") ||
            string_after(*entry, "LD_LIBRARY_PATH="))
            variables[count++] = *entry;
    /* The pipe may itself have got a standard descriptor's number. */
    const int64_t copy = SYSTEM_CALL(SYS_fcntl, output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    SYSTEM_CALL(SYS_dup3, copy, STDOUT_FILENO, 0);
    SYSTEM_CALL(SYS_close, STDERR_FILENO);

    char buffer[PATH_MAX];
    struct text path = text_in(buffer, sizeof buffer);
    mappings_visit(append_own_path, &path);
    const size_t folder_length = (size_t)(path_last_part(buffer) - buffer);
    const char *const arguments[] = {buffer, "events", "--answer", "--", name, NULL};
    for (size_t i = 0; folder_length && i < ARRAY_LENGTH(places); i++) {
        path.length = folder_length;
        text_append(&path, places[i]);
        SYSTEM_CALL(SYS_execve, buffer, arguments, variables);
    }
    SYSTEM_CALL(SYS_exit_group, NOT_STARTED);
}

/* Children survive an exec, and the SIGCHLD of one may have merged with that of the command. */
static bool has_ended_child(void)
{
    siginfo_t ended = {0};
    SYSTEM_CALL(SYS_waitid, P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
    return ended.si_pid != 0;
}

/* The program must not find a SIGCHLD of ours when it starts. The answer is written at once, and is
 * small enough for a pipe to keep it whole. */
static bool ask_command(const char *name, struct event_answer *answer)
{
    int32_t ends[2] = {-1, -1};
    if (SYSTEM_CALL(SYS_pipe2, ends, O_CLOEXEC) < 0)
        return false;
    const uint64_t child_signal = UINT64_C(1) << (SIGCHLD - 1);
    const uint64_t mask = system_block_signals();
    uint64_t pending = 0;
    SYSTEM_CALL(SYS_rt_sigpending, &pending, sizeof pending);

    const int64_t child = SYSTEM_CALL(SYS_clone, SIGCHLD);
    if (child == 0)
        become_command(name, ends[1]);
    SYSTEM_CALL(SYS_close, ends[1]);
    const int64_t size = SYSTEM_CALL(SYS_read, ends[0], answer, sizeof *answer);
    SYSTEM_CALL(SYS_close, ends[0]);
    if (child > 0)
        SYSTEM_CALL(SYS_wait4, child);

    if (!(pending & child_signal) && !has_ended_child())
        SYSTEM_CALL(SYS_rt_sigtimedwait, &child_signal, 0, &(struct timespec){0},
                    sizeof child_signal);
    system_set_signal_mask(mask);
    return size == sizeof *answer && answer->version == EVENT_ANSWER_VERSION;
}

static enum event_lookup adopt(const struct event_spec *found, struct event_spec *event)
{
    const uint32_t group = event->group;
    *event = *found;
    event->group = group;
    *event->name = '\0';
    return EVENT_FOUND;
}

enum event_lookup event_lookup(struct span name, struct event_spec *event, struct text *reason)
{
    for (uint32_t index = 0; index < known_events.count; index++)
        if (span_equals_ignoring_case(name, known_events.events[index].name))
            return adopt(&known_events.events[index], event);
    char buffer[LONGEST_NAME];
    struct text argument = text_in(buffer, sizeof buffer);
    text_append_span(&argument, name);
    struct event_answer answer = {0};
    if (argument.overflowed)
        return EVENT_UNKNOWN;
    if (!ask_command(buffer, &answer)) {
        text_append(reason, "libpfm4's names need the `detshim` command beside the library, of "
                            "the same release");
        return EVENT_UNKNOWN;
    }
    if (answer.lookup != EVENT_FOUND) {
        *event = answer.event;
        text_append(reason, answer.reason);
        return answer.lookup == EVENT_INVALID ? EVENT_INVALID : EVENT_UNKNOWN;
    }
    struct text key = text_in(answer.event.name, sizeof answer.event.name);
    text_append_span(&key, name);
    if (!key.overflowed && known_events.count < MOST_KNOWN_EVENTS)
        known_events.events[known_events.count++] = answer.event;
    return adopt(&answer.event, event);
}
