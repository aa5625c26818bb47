#include "shim/event/command.h"

#include "shim/common/system.h"
#include "shim/event/devices.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_VARIABLES = 8, ANSWER_SIZE = 512, LONGEST_NAME = 512, NOT_STARTED = 127 };

static bool range_holds(const char *range, uint64_t address)
{
    struct span rest = span_of(range);
    struct span first;
    uint64_t start = 0;
    uint64_t end = 0;
    return span_next_item(&rest, "-", &first) && span_to_number_in_base(first, 16, &start) &&
           span_to_number_in_base(rest, 16, &end) && address >= start && address < end;
}

/* The folder of the file that this code was mapped from. */
static struct span find_own_folder(char *buffer, size_t capacity)
{
    struct event_folder mappings;
    event_folder_open(&mappings, "/proc/self/map_files");
    const char *range;
    while ((range = event_folder_next(&mappings)) && !range_holds(range, (uintptr_t)range_holds))
        continue;
    int64_t length =
        range ? SYSTEM_CALL(SYS_readlinkat, mappings.descriptor, range, buffer, capacity) : 0;
    event_folder_close(&mappings);
    while (length > 0 && buffer[length - 1] != '/')
        length--;
    return (struct span){buffer, length > 0 ? (size_t)length : 0};
}

static bool find_command(struct text *path)
{
    static const char *const places[] = {"detshim", "../bin/detshim", "../../bin/detshim"};
    char buffer[PATH_MAX] = "";
    const struct span folder = find_own_folder(buffer, sizeof buffer);
    for (size_t i = 0; folder.length && i < ARRAY_LENGTH(places); i++) {
        *path = text_in(path->data, path->capacity);
        text_format(path, "%.*s%s", (int)folder.length, folder.data, places[i]);
        if (SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path->data, X_OK) == 0)
            return true;
    }
    return false;
}

/* In the child. It gets only the variables that it needs, and so not LD_PRELOAD. */
static void become_command(const char *const *arguments, char *const *environment, int32_t output)
{
    const char *variables[MAX_VARIABLES + 1] = {0};
    size_t count = 0;
    for (; environment && *environment && count < MAX_VARIABLES; environment++)
        if (string_after(*environment, "LIBPFM_FORCE_PMU=") ||
            string_after(*environment, "LIBPFM_DISABLED_PMUS=") ||
            string_after(*environment, "LD_LIBRARY_PATH="))
            variables[count++] = *environment;
    /* The pipe may itself have got a standard descriptor's number. */
    const int64_t copy = SYSTEM_CALL(SYS_fcntl, output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    SYSTEM_CALL(SYS_dup3, copy, STDOUT_FILENO, 0);
    SYSTEM_CALL(SYS_dup3, copy, STDERR_FILENO, 0);
    SYSTEM_CALL(SYS_execve, arguments[0], arguments, variables);
    SYSTEM_CALL(SYS_exit_group, NOT_STARTED);
}

static void read_answer(int32_t input, struct text *answer)
{
    char piece[ANSWER_SIZE] = "";
    for (int64_t got; (got = SYSTEM_CALL(SYS_read, input, piece, sizeof piece)) > 0;)
        text_append_span(answer, (struct span){piece, (size_t)got});
}

/* Children survive an exec, and the SIGCHLD of one may have merged with that of the command. */
static bool has_ended_child(void)
{
    siginfo_t ended = {0};
    SYSTEM_CALL(SYS_waitid, P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
    return ended.si_pid != 0;
}

/* Collects both output streams. The program must not find a SIGCHLD of ours when it starts. */
static void run_command(const char *const *arguments, char *const *environment, struct text *answer)
{
    int32_t ends[2] = {-1, -1};
    if (SYSTEM_CALL(SYS_pipe2, ends, O_CLOEXEC) < 0)
        return;
    const uint64_t child_signal = UINT64_C(1) << (SIGCHLD - 1);
    const uint64_t mask = system_block_signals();
    uint64_t pending = 0;
    SYSTEM_CALL(SYS_rt_sigpending, &pending, sizeof pending);

    const int64_t child = SYSTEM_CALL(SYS_clone, SIGCHLD);
    if (child == 0)
        become_command(arguments, environment, ends[1]);
    SYSTEM_CALL(SYS_close, ends[1]);
    read_answer(ends[0], answer);
    SYSTEM_CALL(SYS_close, ends[0]);
    if (child > 0)
        SYSTEM_CALL(SYS_wait4, child);

    if (!(pending & child_signal) && !has_ended_child())
        SYSTEM_CALL(SYS_rt_sigtimedwait, &child_signal, 0, &(struct timespec){0},
                    sizeof child_signal);
    system_set_signal_mask(mask);
}

static enum event_lookup refuse_further_lookup(struct span name, struct event_spec *event,
                                               struct text *reason)
{
    (void)name;
    (void)event;
    (void)reason;
    return EVENT_UNKNOWN;
}

static enum event_lookup interpret(const char *answer, struct event_spec *event,
                                   struct text *reason)
{
    if (string_after(answer, "detshim: unknown event"))
        return EVENT_UNKNOWN;
    const char *const complaint = string_after(answer, "detshim: bad event '");
    for (const char *at = complaint; at && *at; at++) {
        if (string_after(at, "': ")) {
            text_append_span(reason, span_trim(span_of(string_after(at, "': "))));
            return EVENT_INVALID;
        }
    }
    char unused[1];
    struct text ignored = text_in(unused, sizeof unused);
    struct event_spec numeric;
    const struct event_context context = {.library = refuse_further_lookup};
    if (!string_after(answer, "type=") ||
        !event_parse(&context, span_of(answer), &numeric, &ignored)) {
        text_append(reason, "libpfm4's names were not tried: `detshim` gave no answer");
        return EVENT_UNKNOWN;
    }
    memcpy(event->config, numeric.config, sizeof event->config);
    event->type = numeric.type;
    event->flags = numeric.flags;
    return EVENT_FOUND;
}

enum event_lookup event_command_find(const struct event_context *context, struct span name,
                                     struct event_spec *event, struct text *reason)
{
    char path_buffer[PATH_MAX];
    struct text path = text_in(path_buffer, sizeof path_buffer);
    if (!find_command(&path)) {
        text_append(reason, "libpfm4's names need the `detshim` command beside the library");
        return EVENT_UNKNOWN;
    }
    char name_buffer[LONGEST_NAME];
    struct text argument = text_in(name_buffer, sizeof name_buffer);
    text_append_span(&argument, name);
    if (argument.overflowed || !name.length || name.data[0] == '-')
        return EVENT_UNKNOWN;

    char answer_buffer[ANSWER_SIZE];
    struct text answer = text_in(answer_buffer, sizeof answer_buffer);
    run_command((const char *const[]){path.data, "events", "--numeric", argument.data, NULL},
                context->environment, &answer);
    return interpret(answer.data, event, reason);
}
