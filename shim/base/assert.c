#include "shim/base/assert.h"

#include "shim/common/system.h"
#include "shim/common/text.h"

#include <signal.h>
#include <unistd.h>

void assertion_failed(const char *file, int32_t line, const char *condition)
{
    char buffer[512];
    struct text message = text_in(buffer, sizeof buffer);
    text_format(&message, "detshim: %s:%d: assertion failed: %s\n", file, line, condition);
    SYSTEM_CALL(SYS_write, STDERR_FILENO, buffer, message.length);
    SYSTEM_CALL(SYS_kill, SYSTEM_CALL(SYS_getpid), SIGKILL);
    __builtin_trap();
}
