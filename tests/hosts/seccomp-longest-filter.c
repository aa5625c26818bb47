/* Its filter has as many instructions as the kernel takes, and kills for all but a few calls. */
#include "tests/hosts/sandbox.h"

int main(void)
{
    static const struct sock_filter end[] = {ALLOW(brk), ALLOW(write), ALLOW(exit_group),
                                             RETURN(SECCOMP_RET_KILL_PROCESS)};
    static struct sock_filter code[BPF_MAXINSNS];
    for (size_t i = 0; i < BPF_MAXINSNS; i++)
        code[i] = (struct sock_filter)LOAD(nr);
    memcpy(code + BPF_MAXINSNS - ARRAY_LENGTH(end), end, sizeof end);
    churn(1);
    install_filter(code, BPF_MAXINSNS);
    churn(20000);
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
}
