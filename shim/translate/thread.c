#include "shim/translate/thread.h"

#include "shim/base/memory.h"
#include "shim/common/system.h"

CHECK_OFFSET(struct translated_thread, flags, THREAD_FLAGS);
CHECK_OFFSET(struct translated_thread, pc, THREAD_PC);
CHECK_OFFSET(struct translated_thread, base.counter.count, THREAD_COUNT);
CHECK_OFFSET(struct translated_thread, self, THREAD_SELF);
CHECK_OFFSET(struct translated_thread, base.stack_top, THREAD_STACK_TOP);
CHECK_OFFSET(struct translated_thread, destination, THREAD_DESTINATION);
CHECK_OFFSET(struct translated_thread, reason, THREAD_REASON);
CHECK_OFFSET(struct translated_thread, detail, THREAD_DETAIL);
CHECK_OFFSET(struct translated_thread, on_signal_stack, THREAD_ON_SIGNAL_STACK);
CHECK_OFFSET(struct translated_thread, mask_on_entry, THREAD_MASK_ON_ENTRY);
CHECK_OFFSET(struct translated_thread, gs_base, THREAD_GS_BASE);
CHECK_OFFSET(struct translated_thread, exit_routine, THREAD_EXIT_ROUTINE);
CHECK_OFFSET(struct translated_thread, return_miss_routine, THREAD_RETURN_MISS_ROUTINE);
CHECK_OFFSET(struct translated_thread, jump_miss_routine, THREAD_JUMP_MISS_ROUTINE);
CHECK_OFFSET(struct translated_thread, serve_routine, THREAD_SERVE_ROUTINE);
CHECK_OFFSET(struct translated_thread, miss_site, THREAD_MISS_SITE);
CHECK_OFFSET(struct translated_thread, misses_left, THREAD_MISSES_LEFT);
CHECK_OFFSET(struct translated_thread, ahead, THREAD_AHEAD);
CHECK_OFFSET(struct translated_thread, call.number, THREAD_CALL_NUMBER);
CHECK_OFFSET(struct translated_thread, call.arguments, THREAD_CALL_ARGUMENT(0));
CHECK_OFFSET(struct translated_thread, call.result, THREAD_CALL_RESULT);
CHECK_OFFSET(struct translated_thread, log_offset, THREAD_LOG_OFFSET);
CHECK_OFFSET(struct translated_thread, minus_deadline, THREAD_MINUS_DEADLINE);
CHECK_OFFSET(struct translated_thread, checks_left, THREAD_CHECKS_LEFT);
CHECK_OFFSET(struct translated_thread, near_deadline, THREAD_NEAR_DEADLINE);
CHECK_OFFSET(struct translated_thread, base.signals.held, THREAD_SIGNALS_HELD);
CHECK_OFFSET(struct translated_thread, base.signals.mask, THREAD_SIGNAL_MASK);
CHECK_OFFSET(struct translated_thread, registers, THREAD_RAX);

struct lock translate_lock;
const struct translate_client *translate_client;

void translated_thread_install(struct translated_thread *thread)
{
    thread->base.id = (int32_t)SYSTEM_CALL(SYS_gettid);
    gs_base_write((uintptr_t)thread);
}

/* On a thread that is not translated GS is the program's, which never points into the shim's
 * memory. */
struct translated_thread *translated_thread_current(void)
{
    const uint64_t base = gs_base_read();
    return memory_is_own(base) ? (struct translated_thread *)base : NULL;
}

void translated_thread_lock(struct translated_thread *thread)
{
    __atomic_store_n(&thread->in_cache, false, __ATOMIC_RELEASE);
    lock_take(&translate_lock);
}
