#include "shim/backend/native/switch.h"

#include "shim/backend/native/handlers.h"
#include "shim/backend/native/native.h"
#include "shim/backend/native/thread_life.h"
#include "shim/core/process.h"
#include "shim/hook/hooks.h"
#include "shim/launch/children.h"
#include "shim/trace/file.h"

CHECK_OFFSET(struct hook, real, HOOK_REAL);
CHECK_OFFSET(struct hook, calls, HOOK_CALLS);
CHECK_OFFSET(struct call, arguments, CALL_ARGUMENT(0));
CHECK_OFFSET(struct call, hook, CALL_HOOK);
CHECK_OFFSET(struct call, target, CALL_TARGET);
CHECK_OFFSET(struct call, result, CALL_RESULT);
CHECK_OFFSET(struct call, frame_pointer, CALL_FRAME_POINTER);
CHECK_OFFSET(struct call, return_address, CALL_RETURN_ADDRESS);
_Static_assert(sizeof(struct call) % 16 == 0, "the stack stays aligned");

/* A bound on how far below a call the switch and the counter reach on the program's stack. */
enum { STACK_USED_WHILE_BUSY = 512 };

struct switch_overhead switch_overhead;

__thread struct thread *current_thread;

/* An interval may hold less than the overhead: at a thread's start, or if the counter was off. The
 * rest must not come out of its neighbours. */
static ALWAYS_INLINE void take_off_overhead(struct thread *thread, const struct call *call,
                                            uintptr_t side, uint64_t count_before)
{
    uint64_t overhead = side == CALL_ENTER ? switch_overhead.between_calls
                        : call->target == (uintptr_t)hook_nothing
                            ? switch_overhead.within_call + switch_overhead.of_nothing
                            : switch_overhead.within_call;
    const struct leg_lengths *const extra = &call->hook->extra;
    overhead +=
        (uint64_t)(extra->before[side] + thread->native.extra_after) & switch_overhead.extra_mask;
    thread->native.extra_after = (int32_t)extra->after[side];
    const uint64_t counted = thread->base.counter.count - count_before;
    thread->base.counter.count -= overhead < counted ? overhead : counted;
    thread->base.counter.flags |= switch_overhead.flags;
}

/* A signal that came to the alternate stack while the thread was on its private one would be put on
 * top of the handler that is running there. */
static inline void on_private_stack(struct thread *thread, struct call *call, hook_handler *handler)
{
    if (UNLIKELY((uintptr_t)call - (uintptr_t)thread->base.signal_stack.ss_sp <
                 thread->base.signal_stack.ss_size))
        signal_hold_all(&thread->base.signals);
    call_on_stack(thread, call, handler, thread->base.stack_top);
}

static ALWAYS_INLINE void run_handler(struct thread *thread, struct call *call, uintptr_t side)
{
    hook_run_handler(thread, call, side, on_private_stack);
    /* A handler that changes the target bypasses the trampoline, and so its one added jump. */
    if (side == CALL_ENTER && UNLIKELY(call->target != call->hook->real))
        thread->native.extra_after -= call->hook->entry == HOOK_AROUND;
}

static inline void set_busy(struct thread *thread)
{
    thread->native.hazards |= HAZARD_BUSY;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void clear_busy(struct thread *thread)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->native.hazards &= ~(uint32_t)HAZARD_BUSY;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (UNLIKELY(thread->base.signals.held)) {
        thread->native.extra_after += switch_overhead.of_release;
        signal_release(&thread->base.signals);
    }
}

static void bypass(struct call *call, uintptr_t side)
{
    if (side == CALL_LEAVE)
        return;
    if (!call->hook->real)
        hook_resolve(call->hook);
    call->target = call->hook->real;
    call->ignored = true;
    if (call->hook == &delivery_hook)
        handlers_bypass(process.standalone ? NULL : current_thread, call);
}

static void begin_thread(struct thread *thread, struct call *call)
{
    thread_life_begin(thread, call);
}

