/* What the command says on stderr, and how it ends. */
#ifndef TOOLS_BASE_MESSAGE_H
#define TOOLS_BASE_MESSAGE_H

#include <stdint.h>

enum exit_status {
    STATUS_OK = 0,
    STATUS_BAD_INPUT = 1, /* unreadable or incomparable */
    STATUS_USAGE = 2,
    STATUS_GATE_FAILED = 3,
};

/* Always one line, which starts "detshim: ", whatever bytes the values hold. */
void message_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void message_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Shows how far the work is, once the command has worked for a second and if stderr is a terminal.
 * Cheap enough for every chunk of a trace. */
void progress_show(const char *work, uint64_t done, uint64_t total);
void progress_clear(void);

/* Work that is done in parts, such as the images or threads of a run. */
struct progress {
    const char *work;
    uint64_t total;
    uint64_t done; /* in the parts that are finished */
};

static inline void progress_show_part(const struct progress *progress, uint64_t done_in_part)
{
    progress_show(progress->work, progress->done + done_in_part, progress->total);
}

#endif
