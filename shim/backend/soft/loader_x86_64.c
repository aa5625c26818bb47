/* Running a launched program's loader under the translator, before the shim that it preloads has
 * started. Nothing is recorded. The loader only has to see the model CPU, since it chooses glibc's
 * routines, and to have its mappings placed. */
#include "shim/backend/soft/soft.h"

#include "shim/backend/soft/queries.h"
#include "shim/syscalls/rules.h"

#include <asm/prctl.h>

/* The second copy of the shim ends this with a getpid that has such an argument, and a place to
 * jump to. The translator's own way out is iretq, which older QEMUs get wrong in user mode. */
static const uint64_t end_mark = UINT64_C(0x6465747368696d21);

static void before_system_call(void *thread, struct translate_system_call *call)
{
    static const uint64_t never_by_loader[] = {SYS_clone, SYS_clone3,       SYS_fork,
                                               SYS_vfork, SYS_rt_sigaction, SYS_exit};
    if (call->number == SYS_getpid && call->arguments[1] == end_mark) {
        SYSTEM_CALL(SYS_arch_prctl, ARCH_SET_GS, 0);
        __builtin_longjmp((void **)call->arguments[2], 1);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(never_by_loader); i++)
        call->needs_own_address |= call->number == never_by_loader[i];
    if (call->needs_own_address)
        return;
    struct syscall_request request = {.arguments = call->arguments};
    syscall_rules_before(thread, call->number, &request);
    call->answered = request.answered;
    call->result = request.answered ? request.result : call->result;
}

static void after_system_call(void *thread, struct translate_system_call *call)
{
    (void)thread, (void)call;
}

static void resuming(void *thread)
{
    (void)thread;
}

static uintptr_t redirect(uintptr_t address)
{
    return address;
}

static void leaving(void *thread, uintptr_t pc, const char *reason)
{
    (void)thread, (void)pc, (void)reason;
}

static bool draw(void *thread, const char *instruction, size_t size,
                 const struct translate_system_call *place,
                 uint64_t *value) /* NOLINT(*-non-const-parameter) */
{
    (void)thread, (void)instruction, (void)size, (void)place, (void)value;
    return false;
}

bool soft_translate_loader(void)
{
    static const struct translate_client client = {
        .redirect = redirect,
        .before_system_call = before_system_call,
        .after_system_call = after_system_call,
        .resuming = resuming,
        .leaving = leaving,
        .draw = draw,
        .query = queries_answer,
    };
    struct thread *const thread =
        soft_prepare() ? NULL : thread_prepare((struct trace_identity){0}, &soft_backend);
    queries_start();
    return thread && translate_start(&client, thread);
}

void soft_end_loader(void)
{
    void *place[5];
    if (!__builtin_setjmp(place))
        SYSTEM_CALL(SYS_getpid, 0, end_mark, place);
}
