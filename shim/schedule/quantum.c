#include "shim/schedule/quantum.h"

#include "shim/common/duration.h"
#include "shim/common/settings.h"
#include "shim/schedule/account.h"
#include "shim/schedule/timers.h"
#include "shim/schedule/turns.h"
#include "shim/trace/identity.h"

/* So that threads that only spin still reach the deadline of one that sleeps. */
#define TIME_OF_A_YIELD (10 * MICROSECOND)

enum {
    LONG_QUANTUM_BITS = 23,
    SHORT_QUANTUM_BITS = 6,
    /* A loop is looked at after this many instructions of a turn, and then at longer gaps. */
    FIRST_SAMPLE_GAP = 1 << 12,
    LONGEST_SAMPLE_GAP = 1 << 19,
    /* Shorter than any call of a hooked function, whose stub would change registers. */
    LONGEST_SPIN_LOOP = 16,
    /* Two pauses or yields that are closer than this belong to one spin. */
    LONGEST_SPIN_GAP = 1 << 10,
    FIRST_PAUSES = 16,
    MOST_PAUSES = 1 << 12,
};

/* Seed 0 has only long quanta, which a small edit seldom moves. The others mix short ones in. */
static uint64_t draw_quantum(struct thread *thread)
{
    const uint64_t bits =
        scramble(scramble(settings.seed) + thread->identity.key + ++thread->turn.number);
    const uint64_t shortening =
        settings.seed && bits & 1 ? (bits >> 1 & 0xffff) % (LONG_QUANTUM_BITS - SHORT_QUANTUM_BITS)
                                  : 0;
    const uint64_t least = UINT64_C(1) << (LONG_QUANTUM_BITS - shortening);
    return least + (bits >> 32) % least;
}

static void set_deadline(struct thread *thread)
{
    const struct turn *const turn = &thread->turn;
    const uint64_t count = thread->base.counter.count;
    const uint64_t work = clock_work(thread);
    const uint64_t step = clock_charge(thread, timers_next_deadline() != TIME_NEVER);
    const uint64_t left = turn->end > work ? turn->end - work : 0;
    const uint64_t deadline = count + (left < step ? left : step);
    const uint64_t earliest = deadline < turn->next_sample ? deadline : turn->next_sample;
    probes_set_deadline(earliest > count ? earliest : count + 1);
}

static void await_turn(struct thread *thread)
{
    do
        turns_await(thread);
    while (!schedule_is_given_up() && timers_deliver(thread) && thread->task->state == TASK_READY);
}

void quantum_await(struct thread *thread)
{
    struct turn *const turn = &thread->turn;
    await_turn(thread);
    if (thread->task->errand)
        return;
    account_turn();
    turn->end = clock_work(thread) + draw_quantum(thread);
    turn->sample_gap = FIRST_SAMPLE_GAP;
    turn->next_sample = thread->base.counter.count + FIRST_SAMPLE_GAP;
    turn->sample_pc = 0;
    set_deadline(thread);
}

/* Counts the instructions since the last sign of a spin, if they were no more than `gap`. */
static bool note_spin(struct thread *thread, uint64_t gap)
{
    struct turn *const turn = &thread->turn;
    const uint64_t since = thread->base.counter.count - turn->last_spin;
    const bool goes_on = turn->last_spin && since <= gap;
    if (goes_on)
        account_spinning(since);
    turn->last_spin = thread->base.counter.count;
    return goes_on;
}

void quantum_yield(struct thread *thread)
{
    note_spin(thread, LONGEST_SPIN_GAP);
    clock_advance_to(clock_elapsed() + TIME_OF_A_YIELD);
    task_queue(thread->task);
    quantum_await(thread);
}

bool quantum_check(struct thread *thread)
{
    struct task *const task = thread->task;
    if (!task_holds_turn(task))
        quantum_await(thread);
    if (!schedule_is_given_up()) {
        schedule->progress++;
        set_deadline(thread);
        if (clock_work(thread) >= thread->turn.end) {
            task_queue(task);
            quantum_await(thread);
        } else if (timers_next_deadline() <= clock_elapsed()) {
            await_turn(thread);
        }
    }
    if (!schedule_is_given_up())
        return true;
    timers_make_real(task->process);
    probes_set_deadline(UINT64_MAX);
    return false;
}

