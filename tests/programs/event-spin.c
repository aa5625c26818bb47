/* 4,000 instructions and a handful more, few enough to single-step: libc is never started. */
#include "shim/common/system.h"
#include "tests/events/work.h"

_Noreturn void _start(void);

_Noreturn void _start(void)
{
    spin(2000);
    SYSTEM_CALL(SYS_exit_group, 0);
    __builtin_unreachable();
}
