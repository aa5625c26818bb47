/* The second half of making a fragment: writing its code, recovery points and exits. */
#ifndef SHIM_TRANSLATE_BUILD_FRAGMENT_H
#define SHIM_TRANSLATE_BUILD_FRAGMENT_H

#include "shim/translate/build/plan.h"

/* Translates a plan. The cache must have room. The fragment starts with an entry of that kind,
 * at which r11 is `ahead` of the count. */
struct fragment *fragment_build(const struct plan *plan, enum entry_kind kind, int8_t ahead);

#endif
