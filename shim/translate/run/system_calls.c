/* Every system call of a translated thread. Most are passed to the kernel as they are; those that
 * concern code, signal handlers, GS or new tasks are made here. */
#include "shim/translate/run/dispatch.h"

#include "shim/common/system.h"
#include "shim/translate/run/hot_code.h"
#include "shim/translate/run/probe_state.h"
#include "shim/translate/run/remapping.h"
#include "shim/translate/run/write_faults.h"

#include <asm/prctl.h>
#include <errno.h>
#include <string.h>

int64_t system_calls_ask_kernel(const struct translate_system_call *call)
{
    struct system_request request = {.number = (int64_t)call->number};
    memcpy(request.arguments, call->arguments, sizeof request.arguments);
    return system_call_as_is(&request);
}

static int64_t change_signal_action(struct translated_thread *thread)
{
    const uint64_t *const argument = thread->call.arguments;
    if (argument[3] != sizeof(uint64_t))
        return -EINVAL;
    struct kernel_action wanted;
    if (argument[1]) {
        if (!system_is_readable(argument[1], sizeof wanted))
            return -EFAULT;
        wanted = *(const struct kernel_action *)argument[1];
        if ((int32_t)argument[0] == SIGSEGV && wanted.handler == (uintptr_t)SIG_IGN)
            write_faults_stop(thread);
    }
    /* This brings in the page for the old action, which must not happen under the lock. */
    if (argument[2])
        SYSTEM_CALL(SYS_rt_sigaction, argument[0], 0, argument[2], argument[3]);
    translated_thread_lock(thread);
    const int64_t result =
        signal_change_action(thread->actions, (int32_t)argument[0], argument[1] ? &wanted : NULL,
                             (struct kernel_action *)argument[2]);
    lock_release(&translate_lock);
    return result;
}

/* The kernel is lent the program's base for the one call. */
static bool access_gs_base(struct translated_thread *thread)
{
    const int32_t operation = (int32_t)thread->call.arguments[0];
    if (operation != ARCH_SET_GS && operation != ARCH_GET_GS)
        return false;
    signal_hold_all(&thread->base.signals);
    gs_base_write(thread->gs_base);
    thread->call.result = system_calls_ask_kernel(&thread->call);
    thread->gs_base = gs_base_read();
    gs_base_write((uintptr_t)thread);
    return true;
}

/* Returns false if the call is for the kernel as it is. */
static bool make_here(struct translated_thread *thread)
{
    struct translate_system_call *const call = &thread->call;
    switch (call->number) {
    case SYS_rt_sigaction:
        call->result = change_signal_action(thread);
        return true;
    case SYS_arch_prctl:
        return access_gs_base(thread);
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
        call->result = tasks_create(thread);
        return true;
    case SYS_exit_group:
        /* The client has ended the process, so no handler may run any more. */
        signal_hold_all(&thread->base.signals);
        call->result = system_calls_ask_kernel(call);
        return true;
    case SYS_rt_sigreturn:
        signals_return(thread);
    case SYS_exit:
        tasks_exit(thread);
    default:
        return remapping_make(thread);
    }
}

/* The client sees a count that includes the call's own instruction. */
static void tell_client(struct translated_thread *thread,
                        void (*callback)(void *thread, struct translate_system_call *call))
{
    const bool yet_to_count = thread->call_counted && !thread->call_overtaken;
    thread->base.counter.count += yet_to_count;
    callback(thread, &thread->call);
    thread->base.counter.count -= yet_to_count;
}

static void report(struct translated_thread *thread)
{
    thread->call_unreported = false;
    remapping_notice_write(thread);
    hot_code_after_call(thread);
    tell_client(thread, translate_client->after_system_call);
}

void system_calls_complete(struct translated_thread *thread)
{
    thread->pc += thread->call_length;
    thread->base.counter.count += thread->call_counted;
    thread->registers[RAX] = (uint64_t)thread->call.result;
    thread->registers[RCX] = thread->pc;
    thread->registers[R11] = thread->flags;
}

void system_calls_finish(struct translated_thread *thread)
{
    report(thread);
    if (thread->call.repeat) {
        probes_take_back(thread);
        return;
    }
    system_calls_complete(thread);
    probes_confirm(thread);
}

/* The handler's frame was written before the client could be asked, so it is corrected here. */
void system_calls_finish_before_handler(struct translated_thread *thread)
{
    greg_t *const frame = thread->signal_frame->uc_mcontext.gregs;
    const uint64_t number = thread->call.number;
    report(thread);
    if (!thread->call_overtaken)
        return;
    if (thread->call.repeat) {
        frame[REG_RAX] = (greg_t)number;
        frame[REG_RIP] = (greg_t)thread->call.pc;
        thread->base.counter.count -= thread->call_counted;
    } else {
        frame[REG_RAX] = thread->call.result;
        probes_confirm(thread);
    }
}

void system_calls_make(struct translated_thread *thread, uint8_t length, bool counted)
{
    const uint64_t *const registers = thread->registers;
    struct translate_system_call *const call = &thread->call;
    *call = (struct translate_system_call){
        .number = (uint32_t)registers[RAX],
        .arguments = {registers[RDI], registers[RSI], registers[RDX], registers[R10], registers[R8],
                      registers[R9]},
        .result = -EINTR,
        .pc = thread->pc,
        .stack_pointer = registers[RSP],
        .frame_pointer = registers[RBP],
    };
    __atomic_store_n(&thread->in_cache, false, __ATOMIC_RELEASE);
    thread->call_length = length;
    thread->call_counted = counted;
    thread->call_overtaken = false;
    probes_hand_over_log(thread);
    hot_code_before_call(thread);
    PROBE_CLIENTS_NOTIFY(reach_system_call, thread);
    tell_client(thread, translate_client->before_system_call);
    if (call->needs_own_address)
        dispatch_leave(thread, "a seccomp filter must see the address of this system call");
    if (call->answered && call->repeat) {
        /* A call that the kernel restarts has clobbered these. */
        thread->registers[RCX] = thread->pc + length;
        thread->registers[R11] = thread->flags;
        probes_take_back(thread);
        dispatch_continue(thread);
    }
    if (call->answered || make_here(thread)) {
        hot_code_after_call(thread);
        system_calls_complete(thread);
        probes_confirm(thread);
        dispatch_continue(thread);
    }
    thread->call_unreported = true;
    routine_system_call();
}
