/* The cache of translated code and its bookkeeping. Under translate_lock unless noted.
 *
 * A fragment is the translation of one contiguous stretch of the program, in the program's own
 * order: it runs on through conditional branches and calls. Its points say, for every place in its
 * code, how to get the program's state back. Its exits are its direct branches, each going to a
 * stub until it is linked.
 *
 * r11 is not kept up to date: at each place it is ahead of the true count, or behind it, by a known
 * number. An exit is linked only to an entry with the same number; see counting.h. */
#ifndef SHIM_TRANSLATE_CACHE_H
#define SHIM_TRANSLATE_CACHE_H

#include "shim/base/memory.h"
#include "shim/x86/decode.h"

enum {
    FRAGMENT_MOST_BYTES = 511,
    FRAGMENT_MOST_STEPS = 96,
    POINT_MOST_BYTES = 63,
};

/* What a sequence that has been cut short has yet to do. */
enum repair {
    REPAIR_NONE,
    REPAIR_CALLED,     /* store r10, the return address, on top of the stack */
    REPAIR_RETURNED,   /* store r10 back in the slot that was popped */
    REPAIR_TAKEN,      /* the pc is the target of the next exit */
    REPAIR_JUMPING,    /* the pc is in r10 */
    REPAIR_CALLING,    /* the pc is in r10, and rcx goes on top of the stack */
    REPAIR_RETURNING,  /* the pc is in r10, and its slot is yet to be restored and popped */
    REPAIR_CODE_IN_R10 /* the thread is about to jump to the cache address in r10 */
};

struct point {
    int8_t ahead;        /* r11 less the true count */
    uint32_t length : 6; /* of the code that it covers; the next point starts there */
    /* The register has the program's value, and its home may not. If r11 does, the count is in r10,
     * or in memory if both do. */
    uint32_t r10_live : 1;
    uint32_t r11_live : 1;
    uint32_t offset : 9;  /* of the program's pc from the fragment's start */
    uint32_t spilled : 3; /* a register from rcx to rdi that is in its home; 0 for none */
    uint32_t repair : 3;  /* enum repair */
    uint32_t entry : 1;   /* it can be jumped to, with the repair still due */
};

/* How an entry is reached. */
enum entry_kind {
    ENTRY_PLAIN = REPAIR_NONE,
    ENTRY_CALL = REPAIR_CALLED,
    ENTRY_RETURN = REPAIR_RETURNED,
};

struct fragment {
    uintptr_t start;
    uint32_t code; /* offset in the cache */
    uint32_t first_point;
    uint32_t first_exit;
    uint32_t incoming; /* the newest exit that is linked to it; 0 for none */
    uint16_t size;     /* of the program's code */
    uint16_t point_count;
    uint16_t exit_count;
    bool dropped : 1;
    bool counted : 1;
    bool in_tables : 1; /* a table of targets may lead to it */
};

enum exit_kind {
    EXIT_BRANCH,
    EXIT_CALL,
    EXIT_CHANGED,     /* the code at the target is no longer what was translated */
    EXIT_SYSTEM_CALL, /* in its usual two bytes */
    EXIT_INSTRUCTION, /* the dispatcher is to carry out the instruction at the target */
};

struct fragment_exit {
    uintptr_t target;
    uint32_t site; /* offset in the cache of the end of its 32-bit displacement */
    uint32_t fragment;
    uint32_t next_incoming;
    uint8_t kind; /* enum exit_kind */
    int8_t ahead;
    bool linked;
};

struct entry {
    uint8_t *code; /* NULL if there is none */
    struct fragment *fragment;
    int32_t ahead;
};

struct cache {
    struct area code;
    struct area stubs;
    struct area fragments;
    struct area points;
    struct area exits;
    struct area listings;
    uint32_t generation; /* rises at each flush, which ends every number and pointer */
};

extern struct cache cache;

bool cache_start(size_t size);

/* Whether the largest fragment would fit. */
bool cache_has_room(void);

/* Empties the cache once every thread has left it. False if one would not. */
bool cache_flush(void);

static inline struct fragment *cache_fragment(size_t number)
{
    return (struct fragment *)cache.fragments.base + number;
}

static inline struct fragment_exit *cache_exit(size_t number)
{
    return (struct fragment_exit *)cache.exits.base + number;
}

static inline const struct point *cache_points(const struct fragment *fragment)
{
    return (const struct point *)cache.points.base + fragment->first_point;
}

/* Makes a finished fragment known. It lies at the end of cache.fragments. */
void cache_add(struct fragment *fragment);

struct entry cache_find(uintptr_t pc, enum entry_kind kind, int32_t ahead);

/* The plain entry that is nearest to the instruction's own translation, however far ahead. */
struct entry cache_find_instruction(uintptr_t pc);

/* The lowest start of a fragment above `pc` and below `limit`, or `limit`. `covered` is set if
 * `pc` lies within a fragment. */
uintptr_t cache_next_start(uintptr_t pc, uintptr_t limit, bool *covered);

/* The point that covers an address in the cache. Needs no lock while the thread is `in_cache`. */
struct point cache_find_point(const uint8_t *code, const struct fragment **fragment);

void cache_link(uint32_t exit_number, struct entry entry);
void cache_unlink(uint32_t exit_number);
/* The stub that an exit goes to while it is not linked. */
uint8_t *cache_write_stub(uint32_t exit_number);

void cache_drop(struct fragment *fragment);
void cache_drop_range(uintptr_t start, uintptr_t end);

#endif
