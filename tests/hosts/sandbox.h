/* For hosts that install seccomp filters. */
#ifndef TESTS_HOSTS_SANDBOX_H
#define TESTS_HOSTS_SANDBOX_H

#include "tests/hosts/host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
/* After LOAD(nr). */
#define ANSWER(number, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), RETURN(action)
#define ALLOW(name) ANSWER(SYS_##name, SECCOMP_RET_ALLOW)

static inline void install_filter(struct sock_filter *code, size_t length)
{
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){(uint16_t)length, code}));
}

static inline void filter_one_call(uint32_t number, uint32_t action)
{
    struct sock_filter code[] = {LOAD(nr), ANSWER(number, action), RETURN(SECCOMP_RET_ALLOW)};
    install_filter(code, ARRAY_LENGTH(code));
}

/* The status of a child that runs the function, exits with 0, and dumps no core. */
static inline int status_of(void (*function)(void))
{
    const pid_t child = fork();
    if (child)
        return wait_for(child);
    CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    function();
    _exit(0);
}

static inline bool killed_by(int status, int signal)
{
    return WIFSIGNALED(status) && WTERMSIG(status) == signal;
}

#endif