static void restart_after_fork(struct thread *thread, struct call *call)
{
    (void)call;
    children_notice_fork(thread);
}

static void record_vfork_child(struct thread *thread, struct call *call)
{
    (void)call;
    thread->native.vfork_returned = false;
    children_record_spawn(thread, thread);
}

/* Signals are blocked until the thread has an object in which to defer them. */
static struct thread *adopt_thread(struct call *call)
{
    const uint64_t mask = system_block_signals();
    struct thread *const thread = thread_life_find(call);
    if (!thread) {
        system_set_signal_mask(mask);
        return NULL;
    }
    thread->base.signals.mask = mask;
    thread->base.signals.held = true;
    set_busy(thread);
    current_thread = thread;
    on_private_stack(thread, call, begin_thread);
    process.counter->resume(&thread->base.counter);
    clear_busy(thread);
    return thread;
}

/* Returns the thread if the usual path can be taken after all. */
COLD static struct thread *switch_unusually(struct call *call, uintptr_t side)
{
    struct thread *const thread = current_thread;
    static __thread bool is_orphan; /* there was no memory for its object */
    if (process.started && !thread && *process.recording && !is_orphan) {
        struct thread *const adopted = adopt_thread(call);
        if (adopted)
            return adopted;
        is_orphan = true;
    }
    if (!thread || thread->native.hazards & HAZARD_BUSY) {
        /* The shim's own few calls of libc arrive here when those functions are marked. */
        if (thread && call->hook != &delivery_hook && !address_is_in_shim(call->return_address))
            trace_file_note_loss(
                TRACE_LOSS_REENTRY,
                "a signal handler that was installed without libc interrupted a hook");
        bypass(call, side);
        return NULL;
    }
    set_busy(thread);
    if (!*process.recording) {
        on_private_stack(thread, call, restart_after_fork);
        process.counter->resume(&thread->base.counter);
        /* Whatever was under way belongs to the parent's trace. */
        call->ignored = true;
    } else if (SYSTEM_CALL(SYS_getpid) == process.id) {
        thread->native.hazards &= ~(uint32_t)HAZARD_VFORK;
        thread->native.extra_after += switch_overhead.of_vfork_return;
        thread->native.vfork_returned = true;
    } else {
        /* A vfork child has its parent's counter, so its calls are recorded with no count. */
        const int32_t extra_after = thread->native.extra_after;
        run_handler(thread, call, side);
        clear_busy(thread);
        thread->native.extra_after = extra_after;
        return NULL;
    }
    clear_busy(thread);
    return thread;
}

static ALWAYS_INLINE void serve_while_paused(struct thread *thread, struct call *call,
                                             uintptr_t side, uint64_t count_before)
{
    take_off_overhead(thread, call, side, count_before);
    if (UNLIKELY(thread->native.vfork_returned))
        on_private_stack(thread, call, record_vfork_child);
    run_handler(thread, call, side);
}

/* Its callers are in assembly, and the translator knows it by its address. */
__attribute__((noinline, used)) void switch_to_shim(struct call *call, uintptr_t side)
{
    /* A stack that is about to overflow does so here, where the program can still handle it. */
    (void)*(const volatile uint8_t *)((uintptr_t)call - STACK_USED_WHILE_BUSY);
    /* A standalone shim has no thread-local variables, so it cannot follow a native thread. */
    if (UNLIKELY(process.standalone)) {
        bypass(call, side);
        return;
    }
    struct thread *thread = current_thread;
    if (UNLIKELY(!thread || thread->native.hazards || !*process.recording) &&
        !(thread = switch_unusually(call, side)))
        return;
    set_busy(thread);
    const uint64_t count_before = thread->base.counter.count;
    process.counter->pause(&thread->base.counter);
    /* Only here, where nothing is counted, may the two sides take different ways. */
    if (side == CALL_ENTER)
        serve_while_paused(thread, call, CALL_ENTER, count_before);
    else
        serve_while_paused(thread, call, CALL_LEAVE, count_before);
    process.counter->resume(&thread->base.counter);
    clear_busy(thread);
}
