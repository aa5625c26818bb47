/* Branches through read-only slots, whose targets a translation can build in. */
#ifndef SHIM_TRANSLATE_BUILD_BINDING_H
#define SHIM_TRANSLATE_BUILD_BINDING_H

#include "shim/translate/build/plan.h"

/* Makes an indirect call or jump a direct one, if it goes through such a slot. */
void binding_make_direct(struct plan *plan, struct step *branch);

/* Points a direct call at the import, if it goes to a stub with such a slot. */
void binding_skip_stub(struct plan *plan, struct step *call);

#endif
