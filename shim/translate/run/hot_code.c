#include "shim/translate/run/hot_code.h"

#include "shim/common/system.h"
#include "shim/translate/cache/code_map.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/cache/write_protection.h"
#include "shim/translate/run/call_outputs.h"
#include "shim/translate/run/write_faults.h"
#include "shim/x86/registers.h"

#include <string.h>

enum { LONGEST_NAME = sizeof "numa_maps" };

/* Around every mapping in which a page has been or is being protected. A thread publishes its call
 * and then reads this, and a protector widens this and then reads the calls, so one of them sees
 * the other. */
static struct address_range bounds = {UINTPTR_MAX, 0};

/* Descriptors of /proc/self/maps and its like, which would show the protection. */
static int32_t viewers[8];
static size_t viewer_count;

static bool overlap(struct address_range one, struct address_range other)
{
    return one.start < other.end && other.start < one.end;
}

static bool is_in_bounds(struct address_range range)
{
    return overlap(range, (struct address_range){__atomic_load_n(&bounds.start, __ATOMIC_SEQ_CST),
                                                 __atomic_load_n(&bounds.end, __ATOMIC_SEQ_CST)});
}

static struct address_range top_of_stack(const struct translated_thread *thread)
{
    const uintptr_t pointer = __atomic_load_n(&thread->registers[RSP], __ATOMIC_RELAXED);
    return (struct address_range){pointer - 1, pointer};
}

/* The stack pointer of a thread that is running is the one that it last had in the dispatcher. */
static bool objects(const struct translated_thread *thread, struct address_range page,
                    struct address_range mapping)
{
    const struct kernel_writes *const writes = &thread->kernel_writes;
    if (thread_state_of(&thread->base) == THREAD_UNUSED)
        return false;
    if (overlap(top_of_stack(thread), mapping) || overlap(writes->signal_stack, page))
        return true;
    if (!__atomic_load_n(&writes->in_call, __ATOMIC_SEQ_CST))
        return !__atomic_load_n(&thread->write_faults.ready, __ATOMIC_ACQUIRE);
    for (size_t i = 0; i < writes->outputs.count; i++)
        if (overlap(writes->outputs.ranges[i], page))
            return true;
    return false;
}

static void consider(uintptr_t start)
{
    const struct address_range page = {start, start + memory_page_size};
    const struct address_range mapping = code_map_private_writable_code(start);
    if (!mapping.end || !write_protection_count_sample(start) || viewer_count ||
        !write_faults_start())
        return;
    if (mapping.start < bounds.start)
        __atomic_store_n(&bounds.start, mapping.start, __ATOMIC_SEQ_CST);
    if (mapping.end > bounds.end)
        __atomic_store_n(&bounds.end, mapping.end, __ATOMIC_SEQ_CST);
    for (const struct translated_thread *thread = translated_thread_first(); thread;
         thread = translated_thread_next(thread))
        if (objects(thread, page, mapping))
            return;
    write_protection_apply(start, code_map_access(start).protection);
}

void hot_code_note_sample(struct translated_thread *thread, const struct fragment *fragment)
{
    const uintptr_t first = fragment->start & -memory_page_size;
    const uintptr_t last = (fragment->start + fragment->size - 1) & -memory_page_size;
    thread->checks_left = write_protection_checks_per_sample;
    consider(first);
    if (last != first)
        consider(last);
}

static void lift(struct translated_thread *thread, struct address_range range)
{
    if (LIKELY(!is_in_bounds(range)))
        return;
    translated_thread_lock(thread);
    write_protection_lift(range.start, range.end);
    lock_release(&translate_lock);
}

static void lift_from_stack(struct translated_thread *thread)
{
    const struct address_range top = top_of_stack(thread);
    if (LIKELY(!is_in_bounds(top)))
        return;
    translated_thread_lock(thread);
    const struct address_range mapping = code_map_private_writable_code(top.start);
    write_protection_lift(mapping.start, mapping.end);
    lock_release(&translate_lock);
}

