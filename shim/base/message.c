#include "shim/base/message.h"

#include "shim/common/system.h"
#include "shim/common/text.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct stat original_stderr;

void messages_start(void)
{
    SYSTEM_CALL(SYS_fstat, STDERR_FILENO, &original_stderr);
}

static bool stderr_is_unchanged(void)
{
    struct stat now = {0};
    return SYSTEM_CALL(SYS_fstat, STDERR_FILENO, &now) == 0 &&
           now.st_dev == original_stderr.st_dev && now.st_ino == original_stderr.st_ino;
}

/* A closed pipe or a limit on file size raises a signal, which must not reach the program. */
static void write_without_signals(const struct text *line)
{
    const uint64_t mask = system_block_signals();
    const int64_t result = SYSTEM_CALL(SYS_write, STDERR_FILENO, line->data, line->length);
    if (result == -EPIPE || result == -EFBIG) {
        const uint64_t raised = UINT64_C(1) << ((result == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
        SYSTEM_CALL(SYS_rt_sigtimedwait, &raised, 0, &(struct timespec){0}, sizeof raised);
    }
    system_set_signal_mask(mask);
}

void message_print(const char *format, ...)
{
    char buffer[MESSAGE_SIZE];
    struct text line = text_in(buffer, sizeof buffer);
    text_append(&line, "detshim: ");
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&line, format, arguments);
    va_end(arguments);
    /* Values from outside must not break the line. */
    for (size_t i = 0; i < line.length; i++)
        if ((uint8_t)buffer[i] < ' ')
            buffer[i] = '?';
    buffer[line.length++] = '\n';
    if (stderr_is_unchanged())
        write_without_signals(&line);
}

void message_refuse(const char *reason)
{
    message_print("%s", reason);
    for (;;)
        SYSTEM_CALL(SYS_exit_group, EXIT_STATUS_REFUSED);
}
