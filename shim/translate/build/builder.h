/* What all parts of a fragment are written with: recovery points, exits, spills and copies. */
#ifndef SHIM_TRANSLATE_BUILD_BUILDER_H
#define SHIM_TRANSLATE_BUILD_BUILDER_H

#include "shim/translate/build/plan.h"
#include "shim/x86/operand.h"

/* A branch that goes on in code behind the fragment's last block. */
struct outlined_branch {
    uint8_t *end; /* of the branch that leads there */
    const struct step *step;
    struct point state;
    uint8_t *rejoin; /* only for a glance at the deadline; see probe_code.h */
};

/* Where the fragment's own branches enter a block. */
struct label {
    /* Once the block is emitted, its entry. Before, the end of the last branch that waits for it,
     * or NULL; each such branch leads to the end of the one before, and the first to its own. */
    uint8_t *code;
    int8_t ahead;
};

struct builder {
    const struct plan *plan;
    struct fragment *fragment;
    uint8_t *code;
    /* The program's state at `code`. Its changes take effect at the next builder_mark. */
    struct point state;
    struct point *last_point;
    uint8_t *last_point_code;
    const struct step *last_of_block;
    struct label labels[FRAGMENT_MOST_STEPS];
    /* The last answer of builder_find, which the branch's exit needs again. */
    uintptr_t sought;
    struct entry found;
    struct outlined_branch outlined[FRAGMENT_MOST_STEPS];
    size_t outlined_count;
    struct outlined_branch *glance; /* from there to the block's branch; otherwise NULL */
};

/* Starts a recovery point with the present state, and ends the one before. */
void builder_mark(struct builder *builder);
void builder_mark_repair(struct builder *builder, enum repair repair);
void builder_close_point(struct builder *builder);
/* Marks an entry. After a call or return, emits the store of the program's return address. */
void builder_enter(struct builder *builder, enum entry_kind kind);
/* Records an exit whose branch has just been emitted. */
uint32_t builder_add_exit(struct builder *builder, enum exit_kind kind, uintptr_t target);
/* The same for a direct branch, which is linked if its target has been translated. */
void builder_add_branch(struct builder *builder, const struct step *step, uintptr_t target);
void builder_add_call(struct builder *builder, uintptr_t target);
/* An entry for the target of a jump, however far ahead. `step` is the jump, or NULL at the
 * fragment's end. For a later block of the fragment, `code` says only if a branch waits there. */
struct entry builder_find(struct builder *builder, const struct step *step, uintptr_t target);
/* Points the branches that wait for the block at the present place. */
void builder_land(struct builder *builder, const struct step *first);
/* Records that the branch which has just been emitted for the step goes on behind the last block.
 */
struct outlined_branch *builder_outline(struct builder *builder, const struct step *step);
/* Moves the state past the step. */
void builder_advance(struct builder *builder, const struct step *step);

/* One register at a time. Spilling it again does nothing. */
void builder_spill(struct builder *builder, enum machine_register name);
void builder_restore(struct builder *builder);

/* Loads the program's values of the stolen registers in a set, and afterwards stores those written.
 */
void builder_swap_in(struct builder *builder, uint32_t registers);
void builder_swap_out(struct builder *builder, uint32_t written);

static inline bool builder_is_swapped_in(const struct builder *builder)
{
    return builder->state.r10_live || builder->state.r11_live;
}

/* A branch may enter at any step, unless that would take it past a check or a probe. */
static inline bool builder_may_enter(const struct builder *builder)
{
    return !builder->plan->changeable && !builder_is_swapped_in(builder) &&
           !builder->state.block_counted && !builder->glance;
}

/* Emits a step that has just been marked, and the verbatim ones after it up to `end`, each with a
 * point of its own. Returns the next step. */
const struct step *builder_copy_verbatim(struct builder *builder, const struct step *step,
                                         const struct step *end);

/* `address` is what a RIP-relative operand means. */
void builder_copy(struct builder *builder, const struct instruction *instruction,
                  uintptr_t address);

#endif
