#include "shim/backend/soft/marks.h"

#include "shim/base/sorted.h"
#include "shim/common/settings.h"
#include "shim/record/regions/marked_calls.h"
#include "shim/trace/file.h"
#include "shim/translate/cache/cache.h"
#include "shim/translate/cache/diversions.h"
#include "shim/x86/registers.h"

#include <string.h>

struct mark {
    uintptr_t address;
    struct name *name; /* of the function that starts here, or NULL */
    bool of_go;
    bool chooses_landing;
    bool is_landing; /* an exception has been sent here */
};

/* Both under translate_lock.  */
static struct sorted marks = SORTED_OF(struct mark);
static struct sorted return_addresses = SORTED_OF(uintptr_t);

static struct block_probes at_block(const struct basic_block *block)
{
    return (struct block_probes){.stop = sorted_find(&marks, block->start) ||
                                         sorted_find(&return_addresses, block->start)};
}

static uintptr_t next_stop(const struct sorted *stops, uintptr_t pc)
{
    const uintptr_t *const next = sorted_from(stops, pc + 1);
    return next != sorted_end(stops) ? *next : UINTPTR_MAX;
}

static uintptr_t boundary(uintptr_t pc)
{
    const uintptr_t mark = next_stop(&marks, pc);
    const uintptr_t return_address = next_stop(&return_addresses, pc);
    return mark < return_address ? mark : return_address;
}

/* What was translated without the stop is dropped. NULL without memory. */
static void *add_stop(struct sorted *stops, uintptr_t address)
{
    if (!sorted_find(stops, address) && translate_client)
        cache_drop_range(address, address + 1);
    return sorted_put(stops, address);
}

static void stop(void *object, uintptr_t pc, uintptr_t stack_pointer)
{
    struct thread *const thread = object;
    translated_thread_lock(&thread->translator);
    const struct mark *const found = sorted_find(&marks, pc);
    const struct mark mark = found ? *found : (struct mark){0};
    const bool may_be_return = sorted_find(&return_addresses, pc);
    lock_release(&translate_lock);

    if (may_be_return)
        marked_calls_return(thread, pc, stack_pointer);
    if (mark.is_landing)
        marked_calls_unwind(thread, stack_pointer);
    if (!mark.name && !mark.chooses_landing)
        return;
    const uintptr_t return_address = *(const uintptr_t *)stack_pointer;
    translated_thread_lock(&thread->translator);
    const bool will_see_return = mark.name && add_stop(&return_addresses, return_address);
    struct mark *const landing =
        mark.chooses_landing ? add_stop(&marks, thread->translator.registers[RSI]) : NULL;
    if (landing)
        landing->is_landing = true;
    lock_release(&translate_lock);
    if (mark.name &&
        !(will_see_return && marked_calls_begin(thread, mark.name, return_address,
                                                stack_pointer + sizeof return_address, mark.of_go)))
        trace_file_note_loss(TRACE_LOSS_MEMORY, "there is no memory to follow a marked function");
}

void marks_start(void)
{
    static const struct probe_client client = {
        .allows_sharing = true, .at_block = at_block, .boundary = boundary, .stop = stop};
    if ((settings.hooks & HOOKS_MARKER && *settings.markers) || *settings.benchmark)
        probes_add_client(&client);
}

/* A Go function first compares the stack pointer with the limit in its goroutine, and starts again
 * after growing the stack or yielding. So a call is certain only behind that branch. */
static uintptr_t skip_go_stack_check(uintptr_t address)
{
    enum { MOST_STEPS = 6, FROM_LIMIT = 0x66, LIMIT = 0x10, COMPARE = 0x3b };
    struct shape shape;
    bool compared = false;
    const uint8_t *code = (const uint8_t *)address;
    for (size_t step = 0; step < MOST_STEPS; step++, code += shape.length) {
        if (decode(code, LONGEST_INSTRUCTION, &shape) != DECODE_DONE || shape.written & 1 << RSP)
            break;
        if (compared && shape.kind == INSTRUCTION_BRANCH)
            return (uintptr_t)code + shape.length;
        compared =
            shape.length == 4 && !memcmp(code + 1, (uint8_t[]){COMPARE, FROM_LIMIT, LIMIT}, 3);
    }
    return address;
}

/* A diverted address starts no block, but its detour does, with the same stack. */
bool marks_add(uintptr_t address, enum mark_kind kind, struct name *name)
{
    translate_suspend();
    const uintptr_t detour = diversions_find(address, (const uint8_t *)address, 1);
    struct mark *const mark =
        add_stop(&marks, detour                     ? detour
                         : kind == MARK_GO_FUNCTION ? skip_go_stack_check(address)
                                                    : address);
    if (mark && kind == MARK_CHOICE_OF_LANDING) {
        mark->chooses_landing = true;
    } else if (mark) {
        mark->name = name;
        mark->of_go = kind == MARK_GO_FUNCTION;
    }
    translate_proceed();
    return mark;
}

void marks_remove(uintptr_t start, size_t size)
{
    translated_thread_lock(translated_thread_current());
    sorted_remove(&marks, start, start + size);
    sorted_remove(&return_addresses, start, start + size);
    lock_release(&translate_lock);
}
