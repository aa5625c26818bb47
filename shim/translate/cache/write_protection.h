/* Pages of writable code that the translator has made read-only. Under translate_lock.
 *
 * Writable code compares its bytes at each basic block, which is slow. So those checks take
 * samples, and a page that gets many is write-protected and translated again like any stable code.
 * Whatever is about to write to it lifts the protection first; see run/write_faults.h. */
#ifndef SHIM_TRANSLATE_CACHE_WRITE_PROTECTION_H
#define SHIM_TRANSLATE_CACHE_WRITE_PROTECTION_H

#include <stdbool.h>
#include <stdint.h>

extern const uint32_t write_protection_checks_per_sample;

/* Rises before a page is protected. It can be read without the lock. */
extern uint64_t write_protection_epoch;

bool write_protection_covers(uintptr_t address);

/* Returns whether the page has now had enough samples to be worth protecting. */
bool write_protection_count_sample(uintptr_t page);

/* `protection` is what the program has given the page. Does nothing if that cannot be changed. */
void write_protection_apply(uintptr_t page, int32_t protection);

/* Gives the pages that touch the range back to the program, once no thread can go on with what was
 * translated from them. */
void write_protection_lift(uintptr_t start, uintptr_t end);

#endif
