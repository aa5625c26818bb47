/* Choosing a counter that allows what the settings ask for. */
#ifndef SHIM_LAUNCH_NEEDS_H
#define SHIM_LAUNCH_NEEDS_H

#include "shim/counter/choose.h"

/* As counter_choose, but `auto` means the translator if a setting or the program needs it. False
 * also if a feature that was named cannot be had. */
bool needs_choose_counter(struct counter_request request, struct counter_choice *choice,
                          struct text *message);

/* Takes defusals out of the settings. `all` allows that; otherwise the run's first image returns
 * false. Either way `report` says what is missing and why. */
bool needs_forgo(uint64_t defusals, const char *reason, struct text *report);

/* Forgoes those that the counter or the CPU rules out. */
bool needs_check_defusals(const struct counter_choice *choice, struct text *report);

#endif
