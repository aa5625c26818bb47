#include "tools/doctor/translator.h"

#include "include/detshim.h"
#include "shim/common/system.h"
#include "shim/counter/choose.h"
#include "tools/base/installation.h"
#include "tools/base/memory.h"
#include "tools/launch/folders.h"
#include "tools/reader/trace/events.h"
#include "tools/reader/trace/run_list.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first may hold the loader's work, and the second is the baseline for the others. */
static const uint64_t loop_iterations[] = {1, 1, 1000, 100000, 10000000};
enum { BASELINE_LOOP = 1 };

__attribute__((noinline)) static void run_loop(uint64_t iterations)
{
    detshim_begin("loop");
    hardware_known_loop(iterations);
    detshim_end("loop");
}

void translator_run_loops(void)
{
    const volatile uint64_t *const iterations = loop_iterations; /* one `run_loop` for them all */
    for (size_t loop = 0; loop < ARRAY_LENGTH(loop_iterations); loop++)
        run_loop(iterations[loop]);
}

static void compare_loops(const struct thread *thread, struct self_test *result)
{
    struct cursor cursor;
    cursor_open(&cursor, thread);
    uint64_t overhead = 0;
    size_t loop = 0;
    for (const struct event *event; (event = cursor_next(&cursor));) {
        if (event->kind != EVENT_END || loop == ARRAY_LENGTH(loop_iterations))
            continue;
        const uint64_t expected = loop_iterations[loop] * KNOWN_LOOP_LENGTH;
        if (loop++ <= BASELINE_LOOP)
            overhead = event->gap.count - expected;
        else
            self_test_add(result, expected, (int64_t)(event->gap.count - overhead - expected),
                          event->gap.flags != 0);
    }
}

static bool read_loops(const char *folder, struct self_test *result)
{
    struct run_list runs = run_list_new();
    if (run_folder_count_traces(folder) != 0 && run_list_add(&runs, folder) &&
        runs.items[0]->images[0]->thread_count != 0)
        compare_loops(&runs.items[0]->images[0]->threads[0], result);
    run_list_free(&runs);
    return result->loops != 0;
}

/* Returns an errno if it could not be started. Its stderr goes to the file `messages`. */
static int32_t run_under_library(const char *library, const char *folder, const char *messages)
{
    static char words[][16] = {"detshim", "doctor"};
    static char option[] = "--" LOOPS_OPTION;
    char *const arguments[] = {words[0], words[1], option, NULL};
    const char *const search_path = getenv("LD_LIBRARY_PATH");
    char *const environment[] = {
        string_format("LD_PRELOAD=%s", library),
        string_format("DETSHIM_DIR=%s", folder),
        xstrdup("DETSHIM_COUNTER=instructions:soft"),
        xstrdup("DETSHIM_HOOKS=marker"),
        xstrdup("DETSHIM_QUIET=1"),
        search_path ? string_format("LD_LIBRARY_PATH=%s", search_path) : NULL,
        NULL,
    };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, messages, O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    const int32_t error =
        posix_spawn(&child, "/proc/self/exe", &actions, NULL, arguments, environment);
    while (error == 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    posix_spawn_file_actions_destroy(&actions);
    for (char *const *variable = environment; *variable; variable++)
        free(*variable);
    return error;
}

static void test_in(const char *scratch, const char *library, struct self_test *result,
                    struct text *reason)
{
    char *const folder = string_format("%s/run", scratch);
    char *const messages = string_format("%s/messages", scratch);
    const int32_t error = run_under_library(library, folder, messages);
    char said[512] = "";
    system_read_file(messages, said, sizeof said);
    if (error != 0)
        text_format(reason, "a test program could not be started: %s", strerror(error));
    else if (!read_loops(folder, result))
        text_format(reason, "a test program left no usable trace%s%.*s", *said ? ": " : "",
                    (int)strcspn(said, "\n"), said);
    free(folder);
    free(messages);
}

bool translator_self_test(struct self_test *result, struct text *reason)
{
    *result = (struct self_test){0};
    char *const library = installation_find_library();
    char *const scratch = folder_create_scratch();
    if (!translator_exists)
        text_append(reason, NO_TRANSLATOR);
    else if (!library)
        text_append(reason, "libdetshim.so is not beside the command; run `make`");
    else if (!scratch)
        text_format(reason,
                    "not tested, because no temporary folder could be made (%s); set TMPDIR",
                    strerror(errno));
    else
        test_in(scratch, library, result, reason);
    folder_remove_scratch(scratch);
    free(library);
    return result->loops != 0;
}
