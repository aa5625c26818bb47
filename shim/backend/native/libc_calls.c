#include "shim/backend/native/libc_calls.h"

#include "shim/core/process.h"
#include "shim/core/recording.h"
#include "shim/divert/divert.h"
#include "shim/syscalls/rules.h"

static struct syscall_request request_of(struct call *call, uint64_t *arguments)
{
    return (struct syscall_request){
        .rule = call->hook->rule,
        .arguments = arguments,
        .result = (int64_t)call->result,
        .place = call_place(call),
        .entry = instant_of_entry(call),
        .kept = call->kept,
    };
}

static void enter_function(struct thread *thread, struct call *call)
{
    struct syscall_request request = request_of(call, call->arguments);
    if (request.rule->before)
        request.rule->before(thread, &request);
}

static void leave_function(struct thread *thread, struct call *call)
{
    struct syscall_request request = request_of(call, call->arguments);
    request.rule->after(thread, &request);
}

/* syscall() has the number first. No rule looks at a sixth argument. */
static void enter_syscall(struct thread *thread, struct call *call)
{
    const uint64_t number = call->arguments[0];
    if ((number == SYS_exit_group || (number == SYS_exit && recording_ends_with(thread))) &&
        SYSTEM_CALL(SYS_getpid) == process.id)
        recording_end(thread, TRACE_ENDING_IMMEDIATE_EXIT, call->arguments[1]);
    struct syscall_request request = request_of(call, call->arguments + 1);
    syscall_rules_before(thread, number, &request);
}

static void leave_syscall(struct thread *thread, struct call *call)
{
    struct syscall_request request = request_of(call, call->arguments + 1);
    syscall_rules_after(thread, call->arguments[0], &request);
}

void libc_calls_attach(void)
{
    bool watches_syscall = false;
    for (const struct syscall_rule *const *list = syscall_rule_lists; *list; list++) {
        for (const struct syscall_rule *rule = *list; rule->before || rule->after; rule++) {
            watches_syscall |= !rule->libc_only;
            if (rule->symbol)
                divert_in_libc(&(struct hook){.symbol = rule->symbol,
                                              .rule = rule,
                                              .enter = enter_function,
                                              .leave = rule->after ? leave_function : NULL});
        }
    }
    if (watches_syscall)
        divert_in_libc(
            &(struct hook){.symbol = "syscall", .enter = enter_syscall, .leave = leave_syscall});
}
