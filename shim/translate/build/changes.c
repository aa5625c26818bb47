#include "shim/translate/build/changes.h"

#include "shim/translate/cache/code_map.h"
#include "shim/translate/layout.h"

/* Bytes of the plan that one load compares. */
struct piece {
    size_t offset;
    size_t width;
};

/* The widest piece that holds the byte, lies within the plan, and is aligned: the program may have
 * set the alignment-check flag. Taking in bytes of the neighbouring blocks makes for fewer pieces.
 */
static struct piece piece_around(const struct plan *plan, size_t offset)
{
    for (size_t width = sizeof(uint64_t);; width /= 2) {
        const size_t before = (plan->start + offset) % width;
        if (before <= offset && offset - before + width <= plan->size)
            return (struct piece){offset - before, width};
    }
}

/* Leaves `if_same` in rcx unless the piece has changed. */
static void emit_comparison(uint8_t **code, const struct plan *plan, struct piece piece,
                            uint64_t if_same)
{
    uint64_t expected = 0;
    __builtin_memcpy(&expected, plan->bytes + piece.offset, piece.width);
    emit_load_constant(code, R10, plan->start + piece.offset);
    emit_load_at_r10(code, piece.width);
    emit_load_constant(code, R10, if_same - expected);
    emit_add(code, RCX, R10);
}

/* With `loop`, unchanged code takes no branch. `jump` is an earlier jump to the stub, or NULL. */
static const uint8_t *emit_exit_unless_one(uint8_t **code, const uint8_t *stub, const uint8_t *jump)
{
    if (!jump || !emit_reaches_back(code, jump))
        jump = emit_hidden_jump(code, stub);
    emit_back_unless_rcx_is_one(code, jump);
    return jump;
}

static void emit_exit_unless_zero(uint8_t **code, const uint8_t *stub)
{
    uint8_t *const same = emit_skip_if_rcx_is_zero(code);
    emit_jump(code, stub);
    emit_land(code, same);
}

/* Leaves by a new exit, whose number it returns, if the thread may not read the code. */
static uint32_t emit_key_test(struct builder *builder, size_t start)
{
    /* rdpkru; pext %r10d, %eax, %ecx. Every CPU with the one has the other. */
    static const uint8_t select_rights[] = {0x0f, 0x01, 0xee, 0xc4, 0xc2, 0x7a, 0xf5, 0xca};
    uint8_t **const code = &builder->code;
    const uint32_t number =
        builder_add_exit(builder, EXIT_KEY_CLOSED, builder->plan->start + start);
    emit_store_in_thread(code, RAX, THREAD_RAX);
    emit_store_in_thread(code, RDX, THREAD_RDX);
    builder_mark_repair(builder, REPAIR_READING_KEYS);
    emit_load_constant(code, RCX, 0);
    emit_load_constant(code, R10, builder->plan->guarding_keys);
    emit_bytes(code, select_rights, sizeof select_rights);
    emit_load_from_thread(code, RAX, THREAD_RAX);
    emit_load_from_thread(code, RDX, THREAD_RDX);
    builder_mark_repair(builder, REPAIR_NONE);
    emit_exit_unless_zero(code, cache_write_stub(number));
    return number;
}

/* A block that ends in a jump takes none: a nested function's trampoline is one such, on a stack.
 */
static bool takes_samples(const struct plan *plan, const struct step *last)
{
    return shape_is_in(&last->shape, KINDS_BRANCH) && last->shape.kind != INSTRUCTION_JUMP &&
           last->shape.kind != INSTRUCTION_INDIRECT_JUMP &&
           code_map_private_writable_code(plan->start).end;
}

static void emit_countdown(struct builder *builder, size_t start)
{
    uint8_t **const code = &builder->code;
    const uint32_t number = builder_add_exit(builder, EXIT_SAMPLE, builder->plan->start + start);
    const uint8_t *const jump = emit_hidden_jump(code, cache_write_stub(number));
    emit_load_from_thread(code, RCX, THREAD_CHECKS_LEFT);
    emit_back_if_rcx_is_zero(code, jump);
    emit_add_constant(code, RCX, -1);
    emit_store_in_thread(code, RCX, THREAD_CHECKS_LEFT);
}

void changes_emit_check(struct builder *builder, const struct step *first, const struct step *last)
{
    const struct plan *const plan = builder->plan;
    const size_t start = first->offset;
    const size_t end = last->offset + (size_t)last->shape.length;
    const bool with_loop = emit_loop_is_fast();
    builder_spill(builder, RCX);
    if (takes_samples(plan, last))
        emit_countdown(builder, start);
    const uint32_t closed = plan->guarding_keys ? emit_key_test(builder, start) : 0;
    const uint8_t *const stub =
        cache_write_stub(builder_add_exit(builder, EXIT_CHANGED, plan->start + start));
    const uint8_t *jump = NULL;
    for (size_t offset = start; offset < end;) {
        const struct piece piece = piece_around(plan, offset);
        emit_comparison(&builder->code, plan, piece, with_loop);
        if (with_loop)
            jump = emit_exit_unless_one(&builder->code, stub, jump);
        else
            emit_exit_unless_zero(&builder->code, stub);
        builder_mark(builder);
        offset = piece.offset + piece.width;
    }
    builder_restore(builder);
    if (closed)
        cache_exit(closed)->site = (uint32_t)(builder->code - cache.code.base);
    builder_mark(builder);
}
