/* The second half of making a fragment: writing its code, points and exits. */
#ifndef SHIM_TRANSLATE_BUILDER_H
#define SHIM_TRANSLATE_BUILDER_H

#include "shim/translate/plan.h"
#include "shim/x86/operand.h"

struct open_call {
    uint8_t *end;
    uint32_t offset; /* of the program's instruction */
};

struct builder {
    const struct plan *plan;
    struct fragment *fragment;
    uint8_t *code;
    /* The program's state at `code`. Its changes take effect at the next builder_mark. */
    struct point state;
    struct point *last_point;
    uint8_t *last_point_code;
    int8_t ahead_at_step[FRAGMENT_MOST_STEPS]; /* for the entries of the blocks so far */
    /* Indirect calls, whose lookups go behind the fragment. */
    struct open_call open_calls[FRAGMENT_MOST_STEPS];
    size_t open_call_count;
};

/* Translates a plan. The cache must have room. The fragment starts with an entry of that kind,
 * which is so far ahead. */
struct fragment *builder_build(const struct plan *plan, enum entry_kind kind, int8_t ahead);

/* The rest is shared by builder.c, branches.c and changes.c. */

void builder_mark(struct builder *builder);
void builder_mark_repair(struct builder *builder, enum repair repair);
/* Marks an entry and emits the store that a call or return leaves to its destination. */
void builder_enter(struct builder *builder, enum entry_kind kind);
/* Records an exit whose branch has just been emitted. */
uint32_t builder_add_exit(struct builder *builder, enum exit_kind kind, uintptr_t target);
/* Moves the state past the step. */
void builder_advance(struct builder *builder, const struct step *step);

void builder_spill(struct builder *builder, enum machine_register name);
void builder_restore(struct builder *builder);
/* Gives the program its values of those borrowed registers, and takes them back. */
void builder_lend(struct builder *builder, uint32_t registers);
void builder_take_back(struct builder *builder, uint32_t written);
/* `address` is what a RIP-relative operand means. */
void builder_copy(struct builder *builder, const struct instruction *instruction,
                  uintptr_t address);

/* Emits a step of kind INSTRUCTION_BRANCH or later, other than INSTRUCTION_HALT. */
void branches_emit(struct builder *builder, const struct step *step);
void branches_emit_open_calls(struct builder *builder);

/* Emits a way out that is taken if the plan's bytes between those offsets have changed. */
void changes_emit_check(struct builder *builder, size_t start, size_t end);

#endif
