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
    int8_t ahead_at_step[FRAGMENT_MOST_STEPS]; /* for the entries of the blocks so far */
    struct outlined_branch outlined[FRAGMENT_MOST_STEPS];
    size_t outlined_count;
};

/* Starts a recovery point with the present state, and ends the one before. */
void builder_mark(struct builder *builder);
void builder_mark_repair(struct builder *builder, enum repair repair);
void builder_close_point(struct builder *builder);
/* Marks an entry. After a call or return, emits the store of the program's return address. */
void builder_enter(struct builder *builder, enum entry_kind kind);
/* Records an exit whose branch has just been emitted. */
uint32_t builder_add_exit(struct builder *builder, enum exit_kind kind, uintptr_t target);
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

/* `address` is what a RIP-relative operand means. */
void builder_copy(struct builder *builder, const struct instruction *instruction,
                  uintptr_t address);

#endif
