#include "shim/translate/build/fragment.h"

#include "shim/base/assert.h"
#include "shim/translate/build/branches.h"
#include "shim/translate/build/changes.h"
#include "shim/translate/build/counting.h"
#include "shim/translate/build/probe_code.h"
#include "shim/translate/thread.h"

#include <string.h>

enum { FUNCTION_ALIGNMENT = 16 };

/* A run of steps throughout which the program's values of some stolen registers are loaded. */
struct swap {
    const struct step *first;
    const struct step *last;
    uint32_t used;
    uint32_t written;
};

static uint32_t stolen_in(const struct step *step)
{
    return shape_is_in(&step->shape, KINDS_COPIED) ? step->shape.used & STOLEN_REGISTERS : 0;
}

/* The next one in the block. It takes in the other register only where their uses interleave: with
 * both loaded the count must wait in memory, which is slow in a loop. */
static struct swap find_swap(const struct step *step, const struct step *end)
{
    struct swap swap = {0};
    for (uint32_t used = 0, written = 0; step < end; step++) {
        const uint32_t stolen = stolen_in(step);
        if (!stolen)
            continue;
        swap.first = swap.first ? swap.first : step;
        used |= stolen;
        written |= step->shape.written;
        if (step == swap.first || stolen & swap.used)
            swap = (struct swap){swap.first, step, used, written};
    }
    return swap;
}

static void emit_step(struct builder *builder, const struct step *step, const struct swap *swap)
{
    const struct plan *const plan = builder->plan;
    if (!shape_is_in(&step->shape, KINDS_COPIED)) {
        branches_emit(builder, step);
        return;
    }
    if (step == swap->first)
        builder_swap_in(builder, swap->used);
    const struct instruction instruction = {step->shape, plan->bytes + step->offset};
    if (step->shape.kind != INSTRUCTION_NOTHING)
        builder_copy(builder, &instruction,
                     step->shape.rip_relative
                         ? decode_operand_address(&step->shape, instruction.bytes,
                                                  plan->start + step->offset)
                         : 0);
    builder_advance(builder, step);
    if (builder->state.spilled) {
        builder_mark(builder);
        builder_restore(builder);
    }
    if (step == swap->last)
        builder_swap_out(builder, swap->written);
    if (step->shape.kind == INSTRUCTION_POP_FLAGS) {
        builder_mark(builder);
        emit_nothing(&builder->code); /* to take the trap flag's first step; see signals.c */
    }
}

static void emit_block(struct builder *builder, const struct step *first, const struct step *end)
{
    const struct plan *const plan = builder->plan;
    const struct step *const last = end - 1;
    counting_meet_branches(builder, first);
    builder_enter(builder, ENTRY_PLAIN);
    if (plan->changeable)
        changes_emit_check(builder, first, last);
    counting_start_block(builder, first, last);
    struct swap swap = plan->names_stolen_register ? find_swap(first, end) : (struct swap){0};
    const struct block_probes probes =
        probe_client_count ? probe_code_for_block(plan, first, last) : (struct block_probes){0};
    const struct step *counted_at = end;
    const struct step *const glance =
        last->probes.deadline ? probe_code_place_glance(plan, first, last) : end;
    builder->last_of_block = last;
    for (const struct step *step = first; step < end;) {
        builder->state.entry = builder_may_enter(builder);
        builder_mark(builder);
        if (step == first && probe_client_count)
            counted_at = probe_code_emit_block(builder, first, probes);
        if (step == counted_at)
            probe_code_emit_due_counter(builder, probes.counter);
        if (step == glance)
            probe_code_emit_glance(builder, step);
        const struct step *const next_probe = builder->state.counter_due ? counted_at
                                              : step < glance            ? glance
                                                                         : end;
        if (step->verbatim)
            step = builder_copy_verbatim(builder, step, next_probe);
        else
            emit_step(builder, step++, &swap);
        if (swap.last && swap.last < step)
            swap = find_swap(step, end);
    }
}

/* The jump is an entry only if it is all that the fragment has. Otherwise later branches would go
 * through it, when they can go straight to the continuation. */
static void emit_continuation(struct builder *builder)
{
    builder->state.entry = !builder->last_point;
    builder_mark(builder);
    if (builder->plan->logs_continuation) {
        counting_set(builder, 0);
        probe_code_emit_direct_log(builder, transfer_tag(TRANSFER_FALL_THROUGH, 0),
                                   builder->plan->continuation);
    }
    counting_end_fragment(builder);
    emit_open_jump(&builder->code);
    builder_add_branch(builder, NULL, builder->plan->continuation);
}

static void emit_fragment(struct builder *builder, enum entry_kind kind)
{
    const struct plan *const plan = builder->plan;
    const struct step *const end = plan->steps + plan->step_count;
    if (kind != ENTRY_PLAIN)
        builder_enter(builder, kind);
    if (plan->start == translate_client->served_function) {
        builder_enter(builder, ENTRY_PLAIN);
        counting_set(builder, 0);
        emit_jump_through_thread(&builder->code, THREAD_SERVE_ROUTINE);
        return;
    }
    for (const struct step *first = plan->steps; first < end;) {
        const struct step *next = first + 1;
        while (next < end && !next->starts_block)
            next++;
        emit_block(builder, first, next);
        first = next;
    }
    if (!plan->step_count || !shape_is_in(&end[-1].shape, KINDS_NO_FALL_THROUGH | KINDS_EMULATED))
        emit_continuation(builder);
    branches_emit_outlined(builder);
}

struct fragment *fragment_build(const struct plan *plan, enum entry_kind kind, int8_t ahead)
{
    ASSERT(translate_lock.state != LOCK_FREE && plan->size <= FRAGMENT_MOST_BYTES);
    /* The dispatcher finds a copy of code under a key just before its translation. */
    if (plan->guarding_keys) {
        memcpy(cache.code.base + cache.code.used, plan->bytes, plan->size);
        cache.code.used += plan->size;
    } else if (kind == ENTRY_CALL && plan->step_count) {
        cache.code.used = round_up(cache.code.used, FUNCTION_ALIGNMENT);
    }
    struct fragment *const fragment =
        (struct fragment *)(cache.fragments.base + cache.fragments.used);
    *fragment = (struct fragment){
        .start = plan->start,
        .code = (uint32_t)cache.code.used,
        .first_point = (uint32_t)(cache.points.used / sizeof(struct point)),
        .first_exit = (uint32_t)(cache.exits.used / sizeof(struct fragment_exit)),
        .size = (uint16_t)plan->size,
        .counted = plan->counted,
    };
    struct builder builder;
    builder.plan = plan;
    builder.fragment = fragment;
    builder.code = cache.code.base + cache.code.used;
    builder.state = (struct point){.ahead = ahead};
    builder.last_point = NULL;
    builder.outlined_count = 0;
    builder.glance = NULL;
    builder.sought = UINTPTR_MAX;
    memset(builder.labels, 0, plan->step_count * sizeof *builder.labels);
    emit_fragment(&builder, kind);
    builder_close_point(&builder);
    cache.code.used = (size_t)(builder.code - cache.code.base);
    fragment->point_count = (uint16_t)(builder.last_point + 1 - cache_points(fragment));
    cache_add(fragment);
    return fragment;
}
