/* The code of each kind of probe; see translate/probes.h. None leaves a trace in the flags, and
 * each takes effect with one store, so that a recovery point can say whether it has. */
#ifndef SHIM_TRANSLATE_BUILD_PROBE_CODE_H
#define SHIM_TRANSLATE_BUILD_PROBE_CODE_H

#include "shim/translate/build/builder.h"

/* Asks the client which probes it wants at the head of the block. */
struct block_probes probe_code_for_block(const struct plan *plan, const struct step *first,
                                         const struct step *last);
/* A counter is a third of the size where it may change the flags. If a step of the block allows
 * that, it is returned, and the counter is left for probe_code_emit_due_counter to emit just before
 * it. */
const struct step *probe_code_emit_block(struct builder *builder, const struct step *first,
                                         struct block_probes probes);
void probe_code_emit_due_counter(struct builder *builder, uint32_t counter);
/* For the stub that a call skips. It comes after the call's other probes. */
void probe_code_emit_stub_counter(struct builder *builder, uint32_t counter);

/* The exact check of the deadline must keep the flags, and is slow. So where a step shortly before
 * the branch overwrites them, a glance before that step asks only if the deadline is near. If it
 * is, the thread takes a copy of the block's end, which has the exact check.
 *
 * The first returns that step, or else the one after `last`. */
const struct step *probe_code_place_glance(const struct plan *plan, const struct step *first,
                                           const struct step *last);
void probe_code_emit_glance(struct builder *builder, const struct step *step);
void probe_code_emit_after_glance(struct builder *builder, struct outlined_branch *glance);
/* At the branch, whether there was a glance or not. */
void probe_code_emit_deadline(struct builder *builder);

/* Logs a transfer to the address in `target`, with r11 as its count, and leaves rcx spilled. If the
 * log is full, it is emptied and the thread comes back at `retry`, with r10 lost. */
void probe_code_emit_log(struct builder *builder, uint32_t tag, enum machine_register target,
                         const uint8_t *retry);

/* The ends of two short branches. */
struct leaving_skips {
    uint8_t *below;
    uint8_t *above;
};

/* Spills rcx, and skips ahead unless the jump at the present pc stays within the client's local
 * code. */
struct leaving_skips probe_code_emit_skips_if_leaving(struct builder *builder,
                                                      enum machine_register target);

/* As probe_code_emit_log, for a known target. It leaves nothing spilled. */
void probe_code_emit_direct_log(struct builder *builder, uint32_t tag, uintptr_t target);

#endif
