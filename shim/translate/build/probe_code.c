#include "shim/translate/build/probe_code.h"

#include "shim/base/assert.h"
#include "shim/translate/thread.h"
#include "shim/x86/flags.h"

struct block_probes probe_code_for_block(const struct plan *plan, const struct step *first,
                                         const struct step *last)
{
    uint8_t lengths[FRAGMENT_MOST_STEPS];
    for (const struct step *step = first; step <= last; step++)
        lengths[step - first] = step->shape.length;
    return probe_clients_at_block(&(struct basic_block){plan->start + first->offset, lengths,
                                                        (size_t)(last - first) + 1, plan->counted});
}

/* Spills rcx, as the exit's stub expects. Returns the exit's number. */
static uint32_t add_probe_exit(struct builder *builder, enum exit_kind kind)
{
    builder_spill(builder, RCX);
    return builder_add_exit(builder, kind, builder->plan->start + builder->state.offset);
}

static void come_back_at(uint32_t exit_number, const uint8_t *code)
{
    cache_exit(exit_number)->site = (uint32_t)(code - cache.code.base);
}

/* The dispatcher comes back with every register loaded, so rcx needs no restoring. */
static void emit_stop(struct builder *builder)
{
    const uint32_t number = add_probe_exit(builder, EXIT_STOP);
    emit_jump(&builder->code, cache_write_stub(number));
    come_back_at(number, builder->code);
    builder->state.spilled = RAX;
    builder->state.stopped = true;
    builder_mark(builder);
}

static uint32_t offset_of_counter(uint32_t counter)
{
    ASSERT(counter < PROBE_COUNTER_LIMIT);
    return THREAD_COUNTERS + counter * (uint32_t)sizeof(uint64_t);
}

static void emit_counter_that_keeps_flags(struct builder *builder, uint32_t counter)
{
    emit_load_from_thread(&builder->code, R10, offset_of_counter(counter));
    emit_add_constant(&builder->code, R10, 1);
    emit_store_in_thread(&builder->code, R10, offset_of_counter(counter));
}

static void mark_counter_raised(struct builder *builder)
{
    builder->state.block_counted = builder->state.follows_counter = true;
    builder->state.counter_due = false;
    builder_mark(builder);
}

static const struct step *find_spare_flags(const struct plan *plan, const struct step *step,
                                           const struct step *last)
{
    for (; step <= last; step++)
        if (flags_overwritten_by(plan->bytes + step->offset) >= FLAGS_OF_INCREMENT)
            return step;
    return NULL;
}

const struct step *probe_code_emit_block(struct builder *builder, const struct step *first,
                                         struct block_probes probes)
{
    if (probes.stop)
        emit_stop(builder);
    if (!probes.counter)
        return NULL;
    const struct step *const spare = find_spare_flags(builder->plan, first, builder->last_of_block);
    if (spare) {
        builder->state.block_counted = builder->state.counter_due = true;
        return spare;
    }
    emit_counter_that_keeps_flags(builder, probes.counter);
    mark_counter_raised(builder);
    return NULL;
}

void probe_code_emit_due_counter(struct builder *builder, uint32_t counter)
{
    emit_increment_in_thread(&builder->code, offset_of_counter(counter));
    mark_counter_raised(builder);
}

void probe_code_emit_stub_counter(struct builder *builder, uint32_t counter)
{
    emit_counter_that_keeps_flags(builder, counter);
    builder_mark_repair(builder, REPAIR_STUB_COUNTED);
}

static void emit_exact_check(struct builder *builder)
{
    uint8_t **const code = &builder->code;
    const uint32_t number = add_probe_exit(builder, EXIT_DEADLINE);
    const uint8_t *const due = emit_hidden_jump(code, cache_write_stub(number));
    /* The spill slot serves only for recovery: a load from it would lengthen a loop on rcx. */
    emit_move(code, R10, RCX);
    emit_load_from_thread(code, RCX, THREAD_MINUS_DEADLINE);
    /* The displacement is one less than -ahead, which might not fit in its byte. */
    emit_add_with_offset(code, RCX, R11, (int8_t)~builder->state.ahead);
    emit_keep_top_byte_of_rcx(code);
    emit_back_if_rcx_is_zero(code, due);
    emit_move(code, RCX, R10);
    builder->state.spilled = RAX;
    come_back_at(number, *code);
    builder_mark(builder);
}

