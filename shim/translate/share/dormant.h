/* The fragments of a snapshot, until the program first runs code of their module. Under
 * translate_lock.
 *
 * A module here is one mapping of code. Those that the program starts with are checked at once.
 * Another may be loaded late or never. Until its fragments are checked they count as dropped, and
 * no link leads into it. */
#ifndef SHIM_TRANSLATE_SHARE_DORMANT_H
#define SHIM_TRANSLATE_SHARE_DORMANT_H

#include "shim/base/memory.h"

/* The modules, as a snapshot keeps them. */
extern struct area dormant_modules;

/* For an empty cache. */
void dormant_start(void);

/* After a snapshot has been read: revives what it has of the first modules, and leaves the rest
 * dormant. */
void dormant_take_over(void);

/* Checks and revives the fragments of any dormant module at that address. False if there is none.
 */
bool dormant_wake(uintptr_t address);

/* Before a snapshot is written: sorts the fragments that can be shared into modules, and cuts the
 * links that could lead into a dormant one. Returns how many there are. */
uint32_t dormant_group(void);

#endif
