/* Which of the program's pages can be read at once. Under translate_lock.
 *
 * A page fault or a change of mappings can wait for another thread of the program: one that serves
 * userfaultfd, say, and that needs the lock to run. So the lock is held across neither. Pages are
 * brought in with the lock released, and a range is not read while a system call is changing it. */
#ifndef SHIM_TRANSLATE_CACHE_PAGES_H
#define SHIM_TRANSLATE_CACHE_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A range on which a thread is at work with the lock released. It lives on that thread's stack. */
struct page_claim {
    uintptr_t start;
    uintptr_t end;
    bool changes;   /* the work is a change, and not a reading */
    bool contested; /* another thread's change has overlapped it */
    struct page_claim *next;
};

void pages_claim(struct page_claim *claim, uintptr_t start, size_t size, bool changes);
void pages_release(struct page_claim *claim);

/* The kernel has found this range free. So a call that gives it up has done that, though it may not
 * return until the range's new owner has run there. */
void pages_note_reuse(uintptr_t start, size_t size);

/* In the child of a fork. Returns whether a change was under way, which may or may not be in it. */
bool pages_drop_claims(void);

/* For whole pages whose mapping is new. */
void pages_forget(uintptr_t start, uintptr_t end);

bool pages_are_changing(uintptr_t address);

/* Whether the page has been found readable since it last changed. */
bool pages_are_at_hand(uintptr_t address);

/* The same, or it can be read without a fault. For private pages that the program may never use. */
bool pages_are_resident(uintptr_t address);

/* The same for a page that is not at hand. Its neighbours within those bounds, which must be
 * readable pages too, are looked at with the same two system calls. */
bool pages_find_resident(uintptr_t address, uintptr_t lowest, uintptr_t limit);

/* Releases the lock while it has the kernel read the page, or waits a little for a change to end.
 * False if the kernel cannot read it. After true, ask again whether it is at hand. */
bool pages_bring_in(uintptr_t address);

#endif
