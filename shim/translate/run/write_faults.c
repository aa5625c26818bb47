#include "shim/translate/run/write_faults.h"

#include "shim/common/system.h"
#include "shim/translate/cache/cache.h"
#include "shim/translate/cache/write_protection.h"
#include "shim/translate/run/fault_stack.h"
#include "shim/translate/run/probe_state.h"
#include "shim/translate/run/routines.h"

enum {
    TRAP_PAGE_FAULT = 14,
    PAGE_FAULT_BY_WRITE = 1 << 1, /* in its error code */
};

static enum { NOT_STARTED, STARTED, STOPPED } phase;

bool write_faults_are_expected(void)
{
    return __atomic_load_n(&phase, __ATOMIC_SEQ_CST) == STARTED;
}

bool write_faults_are_stopped(void)
{
    return __atomic_load_n(&phase, __ATOMIC_RELAXED) == STOPPED;
}

bool write_faults_start(void)
{
    if (phase == NOT_STARTED)
        __atomic_store_n(&phase, STARTED, __ATOMIC_SEQ_CST);
    return phase == STARTED;
}

static void stop_under_lock(void)
{
    __atomic_store_n(&phase, STOPPED, __ATOMIC_SEQ_CST);
    write_protection_lift(0, UINTPTR_MAX);
}

void translate_never_protect_code(void)
{
    stop_under_lock();
}

void write_faults_stop(struct translated_thread *thread)
{
    translated_thread_lock(thread);
    stop_under_lock();
    lock_release(&translate_lock);
}

/* For a thread that has a table of handlers of its own, or is the first. A signal that is ignored
 * cannot be caught: exec would not hand that on. */
static void catch_faults(struct translated_thread *thread)
{
    translated_thread_lock(thread);
    if (!signal_catch_always(thread->actions, SIGSEGV))
        stop_under_lock();
    lock_release(&translate_lock);
}

static void restore_mask(struct translated_thread *thread)
{
    struct write_faults *const state = &thread->write_faults;
    if (LIKELY(!state->unblocked))
        return;
    signal_hold_all(&thread->base.signals);
    thread->base.signals.mask |= signal_bit(SIGSEGV);
    state->unblocked = state->prepared = false;
}

void write_faults_resume(struct translated_thread *thread)
{
    struct write_faults *const state = &thread->write_faults;
    if (LIKELY(state->prepared || !write_faults_are_expected()))
        return;
    if (!state->ready)
        catch_faults(thread);
    signal_hold_all(&thread->base.signals);
    state->unblocked |= (thread->base.signals.mask & signal_bit(SIGSEGV)) != 0;
    thread->base.signals.mask &= ~signal_bit(SIGSEGV);
    fault_stack_lend(thread);
    state->prepared = true;
    __atomic_store_n(&state->ready, true, __ATOMIC_RELEASE);
}

void write_faults_before_call(struct translated_thread *thread)
{
    const uint64_t number = thread->call.number;
    restore_mask(thread);
    if (number == SYS_sigaltstack)
        fault_stack_take_back();
    if (number == SYS_sigaltstack || number == SYS_rt_sigprocmask || number == SYS_rt_sigreturn)
        thread->write_faults.prepared = false;
}

void write_faults_leave(struct translated_thread *thread)
{
    write_faults_stop(thread);
    restore_mask(thread);
    fault_stack_take_back();
}

static uint64_t *mask_in(ucontext_t *context)
{
    return (uint64_t *)&context->uc_sigmask;
}

static void show_only_own_faults(struct last_fault *last, const siginfo_t *info, greg_t *frame)
{
    if (signal_is_fault(info) && info->si_signo != SIGSYS) {
        last->trap_number = frame[REG_TRAPNO];
        last->error_code = frame[REG_ERR];
        if (last->trap_number == TRAP_PAGE_FAULT)
            last->address = frame[REG_CR2];
    }
    frame[REG_TRAPNO] = last->trap_number;
    frame[REG_ERR] = last->error_code;
    frame[REG_CR2] = last->address;
}

void write_faults_enter_handler(struct translated_thread *thread, const siginfo_t *info,
                                ucontext_t *context)
{
    show_only_own_faults(&thread->last_fault, info, context->uc_mcontext.gregs);
    if (thread->write_faults.unblocked)
        *mask_in(context) |= signal_bit(SIGSEGV);
    thread->write_faults.prepared = false;
}

