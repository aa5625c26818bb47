/* A client that uses every kind of probe, linked into a copy of the shim in front of the shim's
 * own. It follows one thread. At the end of each region of region.h it writes to descriptor 9 the
 * region's name and `struct tally`, as tests/oracles/steps.py does for single-stepping. */
#include "tests/differential/probe_client.h"

#include "shim/base/assert.h"
#include "shim/base/thread_base.h"
#include "shim/common/system.h"
#include "shim/common/text.h"
#include "shim/translate/probes.h"
#include "shim/translate/translate.h"
#include "tests/oracles/region.h"

#include <errno.h>

#ifndef DEADLINE_DISTANCE
#define DEADLINE_DISTANCE 1
#endif

enum { OUTPUT = 9, STOP_ALIGNMENT = 16, MOST_BLOCKS = 1 << 20, MOST_LENGTHS = 1 << 24 };

static const uintptr_t first_library_address = 0x500000000000;

struct tally {
    uint64_t instructions; /* by counters */
    uint64_t transfers[TRANSFER_FALL_THROUGH];
    uint32_t sum_of_targets;
    uint64_t backward_branches;
    uint64_t stops;
};

struct block {
    const uint8_t *lengths;
    size_t instruction_count;
};

static struct block blocks[MOST_BLOCKS];
static uint32_t last_block;
static uint8_t lengths[MOST_LENGTHS];
static size_t lengths_used;
static struct tally tally;
static uint64_t count_at_begin;
static uint64_t last_logged_count;
static uint64_t last_stop_count = UINT64_MAX;
static const void *first_thread;
static uint32_t attempts;
static uintptr_t watched_pc;
static int64_t stops_at_watched_pc;
static struct translate_client shim;

static uint64_t count_of(const struct thread_base *thread)
{
    return thread->counter.count;
}

static struct block_probes at_block(const struct basic_block *block)
{
    if (!block->counted)
        return (struct block_probes){0};
    if (!probes_reserve_counters(++last_block + 1))
        return (struct block_probes){0};
    ASSERT(last_block < MOST_BLOCKS && lengths_used + block->instruction_count <= MOST_LENGTHS);
    blocks[last_block] = (struct block){lengths + lengths_used, block->instruction_count};
    for (size_t i = 0; i < block->instruction_count; i++)
        lengths[lengths_used++] = block->lengths[i];
    return (struct block_probes){.counter = last_block, .stop = block->start % STOP_ALIGNMENT == 0};
}

/* Single-stepping cannot tell whether a jump to the next instruction was taken. At a logged branch
 * r11 is never behind the count, so with far deadlines a backward one is not logged. */
static struct branch_probes at_branch(const struct branch_site *site)
{
    const bool logged = site->kind == BRANCH_CALL || site->kind == BRANCH_RETURN ||
                        (site->kind == BRANCH_JUMP && site->target != site->next);
    const bool backward = branch_is_backward(site);
    return (struct branch_probes){.log = logged && (DEADLINE_DISTANCE == 1 || !backward),
                                  .deadline = backward};
}

static uintptr_t boundary(uintptr_t pc)
{
    return (pc | (STOP_ALIGNMENT - 1)) + 1;
}

static void block_cut(void *thread, uint32_t counter, uint32_t offset)
{
    (void)thread;
    size_t index = 0;
    for (; offset && index < blocks[counter].instruction_count; index++)
        offset -= blocks[counter].lengths[index];
    ASSERT(index < blocks[counter].instruction_count);
    tally.instructions -= blocks[counter].instruction_count - index;
}

static void count_transfer(enum transfer_kind kind, uintptr_t target)
{
    tally.transfers[kind]++;
    if (target < first_library_address)
        tally.sum_of_targets += (uint32_t)target;
}

/* Single-stepping sees a call, a jump, and a place for a stop. */
static void count_skipped_stub(const struct import_stub *stub)
{
    count_transfer(TRANSFER_CALL, stub->start);
    count_transfer(TRANSFER_INDIRECT_JUMP, stub->target);
    tally.stops += stub->start % STOP_ALIGNMENT == 0;
}

static void take_log(void *thread, const struct transfer *transfers, size_t count)
{
    if (thread != first_thread)
        return;
    for (const struct transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        ASSERT(transfer->count >= last_logged_count);
        last_logged_count = transfer->count;
        /* The branch has yet to run, and the handler's instructions will bring the next deadline.
         */
        if (transfer_kind(transfer) == TRANSFER_SIGNAL && transfer->count == last_stop_count) {
            tally.backward_branches--;
            last_stop_count = UINT64_MAX;
        }
        if (transfer_kind(transfer) == TRANSFER_CALL_PAST_STUB)
            count_skipped_stub(transfer_stub(transfer));
        else if (transfer_kind(transfer) < ARRAY_LENGTH(tally.transfers))
            count_transfer(transfer_kind(transfer), transfer->target);
    }
}

