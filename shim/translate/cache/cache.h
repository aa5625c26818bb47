/* The cache of translated code and its bookkeeping. Under translate_lock unless noted.
 *
 * A fragment is the translation of a contiguous run of the program's basic blocks, in their own
 * order: it runs on through conditional branches and calls. Its recovery points say, for every
 * address in its code, how to get the program's state back. Its exits are its direct branches, each
 * of which goes to a stub until it is linked to an entry of the target's fragment.
 *
 * r11 is not kept up to date: at each point it is `ahead` of the true count by a known number,
 * which may be negative. An exit is linked only to an entry that is as far ahead; see
 * build/counting.h. */
#ifndef SHIM_TRANSLATE_CACHE_CACHE_H
#define SHIM_TRANSLATE_CACHE_CACHE_H

#include "shim/base/memory.h"
#include "shim/x86/decode.h"
#include "shim/x86/registers.h"

enum {
    FRAGMENT_MOST_BYTES = 511,
    FRAGMENT_MOST_STEPS = 96,
    /* With probes, a step that ends a block takes the room of so many more. */
    PROBED_BLOCK_EXTRA_STEPS = 2,
};

/* The instructions that the translator leaves to the dispatcher. */
enum {
    KINDS_EMULATED = 1 << INSTRUCTION_SYSTEM_CALL | 1 << INSTRUCTION_PAUSE |
                     1 << INSTRUCTION_CLIENT_REQUEST | KINDS_GS | KINDS_RANDOM | KINDS_QUERY
};

/* What is left to do for a branch that has been taken, if a signal interrupts its translation. */
enum __attribute__((packed)) repair {
    REPAIR_NONE,
    REPAIR_CALLED,       /* store r10, the return address, on top of the stack */
    REPAIR_RETURNED,     /* store r10 back in the slot that was popped */
    REPAIR_TAKEN,        /* the pc is the target of the next exit */
    REPAIR_JUMPING,      /* the pc is in r10 */
    REPAIR_CALLING,      /* the pc is in r10, and rcx goes on top of the stack */
    REPAIR_RETURNING,    /* the pc is in r10, and its slot is yet to be restored and popped */
    REPAIR_READING_KEYS, /* no branch: rax and rdx are in their spill slots too */
    REPAIR_STUB_COUNTED, /* no branch: the counter of a skipped stub has just been raised */
    REPAIR_CODE_IN_R10   /* the thread is about to jump to the cache address in r10 */
};

/* A recovery point: the program's state throughout a few bytes of translated code. */
struct __attribute__((packed, aligned(2))) point {
    uint16_t offset; /* of the program's pc from the fragment's start */
    int8_t ahead;    /* r11 less the true count */
    uint8_t length;  /* of the code that it covers; the next point starts there */
    enum repair repair : 4;
    uint8_t spilled : 3;   /* a register below R8 whose value is in its spill slot; RAX for none */
    bool known_target : 1; /* the entry is listed in known_targets.h */
    /* The register has the program's value, and its spill slot may not. If r11 does, the count is
     * in r10, or in memory if both do. */
    bool r10_live : 1;
    bool r11_live : 1;
    bool entry : 1; /* it can be jumped to, with the repair still due */
    /* The probes that have run for the instruction at the pc. */
    bool stopped : 1;
    bool logged : 1;
    bool block_counted : 1;   /* the block has a counter */
    bool counter_due : 1;     /* which is raised further on */
    bool follows_counter : 1; /* the code before it ends with the counter's offset from GS */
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
    bool revoked : 1;
};

enum exit_kind {
    EXIT_BRANCH,
    EXIT_CALL,
    EXIT_CHANGED,     /* the code at the target is no longer what was translated */
    EXIT_KEY_CLOSED,  /* it cannot be read to find out; if it is the same, go on at the site */
    EXIT_SAMPLE,      /* many such checks have been made; see write_protection.h */
    EXIT_SYSTEM_CALL, /* in its usual two bytes */
    EXIT_INSTRUCTION, /* the dispatcher is to carry out the instruction at the target */
    /* Probes, which come back to the exit's site. */
    EXIT_STOP,
    EXIT_DEADLINE,
    EXIT_LOG_FULL,
};

static inline bool exit_is_linkable(enum exit_kind kind)
{
    return kind == EXIT_BRANCH || kind == EXIT_CALL;
}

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
    struct point *point;
};

struct cache {
    struct area code;
    struct area stubs;
    struct area fragments;
    struct area points;
    struct area exits;
    struct area listings;
    struct area known_targets;
    bool recalled;       /* exits whose targets are translated may be without a link */
    uint32_t generation; /* rises at each flush, after which no number or pointer into the cache is
                            valid */
};

extern struct cache cache;

bool cache_start(size_t size);

/* Empties a cache in which no thread has run since it was last empty, whatever its areas hold. */
bool cache_reset(void);

/* Whether the largest fragment would fit. */
bool cache_has_room(void);

/* Empties the cache once every thread has left it. False if one would not. */
bool cache_flush(void);

static inline struct fragment *cache_fragment(size_t number)
{
    return (struct fragment *)cache.fragments.base + number;
}

static inline uint32_t cache_fragment_count(void)
{
    return (uint32_t)(cache.fragments.used / sizeof(struct fragment));
}

static inline uint32_t cache_number_of(const struct fragment *fragment)
{
    return (uint32_t)(fragment - cache_fragment(0));
}

static inline struct fragment_exit *cache_exit(size_t number)
{
    return (struct fragment_exit *)cache.exits.base + number;
}

static inline struct point *cache_points(const struct fragment *fragment)
{
    return (struct point *)cache.points.base + fragment->first_point;
}

/* Makes a finished fragment known. It lies at the end of cache.fragments. */
void cache_add(struct fragment *fragment);

/* For a fragment that counts as dropped, but whose links are intact: lets searches find it again if
 * it is `valid` and there is memory, and otherwise cuts the links to it. */
void cache_revive(struct fragment *fragment, bool valid);

/* Makes a later search for that address quicker. */
void cache_prefetch(uintptr_t pc);

struct entry cache_find(uintptr_t pc, enum entry_kind kind, int32_t ahead);

/* A plain entry for the instruction, however far ahead. Of several in a fragment it is the last,
 * which has the fewest additions before the instruction. */
struct entry cache_find_instruction(uintptr_t pc);

/* The lowest start of a fragment above `pc` and below `limit`, or `limit`. `covered` is set if
 * `pc` lies within a fragment. */
uintptr_t cache_next_start(uintptr_t pc, uintptr_t limit, bool *covered);

/* The point that covers an address in the cache. Needs no lock while the thread is `in_cache`. */
struct point cache_find_point(const uint8_t *code, const struct fragment **fragment);

void cache_link(uint32_t exit_number, struct entry entry);
void cache_unlink(uint32_t exit_number);
/* Links those of its exits that are not linked and whose targets are translated. */
void cache_link_exits(const struct fragment *fragment);
/* The stub that an exit goes to while it is not linked. */
uint8_t *cache_write_stub(uint32_t exit_number);

void cache_drop(struct fragment *fragment);
void cache_drop_range(uintptr_t start, uintptr_t end);

/* A thread may go on through a dropped fragment to its end. In a revoked one it faults instead. */
void cache_revoke_range(uintptr_t start, uintptr_t end);
/* Whether this is code of a revoked fragment. Needs no lock while the thread is `in_cache`. */
bool cache_is_revoked(const uint8_t *code);

#endif