/* Returning from the signal gives the thread its mask and its vector registers back. */
_Noreturn static void go_on_in_dispatcher(struct translated_thread *thread, ucontext_t *context,
                                          enum interception interception)
{
    system_block_signals();
    thread->base.signals.held = false;
    thread->write_faults.interception = interception;
    thread->flags &= ~(uint64_t)FLAG_RESUME;
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)routine_after_signal_return;
    routine_signal_return((uintptr_t)context);
}

/* The shim fills some of the program's buffers itself. */
static void lift_for_shim(struct translated_thread *thread, uintptr_t address)
{
    const bool in_cache = thread->in_cache;
    translated_thread_lock(thread);
    write_protection_lift(address, address + 1);
    thread->in_cache = in_cache;
    lock_release(&translate_lock);
}

/* Another thread may have lifted the protection since the fault. So a store is the program's own
 * error only once it has faulted again, with no page protected in between. */
static bool may_be_protection(const struct write_faults *state, const siginfo_t *info,
                              const uint64_t *frame)
{
    const uint64_t epoch = __atomic_load_n(&write_protection_epoch, __ATOMIC_SEQ_CST);
    return epoch && info->si_code == SEGV_ACCERR && frame[REG_ERR] & PAGE_FAULT_BY_WRITE &&
           (state->address != (uintptr_t)info->si_addr || state->epoch != epoch);
}

static void intercept_fault(struct translated_thread *thread, const siginfo_t *info,
                            ucontext_t *context,
                            bool (*recover)(struct translated_thread *thread, uint64_t *frame))
{
    struct write_faults *const state = &thread->write_faults;
    uint64_t *const frame = (uint64_t *)context->uc_mcontext.gregs;
    if (cache_is_revoked((const uint8_t *)frame[REG_RIP]) && recover(thread, frame))
        go_on_in_dispatcher(thread, context, INTERCEPTED_REVOKED);
    if (!may_be_protection(state, info, frame))
        return;
    state->address = (uintptr_t)info->si_addr;
    state->epoch = __atomic_load_n(&write_protection_epoch, __ATOMIC_SEQ_CST);
    if (recover(thread, frame))
        go_on_in_dispatcher(thread, context, INTERCEPTED_STORE);
    lift_for_shim(thread, state->address);
    routine_signal_return((uintptr_t)context);
}

/* One that was sent to a thread that blocks it must stay pending, so it must be blocked indeed. */
_Noreturn static void put_back(struct translated_thread *thread, siginfo_t *info,
                               ucontext_t *context,
                               bool (*recover)(struct translated_thread *thread, uint64_t *frame))
{
    if (!recover(thread, (uint64_t *)context->uc_mcontext.gregs)) {
        signal_defer(&thread->base.signals, info, context);
        routine_signal_return((uintptr_t)context);
    }
    system_block_signals();
    signal_send_again(info);
    *mask_in(context) |= signal_bit(SIGSEGV);
    thread->write_faults.unblocked = false;
    go_on_in_dispatcher(thread, context, INTERCEPTED_SENT);
}

void write_faults_intercept(struct translated_thread *thread, siginfo_t *info, ucontext_t *context,
                            bool (*recover)(struct translated_thread *thread, uint64_t *frame))
{
    const struct signal_actions *const actions = thread ? thread->actions : &signal_actions;
    const bool is_fault = signal_is_fault(info);
    const bool blocked = thread && thread->write_faults.unblocked;
    if (thread && is_fault)
        intercept_fault(thread, info, context, recover);
    if (blocked && !is_fault)
        put_back(thread, info, context, recover);
    if (!blocked && actions->asked[SIGSEGV].handler != (uintptr_t)SIG_DFL)
        return;
    signal_take_default_action(info);
    routine_signal_return((uintptr_t)context);
}

void write_faults_finish(struct translated_thread *thread)
{
    struct write_faults *const state = &thread->write_faults;
    const enum interception interception = state->interception;
    state->interception = INTERCEPTED_NOTHING;
    probes_take_back(thread);
    translated_thread_lock(thread);
    if (interception == INTERCEPTED_STORE)
        write_protection_lift(state->address, state->address + 1);
    if (interception == INTERCEPTED_SENT)
        stop_under_lock();
    lock_release(&translate_lock);
}
