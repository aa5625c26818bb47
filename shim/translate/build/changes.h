/* The check that a basic block of writable or shared code is still what was translated. */
#ifndef SHIM_TRANSLATE_BUILD_CHANGES_H
#define SHIM_TRANSLATE_BUILD_CHANGES_H

#include "shim/translate/build/builder.h"

/* Emits an exit that is taken if the bytes of the block have changed. */
void changes_emit_check(struct builder *builder, const struct step *first, const struct step *last);

#endif