/* A short loop that comes round with every register as it was is waiting for memory to change. */
static bool is_spinning(struct thread *thread, uintptr_t pc)
{
    struct turn *const turn = &thread->turn;
    const uint64_t count = thread->base.counter.count;
    uint64_t digest = 0;
    if (count < turn->next_sample)
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(thread->translator.registers); i++)
        digest = scramble(digest + thread->translator.registers[i]);
    if (!turn->sample_pc) {
        turn->sample_pc = pc;
        turn->sample_digest = digest;
        turn->next_sample = count;
        return false;
    }
    const bool short_loop = count <= turn->next_sample + LONGEST_SPIN_LOOP;
    if (short_loop && pc != turn->sample_pc)
        return false;
    const bool same = short_loop && digest == turn->sample_digest;
    turn->sample_pc = 0;
    turn->sample_gap += !same && turn->sample_gap < LONGEST_SAMPLE_GAP ? turn->sample_gap : 0;
    turn->next_sample = count + turn->sample_gap;
    return same;
}

static void reach_deadline(void *object, uintptr_t pc)
{
    struct thread *const thread = object;
    thread_store_totals(thread);
    if (!thread->task) {
        probes_set_deadline(UINT64_MAX);
        return;
    }
    if (is_spinning(thread, pc) && quantum_check(thread)) {
        note_spin(thread, FIRST_SAMPLE_GAP + LONGEST_SPIN_GAP);
        quantum_yield(thread);
    }
    quantum_check(thread);
}

/* A spin that goes on after a yield gets more pauses each time, or two spinners would pass the turn
 * to and fro at every few instructions. */
static void reach_pause(void *object)
{
    struct thread *const thread = object;
    struct turn *const turn = &thread->turn;
    if (!thread->task)
        return;
    if (!note_spin(thread, LONGEST_SPIN_GAP))
        turn->pauses_left = turn->pauses_allowed = FIRST_PAUSES;
    if (turn->pauses_left-- > 1)
        return;
    turn->pauses_allowed += turn->pauses_allowed < MOST_PAUSES ? turn->pauses_allowed : 0;
    turn->pauses_left = turn->pauses_allowed;
    thread_store_totals(thread);
    if (quantum_check(thread))
        quantum_yield(thread);
}

/* No loop needs the jump of an import's stub, which is through a slot at a fixed address. */
static bool is_through_slot(const struct branch_site *site)
{
    enum { LENGTH = 6, OPCODE = 0xff, MODRM = 0x25 };
    const uint8_t *const bytes = (const uint8_t *)site->next - LENGTH;
    return site->next - site->pc >= LENGTH && bytes[0] == OPCODE && bytes[1] == MODRM;
}

static struct branch_probes at_branch(const struct branch_site *site)
{
    const bool computed = site->kind == BRANCH_JUMP && site->indirect && !is_through_slot(site);
    return (struct branch_probes){.deadline =
                                      site->counted && (branch_is_backward(site) || computed)};
}

static bool has_rival(const struct task *own)
{
    FOR_EACH_TASK (task)
        if (task != own && task->state != TASK_FREE && task->state != TASK_SUSPENDED &&
            (task->state != TASK_WAITING || task->deadline != TIME_NEVER ||
             task->events & EVENT_OUTSIDE))
            return true;
    return timers_next_deadline() != TIME_NEVER;
}

void quantum_add_probes_if_needed(struct task *task, bool translating)
{
    static const struct probe_client probes = {.allows_sharing = true,
                                               .at_branch = at_branch,
                                               .may_skip_stub = probes_skip_any_stub,
                                               .reach_deadline = reach_deadline,
                                               .reach_pause = reach_pause};
    static bool added;
    if (!added && !schedule_is_given_up() && has_rival(task)) {
        added = true;
        (translating ? probes_add_client_late : probes_add_client)(&probes);
    }
    task->preemptible = added;
}
