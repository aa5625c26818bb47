#include "shim/translate/thread.h"

#include "shim/base/auxiliary.h"
#include "shim/base/memory.h"
#include "shim/common/system.h"
#include "shim/translate/routines.h"
#include "shim/translate/targets.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <elf.h>
#include <sys/mman.h>

CHECK_OFFSET(struct translated_thread, flags, THREAD_FLAGS);
CHECK_OFFSET(struct translated_thread, pc, THREAD_PC);
CHECK_OFFSET(struct translated_thread, count, THREAD_COUNT);
CHECK_OFFSET(struct translated_thread, self, THREAD_SELF);
CHECK_OFFSET(struct translated_thread, stack_top, THREAD_STACK_TOP);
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
CHECK_OFFSET(struct translated_thread, patience, THREAD_PATIENCE);
CHECK_OFFSET(struct translated_thread, ahead, THREAD_AHEAD);
CHECK_OFFSET(struct translated_thread, call.number, THREAD_CALL_NUMBER);
CHECK_OFFSET(struct translated_thread, call.arguments, THREAD_CALL_ARGUMENT(0));
CHECK_OFFSET(struct translated_thread, call.result, THREAD_CALL_RESULT);
CHECK_OFFSET(struct translated_thread, signals.held, THREAD_SIGNALS_HELD);
CHECK_OFFSET(struct translated_thread, signals.mask, THREAD_SIGNAL_MASK);
_Static_assert(sizeof(struct translated_thread) <= THREAD_RETURNS, "the tables follow the state");

struct lock translate_lock;
struct translated_thread *translated_threads;
const struct translate_client *translate_client;

static struct translated_thread *create_thread(void)
{
    void *const stack_top = memory_map_stack();
    struct translated_thread *const thread =
        stack_top ? memory_map(THREAD_SIZE, PROT_READ | PROT_WRITE) : NULL;
    if (!thread)
        return NULL;
    thread->self = thread;
    thread->stack_top = stack_top;
    thread->exit_routine = routine_exit;
    thread->return_miss_routine = routine_return_miss;
    thread->jump_miss_routine = routine_jump_miss;
    thread->serve_routine = routine_serve;
    targets_start(thread);
    thread->next = translated_threads;
    __atomic_store_n(&translated_threads, thread, __ATOMIC_RELEASE);
    return thread;
}

struct translated_thread *translated_thread_take(void)
{
    struct translated_thread *thread = translated_threads;
    while (thread && __atomic_load_n(&thread->use, __ATOMIC_ACQUIRE) != THREAD_FREE)
        thread = thread->next;
    if (!thread && !(thread = create_thread()))
        return NULL;
    thread->use = THREAD_TRANSLATED;
    thread->count = 0;
    thread->ahead = 0;
    thread->on_signal_stack = false;
    thread->signals.held = false;
    thread->signals.backlog_length = 0;
    thread->in_cache = thread->faulting = thread->may_come_back = thread->borrower = false;
    thread->call_unreported = false;
    thread->actions = &signal_actions;
    return thread;
}

void translated_thread_install(struct translated_thread *thread)
{
    thread->id = (int32_t)SYSTEM_CALL(SYS_gettid);
    gs_base_write((uintptr_t)thread);
}

/* GS may hold anything on a thread that is not translated, so it is not followed blindly. */
struct translated_thread *translated_thread_current(void)
{
    const uint64_t base = gs_base_read();
    struct translated_thread *thread = __atomic_load_n(&translated_threads, __ATOMIC_ACQUIRE);
    while (thread && (uintptr_t)thread != base)
        thread = thread->next;
    return thread;
}

void translated_thread_lock(struct translated_thread *thread)
{
    __atomic_store_n(&thread->in_cache, false, __ATOMIC_RELEASE);
    lock_take(&translate_lock);
}

bool gs_base_has_instructions(void)
{
    return auxiliary_value(AT_HWCAP2) & HWCAP2_FSGSBASE;
}

uint64_t gs_base_read(void)
{
    uint64_t base = 0;
    if (gs_base_has_instructions())
        __asm__ volatile("rdgsbase %0" : "=r"(base));
    else
        SYSTEM_CALL(SYS_arch_prctl, ARCH_GET_GS, &base);
    return base;
}

void gs_base_write(uint64_t base)
{
    if (gs_base_has_instructions())
        __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
    else
        SYSTEM_CALL(SYS_arch_prctl, ARCH_SET_GS, base);
}