const struct step *probe_code_place_glance(const struct plan *plan, const struct step *first,
                                           const struct step *last)
{
    for (const struct step *step = last; step != first && (--step)->verbatim;)
        if (flags_overwritten_by(plan->bytes + step->offset) == FLAGS_OF_COMPARISON)
            return step;
    return last + 1;
}

/* r11 does not change from here to the branch; see counting_start_block. */
void probe_code_emit_glance(struct builder *builder, const struct step *step)
{
    ASSERT(!builder_is_swapped_in(builder) && !builder->state.counter_due);
    emit_compare_with_thread(&builder->code, R11, THREAD_NEAR_DEADLINE);
    emit_open_branch(&builder->code, CONDITION_NOT_LESS);
    builder->glance = builder_outline(builder, step);
    builder_mark(builder);
}

void probe_code_emit_after_glance(struct builder *builder, struct outlined_branch *glance)
{
    builder->glance = glance;
    builder_mark(builder);
    builder_copy_verbatim(builder, glance->step, builder->plan->steps + builder->plan->step_count);
    builder_mark(builder);
    emit_exact_check(builder);
    emit_jump(&builder->code, glance->rejoin);
    builder->glance = NULL;
}

void probe_code_emit_deadline(struct builder *builder)
{
    if (builder->glance)
        builder->glance->rejoin = builder->code;
    else
        emit_exact_check(builder);
    builder->glance = NULL;
}

/* The log ends where GS points, so the offset of the next transfer rises to zero as it fills. */
void probe_code_emit_log(struct builder *builder, uint32_t tag, enum machine_register target,
                         const uint8_t *retry)
{
    ASSERT(target != RCX);
    uint8_t **const code = &builder->code;
    const uint32_t number = add_probe_exit(builder, EXIT_LOG_FULL);
    const uint8_t *const full = emit_hidden_jump(code, cache_write_stub(number));
    come_back_at(number, retry);
    emit_load_from_thread(code, RCX, THREAD_LOG_OFFSET);
    emit_back_if_rcx_is_zero(code, full);
    emit_store_at_gs(code, R11, RCX, offsetof(struct transfer, count));
    emit_store_at_gs(code, RSP, RCX, offsetof(struct transfer, stack_pointer));
    emit_store_at_gs(code, target, RCX, offsetof(struct transfer, target));
    emit_store_32_bits_at_gs(code, tag, RCX, offsetof(struct transfer, tag));
    emit_add_constant(code, RCX, sizeof(struct transfer));
    emit_store_in_thread(code, RCX, THREAD_LOG_OFFSET);
    builder->state.logged = true;
    builder_mark(builder);
}

struct leaving_skips probe_code_emit_skips_if_leaving(struct builder *builder,
                                                      enum machine_register target)
{
    uint8_t **const code = &builder->code;
    const struct address_range local =
        probe_clients_local_code(builder->plan->start + builder->state.offset);
    struct leaving_skips skips;
    builder_spill(builder, RCX);
    emit_test_below(code, target, local.start);
    skips.below = emit_skip_if_rcx_is_zero(code);
    emit_test_at_least(code, target, local.end);
    skips.above = emit_skip_if_rcx_is_zero(code);
    return skips;
}

void probe_code_emit_direct_log(struct builder *builder, uint32_t tag, uintptr_t target)
{
    const uint8_t *const retry = builder->code;
    emit_load_constant(&builder->code, R10, target);
    probe_code_emit_log(builder, tag, R10, retry);
    builder_restore(builder);
    builder_mark(builder);
}
