/* The translation of instructions that pass control.
 *
 * Calls and returns stay real calls and returns, so that the CPU predicts them. For an instant the
 * stack slot holds an address in the cache; the destination's first instruction puts the program's
 * own return address there, from r10. */
#ifndef SHIM_TRANSLATE_BUILD_BRANCHES_H
#define SHIM_TRANSLATE_BUILD_BRANCHES_H

#include "shim/translate/build/builder.h"

/* Emits a step that is not of KINDS_COPIED, with its probes. */
void branches_emit(struct builder *builder, const struct step *step);

/* After the fragment's last block: emits what its branches left for there. */
void branches_emit_outlined(struct builder *builder);

#endif
