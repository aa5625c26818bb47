/* Signals on translated threads.
 *
 * The kernel builds its frame on the program's stack as usual. The entry here rewrites the frame
 * to the state that the program would have had, then translates the program's handler. When that
 * handler returns through rt_sigreturn, the frame is read back, edits and all. */
#include "shim/translate/run/dispatch.h"

#include "shim/base/assert.h"
#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/translate/run/fault_stack.h"
#include "shim/translate/run/probe_state.h"
#include "shim/translate/run/write_faults.h"

#include <string.h>

enum { USER_CODE_SEGMENT = 0x33, STACK_USED_BY_ENTRY = 512 };

static const uint8_t place_in_frame[REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

static void load_state(struct translated_thread *thread, const uint64_t *frame)
{
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        thread->registers[i] = frame[place_in_frame[i]];
    thread->flags = frame[REG_EFL];
    thread->pc = frame[REG_RIP];
}

static void store_state(const struct translated_thread *thread, uint64_t *frame)
{
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        frame[place_in_frame[i]] = thread->registers[i];
    frame[REG_EFL] = thread->flags;
    frame[REG_RIP] = thread->pc;
}

static uintptr_t target_of_next_exit(const struct fragment *fragment, const uint8_t *code)
{
    const struct fragment_exit *branch = cache_exit(fragment->first_exit);
    while (cache.code.base + branch->site <= code)
        branch++;
    ASSERT(branch < cache_exit(fragment->first_exit + fragment->exit_count) &&
           branch->kind == EXIT_BRANCH);
    return branch->target;
}

/* Finishes the branch that was under way. `pc` is where the point says that the program is. */
static uintptr_t repair(uint64_t *frame, enum repair kind, uintptr_t pc)
{
    uint64_t *const top = (uint64_t *)frame[REG_RSP];
    switch (kind) {
    case REPAIR_CALLED:
        top[0] = frame[REG_R10];
        return pc;
    case REPAIR_RETURNED:
        top[-1] = frame[REG_R10];
        return pc;
    case REPAIR_CALLING:
        top[0] = frame[REG_RCX];
        return frame[REG_R10];
    case REPAIR_RETURNING:
        top[0] = frame[REG_R10];
        frame[REG_RSP] += sizeof *top;
        return frame[REG_R10];
    case REPAIR_JUMPING:
        return frame[REG_R10];
    default:
        return pc;
    }
}

static void recover(struct translated_thread *thread, uint64_t *frame, struct point point,
                    uintptr_t pc)
{
    probes_confirm(thread);
    if (!point.r10_live || !point.r11_live)
        thread->base.counter.count = frame[point.r11_live ? REG_R10 : REG_R11];
    thread->base.counter.count -= (uint64_t)point.ahead;
    frame[REG_RIP] = repair(frame, point.repair, pc);
    if (point.spilled)
        frame[place_in_frame[point.spilled]] = thread->registers[point.spilled];
    if (point.repair == REPAIR_READING_KEYS) {
        frame[REG_RAX] = thread->registers[RAX];
        frame[REG_RDX] = thread->registers[RDX];
    }
    if (!point.r10_live)
        frame[REG_R10] = thread->registers[R10];
    if (!point.r11_live)
        frame[REG_R11] = thread->registers[R11];
    load_state(thread, frame);
}

static void recover_from_cache(struct translated_thread *thread, uint64_t *frame)
{
    ASSERT(thread->in_cache);
    const uint8_t *const code = (const uint8_t *)frame[REG_RIP];
    const struct fragment *fragment = NULL;
    const struct point point = cache_find_point(code, &fragment);
    uintptr_t pc = fragment->start + point.offset;
    if (point.repair == REPAIR_TAKEN)
        pc = target_of_next_exit(fragment, code);
    if (point.repair == REPAIR_CODE_IN_R10) {
        const struct point entry = cache_find_point((const uint8_t *)frame[REG_R10], &fragment);
        pc = fragment->start + entry.offset;
    }
    recover(thread, frame, point, pc);
    if (point.repair == REPAIR_NONE || point.repair == REPAIR_STUB_COUNTED)
        thread->pending = probes_effects_at(fragment, point);
}

static bool is_within(uintptr_t pc, const uint8_t *start, const uint8_t *end)
{
    return pc >= (uintptr_t)start && pc < (uintptr_t)end;
}

/* Puts the program's state in both the thread and the frame. False if the thread is at work in the
 * shim, where there is no such state. */
static bool recover_state(struct translated_thread *thread, uint64_t *frame)
{
    const uintptr_t pc = frame[REG_RIP];
    if (is_within(pc, cache.code.base, cache.code.base + cache.code.capacity)) {
        recover_from_cache(thread, frame);
    } else if (is_within(pc, range_returning_start, range_returning_end)) {
        recover(thread, frame, (struct point){.repair = REPAIR_RETURNING, .spilled = RCX}, 0);
    } else if (is_within(pc, range_jumping_start, range_jumping_end)) {
        recover(thread, frame, (struct point){.repair = REPAIR_JUMPING, .spilled = RCX}, 0);
    } else if (pc == (uintptr_t)range_system_call_done) {
        thread->call.result = (int64_t)frame[REG_RAX];
        thread->call_overtaken = true;
        system_calls_complete(thread);
        store_state(thread, frame);
    } else if (is_within(pc, range_saved_start, range_saved_end) ||
               is_within(pc, range_touch_start, range_touch_end) ||
               is_within(pc, range_system_call_start, range_system_call_done) ||
               (thread->faulting && pc == thread->pc)) {
        /* A call that the kernel has rewound, to restart it, has clobbered these two already. */
        if (frame[REG_RCX] == (uintptr_t)range_system_call_done &&
            is_within(pc, range_system_call_start, range_system_call_done)) {
            thread->registers[RCX] = thread->pc + thread->call_length;
            thread->registers[R11] = thread->flags;
        }
        store_state(thread, frame);
    } else {
        return false;
    }
    thread->faulting = false;
    return true;
}

/* A thread that left at an instruction unknown to the decoder is back if the CPU rejects it too. */
static struct translated_thread *readmit(const siginfo_t *info, const uint64_t *frame)
{
    if (info->si_signo != SIGILL || !signal_is_fault(info))
        return NULL;
    const int64_t id = SYSTEM_CALL(SYS_gettid);
    struct translated_thread *thread = translated_thread_first();
    while (thread &&
           !(thread->may_come_back && thread->base.id == id && thread->pc == frame[REG_RIP]))
        thread = translated_thread_next(thread);
    if (!thread)
        return NULL;
    signal_hold_all(&thread->base.signals);
    thread->base.stack_top = thread_base_whole_stack(&thread->base);
    thread->may_come_back = false;
    translated_thread_install(thread);
    translate_client->stayed(thread);
    return thread;
}

static void correct_addresses(siginfo_t *info, uintptr_t interrupted, uintptr_t pc)
{
    if (signal_is_fault(info) && (uintptr_t)info->si_addr == interrupted)
        info->si_addr = (void *)pc;
}

_Noreturn static void run_handler(struct translated_thread *thread, siginfo_t *info,
                                  ucontext_t *context)
{
    const int32_t signal = info->si_signo;
    signal_restore_order(&thread->base.signals, info);
    thread->pc = signal_take_handler(thread->actions, signal);
    thread->signal_frame = context;
    thread->registers[RAX] = 0;
    thread->registers[RDI] = (uint64_t)signal;
    thread->registers[RSI] = (uintptr_t)info;
    thread->registers[RDX] = (uintptr_t)context;
    thread->registers[RSP] = (uintptr_t)context - sizeof(uintptr_t);
    thread->flags &= ~(uint64_t)(FLAG_TRAP | FLAG_DIRECTION | FLAG_RESUME);
    if ((uintptr_t)context - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size) {
        thread->base.signal_stack = context->uc_stack;
        thread->on_signal_stack = true;
    }
    routine_dispatch();
}

/* This runs on the stack that the kernel chose, which may be small. */
static void signal_entry(int signal, siginfo_t *info, void *context)
{
    uint64_t *const frame = (uint64_t *)((ucontext_t *)context)->uc_mcontext.gregs;
    const uintptr_t interrupted = frame[REG_RIP];
    const uintptr_t stack_pointer = frame[REG_RSP];
    struct translated_thread *thread = translated_thread_current();
    /* The kernel leaves this flag to a handler, and the shim's data is not all aligned. */
    if (thread && frame[REG_EFL] & FLAG_ALIGNMENT_CHECK)
        __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() &
                                       ~(uint64_t)FLAG_ALIGNMENT_CHECK);
    if (signal == SIGSEGV)
        write_faults_intercept(thread, info, context, recover_state);
    if (thread && translate_client->admit_signal && !translate_client->admit_signal(thread, info))
        return;
    if (thread && !recover_state(thread, frame)) {
        signal_defer(&thread->base.signals, info, context);
        return;
    }
    if (!thread && !(thread = readmit(info, frame))) {
        translate_client->native_signal(signal, info, context);
        return;
    }
    write_faults_enter_handler(thread, info, context);
    correct_addresses(info, interrupted, thread->pc);
    ucontext_t *const placed = fault_stack_place_frame(
        context, stack_pointer, thread->actions->asked[signal].flags & SA_ONSTACK);
    if (signal == SIGTRAP && info->si_code == TRAP_TRACE && thread->flags & FLAG_TRAP) {
        /* A nop follows each popf, so the step that raised this was the translator's own. */
        thread->in_cache = false;
        dispatch_give_up(thread, "the program single-steps itself with the trap flag");
        return;
    }
    run_handler(thread, (siginfo_t *)((uintptr_t)placed + (uintptr_t)info - (uintptr_t)context),
                placed);
}

