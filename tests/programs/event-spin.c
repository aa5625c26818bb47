/* 4,000 instructions and a handful more, few enough to single-step: libc is never started. */
#include "tests/events/work.h"

#include <unistd.h>

_Noreturn void _start(void);

_Noreturn void _start(void)
{
    spin(2000);
    _exit(0);
}
