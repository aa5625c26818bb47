/* hook_gate serves untranslated threads. The translator never runs it, and calls gate_handle. */
#include "shim/gate.h"

#include "shim/children.h"
#include "shim/handlers.h"
#include "shim/hooks.h"
#include "shim/process.h"
#include "shim/thread_life.h"
#include "shim/trace/file.h"

CHECK_OFFSET(struct call, arguments, CALL_ARGUMENT(0));
CHECK_OFFSET(struct call, hook, CALL_HOOK);
CHECK_OFFSET(struct call, target, CALL_TARGET);
CHECK_OFFSET(struct call, result, CALL_RESULT);
CHECK_OFFSET(struct call, frame_pointer, CALL_FRAME_POINTER);
CHECK_OFFSET(struct call, return_address, CALL_RETURN_ADDRESS);
_Static_assert(sizeof(struct call) % 16 == 0, "the stack stays aligned");

/* A bound on how far below a call the gate and the counter reach on the program's stack. */
enum { STACK_USED_WHILE_BUSY = 512 };

struct gate_overhead gate_overhead;

void gate_handle(struct thread *thread, struct call *call, uintptr_t side)
{
    const struct hook *const hook = call->hook;
    if (side == GATE_LEAVE) {
        if (!call->ignored && hook->leave)
            hook->leave(thread, call);
        return;
    }
    call->target = hook->real;
    call->count = thread->counter.count;
    call->interrupts = thread->counter.interrupts;
    call->flags = thread->counter.flags;
    call->ignored = false;
    if (hook->enter)
        hook->enter(thread, call);
    /* A trampoline that is passed by has neither the program's instructions nor its own jump. */
    if (call->target == hook->real)
        thread->counter.count += hook->moved_instructions;
    else
        thread->extra_after -= hook->entry == HOOK_AROUND;
}

/* An interval may hold less than the overhead: at a thread's start, or if the counter was off. The
 * rest must not come out of its neighbours. */
static void take_off_overhead(struct thread *thread, const struct call *call, uintptr_t side,
                              uint64_t count_before)
{
    uint64_t overhead = side == GATE_ENTER ? gate_overhead.between_calls
                        : call->target == (uintptr_t)hook_nothing
                            ? gate_overhead.within_call + gate_overhead.of_nothing
                            : gate_overhead.within_call;
    const struct stretches *const extra = &call->hook->extra;
    overhead += (uint64_t)(extra->before[side] + thread->extra_after) & gate_overhead.extra_mask;
    thread->extra_after = (int32_t)extra->after[side];
    const uint64_t counted = thread->counter.count - count_before;
    thread->counter.count -= overhead < counted ? overhead : counted;
    thread->counter.flags |= gate_overhead.flags;
}

/* A signal that came to the alternate stack while the thread was on its private one would be put on
 * top of the handler that is running there. */
static void work(struct thread *thread, struct call *call, uintptr_t side,
                 void (*function)(struct thread *thread, struct call *call, uintptr_t side))
{
    if (UNLIKELY((uintptr_t)call - (uintptr_t)thread->signal_stack.ss_sp <
                 thread->signal_stack.ss_size))
        signal_hold_all(&thread->signals);
    call_on_stack(thread, call, side, function, thread->stack_top);
}

static inline void set_busy(struct thread *thread)
{
    thread->hazards |= HAZARD_BUSY;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void clear_busy(struct thread *thread)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->hazards &= ~(uint32_t)HAZARD_BUSY;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (UNLIKELY(thread->signals.held)) {
        thread->extra_after += gate_overhead.of_release;
        signal_release(&thread->signals);
    }
}

static void pass_by(struct call *call, uintptr_t side)
{
    if (side == GATE_LEAVE)
        return;
    if (!call->hook->real)
        hook_resolve(call->hook);
    call->target = call->hook->real;
    call->ignored = true;
    if (call->hook == &delivery_hook)
        handlers_pass_by(current_thread, call);
}

static void begin_thread(struct thread *thread, struct call *call, uintptr_t side)
{
    (void)side;
    thread_life_begin(thread, call);
}

static void restart_after_fork(struct thread *thread, struct call *call, uintptr_t side)
{
    (void)call, (void)side;
    children_notice_fork(thread);
}

static void take_back_from_borrower(struct thread *thread, struct call *call, uintptr_t side)
{
    (void)call, (void)side;
    thread->taken_back = false;
    children_record_spawn(thread, thread);
}

/* Signals are blocked while the thread has no state to put them off with. */
static struct thread *adopt_thread(struct call *call)
{
    const uint64_t mask = system_block_signals();
    struct thread *const thread = thread_life_find(call);
    if (!thread) {
        system_set_signal_mask(mask);
        return NULL;
    }
    thread->signals.mask = mask;
    thread->signals.held = true;
    set_busy(thread);
    current_thread = thread;
    work(thread, call, GATE_ENTER, begin_thread);
    process.counter->resume(&thread->counter);
    clear_busy(thread);
    return thread;
}

/* Returns the thread if the usual path can be taken after all. */
COLD static struct thread *pass_unusually(struct call *call, uintptr_t side)
{
    struct thread *const thread = current_thread;
    static __thread bool is_orphan; /* there was no memory for its state */
    if (process.started && !thread && *process.recording && !is_orphan) {
        struct thread *const adopted = adopt_thread(call);
        if (adopted)
            return adopted;
        is_orphan = true;
    }
    if (!thread || thread->hazards & HAZARD_BUSY) {
        /* The shim's own few calls of libc arrive here when those functions are marked. */
        if (thread && call->hook != &delivery_hook && !address_is_in_shim(call->return_address))
            trace_file_note_loss(TRACE_LOSS_REENTRY, "a signal handler that was installed behind "
                                                     "libc's back interrupted a hook");
        pass_by(call, side);
        return NULL;
    }
    set_busy(thread);
    if (!*process.recording) {
        work(thread, call, side, restart_after_fork);
        process.counter->resume(&thread->counter);
        /* Whatever was under way belongs to the parent's trace. */
        call->ignored = true;
    } else if (SYSTEM_CALL(SYS_getpid) == process.id) {
        thread->hazards &= ~(uint32_t)HAZARD_LENT;
        thread->extra_after += gate_overhead.of_taking_back;
        thread->taken_back = true;
    } else {
        /* The counter is the lender's, so the child's calls are recorded with no count. */
        const int32_t extra_after = thread->extra_after;
        work(thread, call, side, gate_handle);
        clear_busy(thread);
        thread->extra_after = extra_after;
        return NULL;
    }
    clear_busy(thread);
    return thread;
}

/* Its callers are in assembly, and the translator knows it by its address. */
__attribute__((noinline, used)) void hook_gate(struct call *call, uintptr_t side)
{
    /* A stack that is about to overflow does so here, where the program can still handle it. */
    (void)*(const volatile uint8_t *)((uintptr_t)call - STACK_USED_WHILE_BUSY);
    struct thread *thread = current_thread;
    if (UNLIKELY(!thread || thread->hazards || !*process.recording) &&
        !(thread = pass_unusually(call, side)))
        return;
    set_busy(thread);
    const uint64_t count_before = thread->counter.count;
    process.counter->pause(&thread->counter);
    take_off_overhead(thread, call, side, count_before);
    if (UNLIKELY(thread->taken_back))
        work(thread, call, side, take_back_from_borrower);
    work(thread, call, side, gate_handle);
    process.counter->resume(&thread->counter);
    clear_busy(thread);
}