/* At a distance of 1, each backward branch that runs reaches the deadline and adds one. At others
 * the tally also depends on exactly when that happens. */
static void reach_deadline(void *thread, uintptr_t pc)
{
    const uint64_t count = count_of(thread);
    (void)pc;
    ASSERT(count != last_stop_count);
    last_stop_count = count;
    probes_set_deadline(count + DEADLINE_DISTANCE);
    tally.backward_branches += 1 + (count - count_at_begin) % DEADLINE_DISTANCE;
}

static void stop(void *thread, uintptr_t pc, uintptr_t stack_pointer)
{
    (void)thread, (void)stack_pointer;
    ASSERT(pc % STOP_ALIGNMENT == 0);
    tally.stops++;
    if (pc == watched_pc && !stops_at_watched_pc++)
        SYSTEM_CALL(SYS_tkill, SYSTEM_CALL(SYS_gettid), SIGUSR1);
}

static void collect_counters(void *thread)
{
    uint64_t *const counters = probes_counters(thread);
    for (uint32_t block = 1; block <= last_block; block++) {
        tally.instructions += counters[block] * blocks[block].instruction_count;
        counters[block] = 0;
    }
}

/* Single-stepping does not count the system call that ends a region. */
static void end_region(void *thread, const char *name)
{
    char buffer[256];
    struct text line = text_in(buffer, sizeof buffer);
    collect_counters(thread);
    ASSERT(tally.instructions == count_of(thread) - count_at_begin);
    text_format(&line, "%s %lu %lu %lu %lu %u %lu %lu\n", name, tally.instructions - 1,
                tally.transfers[TRANSFER_CALL], tally.transfers[TRANSFER_RETURN],
                tally.transfers[TRANSFER_JUMP] + tally.transfers[TRANSFER_INDIRECT_JUMP],
                tally.sum_of_targets, tally.backward_branches, tally.stops);
    SYSTEM_CALL(SYS_write, OUTPUT, buffer, line.length);
}

static bool asks_for(const struct translate_system_call *call, uint64_t request)
{
    return (call->number == SYS_getpid || call->number == SYS_kill) &&
           call->arguments[5] == request;
}

static void before_system_call(void *thread, struct translate_system_call *call)
{
    shim.before_system_call(thread, call);
    if (call->number == EDGE_SYSTEM_CALL && call->arguments[0] == EDGE_BEGIN) {
        collect_counters(thread);
        tally = (struct tally){0};
        count_at_begin = count_of(thread);
        probes_set_deadline(0);
    } else if (call->number == EDGE_SYSTEM_CALL && call->arguments[0] == EDGE_END) {
        end_region(thread, (const char *)call->arguments[1]);
        probes_set_deadline(UINT64_MAX);
    } else if (asks_for(call, PLEASE_ANSWER)) {
        call->result = ANSWER;
        call->answered = true;
    } else if (asks_for(call, PLEASE_SIGNAL)) {
        watched_pc = call->arguments[0];
        stops_at_watched_pc = 0;
    } else if (asks_for(call, PLEASE_COUNT)) {
        call->result = stops_at_watched_pc;
        call->answered = true;
    }
}

static void after_system_call(void *thread, struct translate_system_call *call)
{
    shim.after_system_call(thread, call);
    if (!asks_for(call, PLEASE_REPEAT) || call->result == -EINTR)
        return;
    call->repeat = ++attempts % ATTEMPTS;
    call->result = ANSWER;
}

bool start_shim(const struct translate_client *client,
                void *thread) __asm__("__real_translate_start");
bool start_probed(const struct translate_client *client,
                  void *thread) __asm__("__wrap_translate_start");

bool start_probed(const struct translate_client *client, void *thread)
{
    static const struct probe_client probes = {
        .at_block = at_block,
        .at_branch = at_branch,
        .may_skip_stub = probes_skip_any_stub,
        .boundary = boundary,
        .block_cut = block_cut,
        .take_log = take_log,
        .stop = stop,
        .reach_deadline = reach_deadline,
    };
    static struct translate_client wrapped;
    first_thread = thread;
    wrapped = shim = *client;
    wrapped.before_system_call = before_system_call;
    wrapped.after_system_call = after_system_call;
    probes_add_client(&probes);
    return start_shim(&wrapped, thread);
}