static void note_signal_stack(struct translated_thread *thread, uintptr_t address)
{
    stack_t stack;
    if (!system_is_readable(address, sizeof stack))
        return;
    keys_read(&stack, address, sizeof stack);
    if (!(stack.ss_flags & SS_DISABLE))
        thread->kernel_writes.signal_stack =
            (struct address_range){(uintptr_t)stack.ss_sp, (uintptr_t)stack.ss_sp + stack.ss_size};
}

/* After one of these the kernel or another process may write at any time, or the calls that a fault
 * needs may be forbidden. */
static bool rules_out_protection(const struct translate_system_call *call)
{
    switch (call->number) {
    case SYS_io_setup:
    case SYS_io_uring_setup:
    case SYS_io_uring_enter:
    case SYS_userfaultfd:
    case SYS_seccomp:
        return true;
    case SYS_prctl:
        return call->arguments[0] == PR_SET_SECCOMP || call->arguments[0] == PR_SET_MDWE ||
               call->arguments[0] == PR_SET_SYSCALL_USER_DISPATCH ||
               call->arguments[0] == PR_SET_PTRACER;
    default:
        return false;
    }
}

void hot_code_before_call(struct translated_thread *thread)
{
    const struct translate_system_call *const call = &thread->call;
    struct kernel_writes *const writes = &thread->kernel_writes;
    if (rules_out_protection(call))
        write_faults_stop(thread);
    write_faults_before_call(thread);
    if (call->number == SYS_sigaltstack)
        note_signal_stack(thread, call->arguments[0]);
    call_outputs_find(call, write_faults_are_expected(), &writes->outputs);
    __atomic_store_n(&writes->in_call, true, __ATOMIC_SEQ_CST);
    for (size_t i = 0; i < writes->outputs.count; i++)
        lift(thread, writes->outputs.ranges[i]);
    if (call->number == SYS_sigaltstack)
        lift(thread, writes->signal_stack);
}

/* By its name alone: a wrong guess only costs time. */
static bool is_view_of_memory(const char *path)
{
    static const char names[][LONGEST_NAME] = {"maps", "smaps", "numa_maps", "mem"};
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static void add_viewer(struct translated_thread *thread, int32_t descriptor)
{
    translated_thread_lock(thread);
    write_protection_lift(0, UINTPTR_MAX);
    const bool has_room = viewer_count < ARRAY_LENGTH(viewers);
    if (has_room)
        viewers[viewer_count++] = descriptor;
    lock_release(&translate_lock);
    if (!has_room)
        write_faults_stop(thread);
}

static void remove_viewer(struct translated_thread *thread, int32_t descriptor)
{
    translated_thread_lock(thread);
    for (size_t i = 0; i < viewer_count; i++) {
        if (viewers[i] == descriptor) {
            viewers[i] = viewers[--viewer_count];
            break;
        }
    }
    lock_release(&translate_lock);
}

/* A call that the program's sandbox has answered may have any arguments, but comes after a stop. */
void hot_code_after_call(struct translated_thread *thread)
{
    const struct translate_system_call *const call = &thread->call;
    const bool opens = call->number == SYS_open || call->number == SYS_openat;
    if (call->result < 0 || call->repeat || write_faults_are_stopped())
        return;
    if (opens && is_view_of_memory((const char *)call->arguments[call->number == SYS_openat]))
        add_viewer(thread, (int32_t)call->result);
    /* A vfork child has descriptors of its own. */
    if (call->number == SYS_close && __atomic_load_n(&viewer_count, __ATOMIC_RELAXED) &&
        !thread->vfork_child)
        remove_viewer(thread, (int32_t)call->arguments[0]);
}

void hot_code_resume(struct translated_thread *thread)
{
    if (thread->kernel_writes.in_call)
        __atomic_store_n(&thread->kernel_writes.in_call, false, __ATOMIC_SEQ_CST);
    write_faults_resume(thread);
    lift_from_stack(thread);
}
