/* Probes: the code that a client has the translator add to the program's.
 *
 * As it translates, the translator shows the client each basic block and each branch, and the
 * client names the probes that it wants there. Where it names none, no byte is added.
 *
 *   counter    in a block: adds one to a word of the thread's own
 *   stop       at the head of a block: calls the client
 *   log        at a call, return or jump that is taken: appends a `struct transfer` to the log
 *   deadline   before a branch, taken or not: calls the client if the count has reached a value
 *
 * A probe runs before the instructions that it stands for, and a signal or a fault may come in
 * between. The translator then takes the probe back: the transfer is removed from the log, and
 * `block_cut` tells which part of a counted block did not run. A stop is not made a second time
 * when the program comes back to it, by whatever way. So each probe takes effect exactly once,
 * wherever signals arrive.
 *
 * Blocks may overlap, and where one starts depends on what was translated before. Only a `boundary`
 * is sure to start one. */
#ifndef SHIM_TRANSLATE_PROBES_H
#define SHIM_TRANSLATE_PROBES_H

#include "shim/base/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PROBE_COUNTER_LIMIT = 1 << 24 };

struct basic_block {
    uintptr_t start;
    const uint8_t *lengths; /* of its instructions */
    size_t instruction_count;
    bool counted;
};

struct block_probes {
    uint32_t counter; /* an index into probes_counters; 0 for none */
    bool stop;        /* made before the counter is raised */
};

enum branch_kind {
    BRANCH_CALL,
    BRANCH_RETURN,
    BRANCH_JUMP, /* conditional or not */
    BRANCH_LOOP, /* loop or jrcxz, which cannot be logged */
    /* No instruction, so it can only be logged: control runs on across a boundary, or is diverted.
     * If a signal arrives just there, the handler's TRANSFER_RESUME may stand in for it. */
    BRANCH_FALL_THROUGH,
};

struct branch_site {
    enum branch_kind kind;
    uintptr_t pc;
    uintptr_t next;   /* the instruction after it */
    uintptr_t target; /* 0 if it is not known before the branch runs */
    bool indirect;    /* the program's instruction is, even if the target is known */
    bool counted;
};

static inline bool branch_is_backward(const struct branch_site *site)
{
    return (site->kind == BRANCH_JUMP || site->kind == BRANCH_LOOP) && !site->indirect &&
           site->target <= site->pc;
}

struct branch_probes {
    bool log;
    bool only_if_leaving; /* an indirect jump need not be logged if it stays within `local_code` */
    bool deadline;
};

enum transfer_kind {
    TRANSFER_CALL,
    TRANSFER_RETURN,
    TRANSFER_JUMP,
    TRANSFER_INDIRECT_JUMP,
    TRANSFER_FALL_THROUGH,
    /* A call, and the indirect jump of the stub that it calls. See transfer_stub for the target. */
    TRANSFER_CALL_PAST_STUB,
    /* No branch makes these. They are always logged. */
    TRANSFER_SIGNAL,        /* to a handler; the stack pointer is the address of its ucontext_t */
    TRANSFER_SIGNAL_RETURN, /* with the same address; TRANSFER_RESUME follows */
    TRANSFER_RESUME,        /* to where a handler returns, or to where a task starts */
};

struct import_stub {
    uintptr_t start;
    uintptr_t target;
    uint8_t instruction_count;
};

struct transfer {
    uint64_t count;          /* the thread's, with the branch */
    uintptr_t stack_pointer; /* before the branch */
    uintptr_t target;
    uint32_t tag; /* see transfer_tag */
};

/* One store writes the kind and, for a call, the low 24 bits of its return address. */
static inline uint32_t transfer_tag(enum transfer_kind kind, uintptr_t return_address)
{
    return (uint32_t)return_address << 8 | kind;
}

static inline enum transfer_kind transfer_kind(const struct transfer *transfer)
{
    return (uint8_t)transfer->tag;
}

/* These two are for TRANSFER_CALL_PAST_STUB. The tag is the one that the call alone would have. */
static inline uint32_t transfer_call_tag(const struct transfer *transfer)
{
    return transfer->tag - TRANSFER_CALL_PAST_STUB + TRANSFER_CALL;
}

static inline const struct import_stub *transfer_stub(const struct transfer *transfer)
{
    return (const struct import_stub *)transfer->target;
}

/* Any function may be NULL. The probes that all clients ask for are added together, so a client is
 * also told of stops and transfers that only another wanted. Only one may use counters, one
 * the deadline, and one `local_code`. */
struct probe_client {
    /* Another process can use what was translated for this one: the client needs to see no block,
     * its answers follow from the code alone, and it stops only at boundaries. */
    bool allows_sharing;
    /* These five run while code is translated, one thread at a time. */
    struct block_probes (*at_block)(const struct basic_block *block);
    struct branch_probes (*at_branch)(const struct branch_site *site);
    struct address_range (*local_code)(uintptr_t pc);
    /* Whether a call may go straight past the import's stub at that address, if its slot is
     * read-only. NULL means no. The stub is still shown as a block, but gets only its counter. */
    bool (*may_skip_stub)(uintptr_t start);
    /* The lowest address above `pc` at which a block must start, or UINTPTR_MAX. */
    uintptr_t (*boundary)(uintptr_t pc);

    /* The block's counter was raised, but its instructions from `offset` bytes on did not run. */
    void (*block_cut)(void *thread, uint32_t counter, uint32_t offset);
    /* Takes the log, oldest first: when it is full, and before each system call, stop and `serve`.
     */
    void (*take_log)(void *thread, const struct transfer *transfers, size_t count);
    void (*reach_system_call)(void *thread); /* once the log is taken */
    /* In these two, the instruction at `pc` is yet to run, and is not in the count. They may wait.
     */
    void (*stop)(void *thread, uintptr_t pc, uintptr_t stack_pointer);
    /* It must move the deadline past the thread's count. */
    void (*reach_deadline)(void *thread, uintptr_t pc);
    /* At a `pause` instruction, which is in the count. It may wait. */
    void (*reach_pause)(void *thread);
};

/* A `may_skip_stub` that always agrees. */
bool probes_skip_any_stub(uintptr_t start);

/* Before translate_start. */
void probes_add_client(const struct probe_client *client);

/* The same from `resuming`, for a client without counters while no other thread runs. Everything is
 * translated afresh. */
void probes_add_client_late(const struct probe_client *client);

/* From `at_block`: gives every thread, present and future, that many counters. False without
 * memory. */
bool probes_reserve_counters(uint32_t count);

/* A thread's counters. They start on a page, and the client may map a file over them.
 * They keep their values when a new thread takes over the object of one that has ended. */
uint64_t *probes_counters(void *thread);

/* For the calling thread. At first its deadline is never reached. */
void probes_set_deadline(uint64_t count);

#endif