void signals_wipe_entry(ucontext_t *frame)
{
    const uintptr_t end = (uintptr_t)frame - sizeof(uintptr_t);
    const uintptr_t room_on_signal_stack = end - (uintptr_t)frame->uc_stack.ss_sp;
    const size_t size = STACK_USED_BY_ENTRY;
    const bool same_page = end % memory_page_size >= size;
    if (room_on_signal_stack >= size && (same_page || system_is_readable(end - size, 1)))
        memset((void *)(end - size), 0, size);
    frame->uc_mcontext.__reserved1[0] = 0;
}

void signals_start(void)
{
    signal_actions.entry = (uintptr_t)signal_entry;
}

void signals_return(struct translated_thread *thread)
{
    const uintptr_t stack_pointer = thread->registers[RSP];
    uint64_t *const frame = (uint64_t *)((ucontext_t *)stack_pointer)->uc_mcontext.gregs;
    /* The frame's mask replaces whatever is held, and a signal that was put off comes again. */
    system_block_signals();
    thread->base.signals.held = false;
    if (!system_is_readable((uintptr_t)frame, sizeof(gregset_t)))
        routine_signal_return(stack_pointer); /* the kernel answers with SIGSEGV */
    thread->base.counter.count += thread->call_counted;
    load_state(thread, frame);
    probes_leave_handler(thread, (const ucontext_t *)stack_pointer);
    if (thread->flags & FLAG_TRAP || (uint16_t)frame[REG_CSGSFS] != USER_CODE_SEGMENT) {
        dispatch_give_up(thread, "a signal handler set the trap flag or another code segment");
        routine_signal_return(stack_pointer);
    }
    thread->flags &= ~(uint64_t)FLAG_RESUME;
    frame[REG_RIP] = (uintptr_t)routine_after_signal_return;
    routine_signal_return(stack_pointer);
}
