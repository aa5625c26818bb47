/* Run-time assertions. They are compiled in only by `make CHECKED=1`, because the usual library
 * never stops a program. The condition must have no side effect. */
#ifndef SHIM_BASE_ASSERT_H
#define SHIM_BASE_ASSERT_H

#include <stdint.h>

#ifndef CHECKED
#define CHECKED 0
#endif

/* Prints the place and the condition, and kills the process with a signal that it cannot catch. */
_Noreturn void assertion_failed(const char *file, int32_t line, const char *condition);

#define ASSERT(condition)                                                                          \
    (!CHECKED || (condition) ? (void)0 : assertion_failed(__FILE__, __LINE__, #condition))

#endif
