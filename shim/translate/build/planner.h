/* The first half of making a fragment: choosing its instructions. */
#ifndef SHIM_TRANSLATE_BUILD_PLANNER_H
#define SHIM_TRANSLATE_BUILD_PLANNER_H

#include "shim/translate/build/plan.h"

/* Why there is no fragment for an address. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_PAGE_AWAY, /* bring it in, and try again */
    OBSTACLE_NOT_CODE,  /* the CPU is sure to fault there */
    OBSTACLE_UNREADABLE,
    OBSTACLE_UNKNOWN_INSTRUCTION,
    OBSTACLE_UNSUPPORTED_INSTRUCTION,
    OBSTACLE_RESTARTABLE_SEQUENCE,
    OBSTACLE_NO_ROOM,
};

enum obstacle plan_fragment(struct plan *plan, uintptr_t pc);

#endif
