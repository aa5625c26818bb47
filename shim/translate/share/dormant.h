/* The fragments of a snapshot, until the program first runs code of their module. Under
 * translate_lock.
 *
 * A module here is one mapping of code. It may be loaded late or never, so its fragments cannot be
 * checked at the start. Until they are, they count as dropped, and no link leads into the module.
 */
#ifndef SHIM_TRANSLATE_SHARE_DORMANT_H
#define SHIM_TRANSLATE_SHARE_DORMANT_H

#include "shim/base/memory.h"

/* The modules, as a snapshot keeps them. */
extern struct area dormant_modules;

/* For an empty cache. */
void dormant_start(void);

/* After a snapshot has been read: makes all of it dormant. */
void dormant_take_over(void);

/* Checks and revives the fragments of any dormant module at that address. False if there is none.
 */
bool dormant_wake(uintptr_t address);

/* Before a snapshot is written: sorts the fragments that can be shared into modules, and cuts every
 * other link. Returns how many there are. */
uint32_t dormant_group(void);

#endif
