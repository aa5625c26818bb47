#include "shim/translate/run/probe_state.h"

#include "shim/base/assert.h"
#include "shim/base/pair_map.h"

#include <string.h>

_Static_assert(THREAD_LOG_SIZE % sizeof(struct transfer) == 0, "the log fills exactly");

static size_t counters_size; /* under translate_lock */

/* Stops that were made just before a signal, by their pc and stack pointer; under translate_lock.
 * The handler may send the program elsewhere first, and any thread may bring it back by any branch:
 * Go preempts a goroutine so. */
static struct pair_map overtaken_stops;
static size_t overtaken_count;

static bool map_counters(struct translated_thread *thread, size_t size)
{
    uint8_t *const end = (uint8_t *)thread + THREAD_COUNTERS + thread->counters_size;
    if (thread->counters_size >= size)
        return true;
    if (!memory_map_in_room(end, size - thread->counters_size))
        return false;
    thread->counters_size = size;
    return true;
}

bool probes_reserve_counters(uint32_t count)
{
    ASSERT(translate_lock.state != LOCK_FREE);
    const size_t size = round_up(count * sizeof(uint64_t), memory_page_size);
    if (size <= counters_size)
        return true;
    if (count > PROBE_COUNTER_LIMIT)
        return false;
    thread_layout.room = PROBE_COUNTERS_ROOM;
    for (struct translated_thread *thread = translated_thread_first(); thread;
         thread = translated_thread_next(thread))
        if (!map_counters(thread, size))
            return false;
    counters_size = size;
    return true;
}

static struct translated_thread *calling_thread(void)
{
    struct translated_thread *thread = NULL;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
    return thread;
}

uint64_t *probes_counters(void *thread)
{
    return (uint64_t *)((uint8_t *)thread + THREAD_COUNTERS);
}

/* r11 may be behind the count by as much as a recovery point can say. */
static void set_deadline(struct translated_thread *thread, uint64_t count)
{
    thread->minus_deadline = count < INT64_MAX ? 1 - (int64_t)count : -INT64_MAX;
    thread->near_deadline = count < INT64_MAX ? (int64_t)count + INT8_MIN : INT64_MAX;
}

void probes_set_deadline(uint64_t count)
{
    set_deadline(calling_thread(), count);
}

bool probes_reset_thread(struct translated_thread *thread)
{
    thread->log_offset = -THREAD_LOG_SIZE;
    set_deadline(thread, UINT64_MAX);
    thread->skipped_stop = 0;
    probes_confirm(thread);
    return map_counters(thread, counters_size);
}

static uint32_t counter_raised_before(const uint8_t *code)
{
    uint32_t offset_from_gs = 0;
    memcpy(&offset_from_gs, code - sizeof offset_from_gs, sizeof offset_from_gs);
    return (offset_from_gs - THREAD_COUNTERS) / sizeof(uint64_t);
}

/* Blocks lie in the program's order, and one with a counter has entries only at its head. So the
 * point's own block starts at the last entry at or before its pc, and has the next counter. */
struct probe_effects probes_effects_at(const struct fragment *fragment, struct point point)
{
    struct probe_effects effects = {
        .stopped_at = point.stopped ? fragment->start + point.offset : 0,
        .counter_due = point.counter_due,
        .logged = point.logged,
    };
    const struct point *const end = cache_points(fragment) + fragment->point_count;
    const uint8_t *code = cache.code.base + fragment->code;
    for (const struct point *each = cache_points(fragment); point.block_counted && each < end;
         code += each++->length) {
        if (each->entry && each->offset > point.offset)
            break;
        if (each->entry)
            effects.offset = point.offset - each->offset;
        if (each->follows_counter)
            effects.counter = counter_raised_before(code);
        if (each->repair == REPAIR_STUB_COUNTED && point.repair == REPAIR_STUB_COUNTED)
            effects.stub_counter = counter_raised_before(code);
    }
    ASSERT(point.block_counted == (effects.counter != 0));
    return effects;
}

