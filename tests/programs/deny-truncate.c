/* deny-truncate PROGRAM...: runs it under a seccomp filter that keeps a trace from growing. */
#include "tests/hosts/sandbox.h"

#include <errno.h>

int main(int count, char **words)
{
    CHECK(count > 1);
    filter_one_call(SYS_truncate, SECCOMP_RET_ERRNO | EPERM);
    execvp(words[1], words + 1);
    err(99, "%s", words[1]);
}
