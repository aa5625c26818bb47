#include "shim/translate/build/counting.h"

#include "shim/base/assert.h"

enum { UNDECIDED = INT32_MIN };

void counting_set(struct builder *builder, int32_t ahead)
{
    ASSERT(ahead == (int8_t)ahead && !builder_is_swapped_in(builder));
    if (ahead == builder->state.ahead)
        return;
    emit_add_constant(&builder->code, R11, ahead - builder->state.ahead);
    builder->state.ahead = (int8_t)ahead;
    builder_mark(builder);
}

static int32_t ahead_at_earlier_exit(const struct builder *builder, uintptr_t target)
{
    const struct fragment_exit *const exits = cache_exit(builder->fragment->first_exit);
    for (size_t i = 0; i < builder->fragment->exit_count; i++)
        if (exits[i].target == target && exits[i].kind == EXIT_BRANCH)
            return exits[i].ahead;
    return UNDECIDED;
}

void counting_meet_branches(struct builder *builder, const struct step *first)
{
    const struct label *const label = &builder->labels[first - builder->plan->steps];
    if (label->code && label->ahead != builder->state.ahead) {
        builder_mark(builder);
        counting_set(builder, label->ahead);
    }
    builder_land(builder, first);
}

/* Branches to one untranslated place outside the fragment are not made to agree. They are mostly
 * checks for errors that never happen, so an addition before each would be wasted. */
static int32_t ahead_at_target(struct builder *builder, const struct step *branch)
{
    const struct entry entry = builder_find(builder, branch, branch->target);
    return entry.code ? entry.ahead : UNDECIDED;
}

static int32_t ahead_after(struct builder *builder, const struct step *last)
{
    switch (last->shape.kind) {
    case INSTRUCTION_BRANCH:
    case INSTRUCTION_JUMP:
        return last->probes.log ? 0 : ahead_at_target(builder, last);
    case INSTRUCTION_LOOP:
    case INSTRUCTION_CALL:
    case INSTRUCTION_INDIRECT_CALL:
    case INSTRUCTION_INDIRECT_JUMP:
    case INSTRUCTION_RETURN:
        return 0;
    default:
        return UNDECIDED;
    }
}

/* The dispatcher counts what it carries out itself. */
static int32_t length_of_block(const struct plan *plan, const struct step *first,
                               const struct step *last)
{
    return plan->counted ? (int32_t)(last - first) + last->skipped +
                               !shape_is_in(&last->shape, KINDS_EMULATED)
                         : 0;
}

void counting_start_block(struct builder *builder, const struct step *first,
                          const struct step *last)
{
    const int32_t length = length_of_block(builder->plan, first, last);
    int32_t after = ahead_after(builder, last);
    if (after == UNDECIDED)
        after = builder->state.ahead - length;
    if (after < INT8_MIN || after + length > INT8_MAX)
        after = 0;
    counting_set(builder, after + length);
    /* Later branches go past the addition, unless that would take them past a check. */
    if (!builder->plan->changeable)
        builder->labels[first - builder->plan->steps] =
            (struct label){builder->code, builder->state.ahead};
}

/* A fragment without steps jumps to an untranslated continuation with the true count. The
 * dispatcher drops such a fragment if its exit is taken unlinked with any other. */
void counting_end_fragment(struct builder *builder)
{
    const struct entry entry = builder_find(builder, NULL, builder->plan->continuation);
    const int32_t earlier = ahead_at_earlier_exit(builder, builder->plan->continuation);
    if (entry.code || !builder->plan->step_count)
        counting_set(builder, entry.ahead);
    else if (earlier != UNDECIDED)
        counting_set(builder, earlier);
}