void probes_take_back(struct translated_thread *thread)
{
    const struct probe_effects effects = thread->pending;
    probes_confirm(thread);
    if (effects.logged) {
        ASSERT(thread->log_offset > -THREAD_LOG_SIZE);
        thread->log_offset -= (int64_t)sizeof(struct transfer);
    }
    if (effects.counter_due)
        probes_counters(thread)[effects.counter]++;
    if (effects.stub_counter)
        probes_counters(thread)[effects.stub_counter]--;
    if (effects.counter)
        PROBE_CLIENTS_NOTIFY(block_cut, thread, effects.counter, effects.offset);
    if (effects.stopped_at)
        thread->skipped_stop = effects.stopped_at;
}

void probes_log(struct translated_thread *thread, enum transfer_kind kind, uintptr_t stack_pointer)
{
    if (!probe_client_count)
        return;
    if (!thread->log_offset)
        probes_hand_over_log(thread);
    *(struct transfer *)((uint8_t *)thread + thread->log_offset) = (struct transfer){
        thread->base.counter.count, stack_pointer, thread->pc, transfer_tag(kind, 0)};
    thread->log_offset += (int64_t)sizeof(struct transfer);
}

static void note_overtaken_stop(struct translated_thread *thread, uintptr_t pc,
                                uintptr_t stack_pointer)
{
    translated_thread_lock(thread);
    struct pair_entry *const entry = pair_map_put(&overtaken_stops, pair_key(pc), stack_pointer);
    if (entry && !entry->number) {
        entry->number = 1;
        __atomic_add_fetch(&overtaken_count, 1, __ATOMIC_RELAXED);
    }
    lock_release(&translate_lock);
}

/* True only once for each time that it was. */
static bool stop_was_overtaken(struct translated_thread *thread)
{
    if (!__atomic_load_n(&overtaken_count, __ATOMIC_RELAXED))
        return false;
    translated_thread_lock(thread);
    struct pair_entry *const entry =
        pair_map_slot(&overtaken_stops, pair_key(thread->pc), thread->registers[RSP]);
    const bool found = entry->number;
    entry->number = 0;
    if (found && !__atomic_sub_fetch(&overtaken_count, 1, __ATOMIC_RELAXED))
        pair_map_clear(&overtaken_stops);
    lock_release(&translate_lock);
    return found;
}

void probes_serve_exit(struct translated_thread *thread, enum exit_kind kind)
{
    ASSERT(!thread->pending.logged && (kind != EXIT_LOG_FULL || !thread->log_offset));
    probes_hand_over_log(thread);
    if (kind == EXIT_DEADLINE)
        PROBE_CLIENTS_NOTIFY(reach_deadline, thread, thread->pc);
    if (kind == EXIT_STOP && thread->skipped_stop != thread->pc && !stop_was_overtaken(thread))
        PROBE_CLIENTS_NOTIFY(stop, thread, thread->pc, thread->registers[RSP]);
    thread->skipped_stop = 0;
}

/* An instruction that faulted has had its turn, unless the handler returns to it. Handlers nest, so
 * its stop waits in a word of the frame that the kernel does not use. */
void probes_enter_handler(struct translated_thread *thread, ucontext_t *frame)
{
    if (!probe_client_count)
        return;
    const bool faulted = signal_is_fault((const siginfo_t *)thread->registers[RSI]);
    frame->uc_mcontext.__reserved1[0] = faulted ? thread->skipped_stop : 0;
    if (thread->skipped_stop && !faulted)
        note_overtaken_stop(thread, thread->skipped_stop,
                            (uintptr_t)frame->uc_mcontext.gregs[REG_RSP]);
    thread->skipped_stop = 0;
    probes_log(thread, TRANSFER_SIGNAL, (uintptr_t)frame);
}

void probes_leave_handler(struct translated_thread *thread, const ucontext_t *frame)
{
    probes_confirm(thread);
    if (!probe_client_count)
        return;
    thread->skipped_stop = frame->uc_mcontext.__reserved1[0] == thread->pc ? thread->pc : 0;
    probes_log(thread, TRANSFER_SIGNAL_RETURN, (uintptr_t)frame);
    probes_log(thread, TRANSFER_RESUME, thread->registers[RSP]);
}
