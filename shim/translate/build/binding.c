#include "shim/translate/build/binding.h"

#include "shim/base/pair_map.h"
#include "shim/translate/cache/code_map.h"
#include "shim/translate/cache/diversions.h"
#include "shim/translate/cache/keys.h"
#include "shim/translate/thread.h"
#include "shim/x86/emit.h"

#include <string.h>

enum { STUB_SIZE = 16, STUB_HALF = STUB_SIZE / 2, STUB_MOST_INSTRUCTIONS = 2 };

/* False if the word at that address might change without the fragment being dropped. */
static bool rely_on(struct plan *plan, uintptr_t address)
{
    struct constant *const constant = &plan->constants[plan->constant_count];
    constant->address = address;
    if (!code_map_read_constant(address, plan->start, &constant->value))
        return false;
    plan->constant_count++;
    return true;
}

/* Where a branch through a read-only slot leads, or 0. */
static uintptr_t bound_target(struct plan *plan, const struct shape *shape, const uint8_t *bytes,
                              uintptr_t pc)
{
    if (!shape->rip_relative || memchr(bytes, PREFIX_FS, shape->encoding_at) ||
        memchr(bytes, PREFIX_ADDRESS_SIZE, shape->encoding_at) ||
        !rely_on(plan, decode_operand_address(shape, bytes, pc)))
        return 0;
    const uintptr_t target = plan->constants[plan->constant_count - 1].value;
    return is_canonical(target) ? target : 0;
}

void binding_make_direct(struct plan *plan, struct step *branch)
{
    branch->target = bound_target(plan, &branch->shape, plan->bytes + branch->offset,
                                  plan->start + branch->offset);
    if (branch->target)
        branch->shape.kind =
            branch->shape.kind == INSTRUCTION_INDIRECT_CALL ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
}

/* An import's stub is a jump through a slot, perhaps after endbr64. Its target is 0 if the code is
 * anything else, or may change. */
static struct import_stub read_stub(struct plan *plan, uintptr_t start, uint8_t *lengths)
{
    struct import_stub stub = {.start = start};
    uint8_t bytes[STUB_SIZE];
    struct shape shape = {.kind = INSTRUCTION_NOTHING};
    size_t size = 0;
    if (start % STUB_HALF || start + STUB_SIZE > code_map_constant_code(start).end ||
        !code_map_is_constant(start) || !code_map_is_constant(start + STUB_HALF))
        return stub;
    keys_read(bytes, start, STUB_SIZE);
    for (; shape.kind == INSTRUCTION_NOTHING; size += shape.length) {
        if (stub.instruction_count == STUB_MOST_INSTRUCTIONS ||
            decode(bytes + size, STUB_SIZE - size, &shape) != DECODE_DONE)
            return stub;
        lengths[stub.instruction_count++] = shape.length;
    }
    if (shape.kind != INSTRUCTION_INDIRECT_JUMP)
        return stub;
    const size_t jump = size - shape.length;
    const uintptr_t target = bound_target(plan, &shape, bytes + jump, start + jump);
    if (target && translate_is_counted(start) && diversions_next(start) != start &&
        rely_on(plan, start) && (size <= STUB_HALF || rely_on(plan, start + STUB_HALF)))
        stub.target = target;
    return stub;
}

/* A log may be read after the translation has gone, so the copy lasts. NULL without memory. */
static const struct import_stub *lasting_copy(const struct import_stub *stub)
{
    static struct pair_map copies;
    struct pair_entry *const entry =
        pair_map_put(&copies, stub->start + stub->instruction_count, stub->target);
    if (entry && !entry->pointer && (entry->pointer = memory_keep(sizeof *stub)))
        *(struct import_stub *)entry->pointer = *stub;
    return entry ? entry->pointer : NULL;
}

void binding_skip_stub(struct plan *plan, struct step *call)
{
    /* A call of the next instruction only fetches its address, and may not be logged as a call. */
    if (call->target == plan->start + call->offset + call->shape.length)
        return;
    uint8_t lengths[STUB_MOST_INSTRUCTIONS];
    const struct import_stub stub = read_stub(plan, call->target, lengths);
    struct stub_probes *const probes = &plan->stubs[call - plan->steps];
    if (!stub.target || !probe_clients_may_skip_stub(stub.start) ||
        (call->probes.log && !(probes->logged = lasting_copy(&stub))))
        return;
    const struct basic_block block = {stub.start, lengths, stub.instruction_count, .counted = true};
    probes->counter = probe_clients_at_block(&block).counter;
    call->target = stub.target;
    call->skipped = stub.instruction_count;
}
