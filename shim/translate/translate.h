/* The binary translator: runs a thread from a cache of translated code and counts its instructions.
 *
 * Instructions are copied unchanged but for branches and RIP-relative operands. The program's stack
 * holds only what it would hold natively, and flags and vector registers are never touched. Two
 * registers are stolen from the program: r11 holds the count and r10 is scratch. The program's
 * values of both live in spill slots in the thread's state, which GS points at, and are swapped in
 * around the instructions that name them.
 *
 * Every function of the client is called natively, on a private stack, with the program's signal
 * handlers held off. It must leave vector registers alone. To add code, see probes.h. */
#ifndef SHIM_TRANSLATE_TRANSLATE_H
#define SHIM_TRANSLATE_TRANSLATE_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct translate_system_call {
    uint64_t number;
    uint64_t arguments[6];
    int64_t result;
    /* Where it is made from. Not to be changed. */
    uintptr_t pc;
    uintptr_t stack_pointer;
    uintptr_t frame_pointer;
    /* Set in before_system_call: `result` is the answer, and the kernel is not asked. */
    bool answered;
    /* Likewise: the thread leaves the translator, and makes the call from its own instruction. */
    bool needs_own_address;
    /* Set in after_system_call, or with `answered`: the result is dropped, and the program makes
     * the call again. Its instruction counts once. A signal handler that runs in between sees the
     * call as not yet made.
     */
    bool repeat;
};

enum query_kind { QUERY_CPUID, QUERY_RDTSC, QUERY_RDTSCP, QUERY_XGETBV, QUERY_RDPID };

/* An instruction that asks about the CPU. */
struct translate_query {
    enum query_kind kind;
    uint32_t registers[4]; /* eax, ebx, ecx and edx; the answer to rdpid goes in the first */
    uintptr_t pc;
    uintptr_t stack_pointer;
    uintptr_t frame_pointer;
};

enum translate_task {
    TRANSLATE_THREAD,
    TRANSLATE_VFORK, /* a vfork child: another process in the same memory */
    TRANSLATE_FORK,
};

/* `thread` is the calling thread's object, which starts with a struct translated_thread. Its count
 * is up to date, and the client may change it. */
struct translate_client {
    /* A function of two arguments and no result that is not translated: `serve` runs instead. */
    uintptr_t served_function;
    void (*serve)(void *thread, uintptr_t first, uintptr_t second);

    /* Where a jump to an uncounted address should go instead; the same address for most. */
    uintptr_t (*redirect)(uintptr_t address);

    /* While code is translated: a diverted address holds other code, which is run as it is. */
    void (*diversion_lost)(uintptr_t address);

    /* May change the arguments, or answer the call. */
    void (*before_system_call)(void *thread, struct translate_system_call *call);
    /* May change the result, or repeat the call. One that a signal kept from running has the result
     * -EINTR here, and is always made again. Not called for an answered call, nor for those that
     * the translator makes itself: changes of mappings and handlers, new tasks, and exit. */
    void (*after_system_call)(void *thread, struct translate_system_call *call);

    /* The thread is about to run the program's code again after a system call, a signal or a stop,
     * or after translate_recall_threads. It holds nothing, so the client may keep it waiting. */
    void (*resuming)(void *thread);

    /* In the creator: returns the new task's thread object, or NULL. For a fork that is the
     * creator's own. */
    void *(*before_task)(void *thread, enum translate_task task);
    /* In the new task, whose count starts at 0. */
    void (*in_new_task)(void *thread, enum translate_task task);
    /* In the creator. `id` is the new task's, or -errno. `gone`: there is no task, or it was a
     * vfork child and has called exec or ended. Returns the call's result. */
    int64_t (*after_task)(void *thread, void *created, enum translate_task task, int64_t id,
                          bool gone);

    /* As a signal for a handler arrives, on the stack that the kernel chose, and perhaps amid the
     * client's own work. May change it, or return false to drop it. May be NULL. */
    bool (*admit_signal)(void *thread, siginfo_t *info);

    /* The thread goes on natively from `pc`. */
    void (*leaving)(void *thread, uintptr_t pc, const char *reason);
    /* Undoes `leaving`: the instruction at `pc` faulted at once, so the thread is still translated.
     */
    void (*stayed)(void *thread);
    /* Takes the signals of threads that are not translated, as a handler would. */
    void (*native_signal)(int signal, siginfo_t *info, void *context);

    /* For rdrand and rdseed. Returns false to have the instruction itself supply the value. */
    bool (*draw)(void *thread, const char *instruction, size_t size,
                 const struct translate_system_call *place, uint64_t *value);
    /* Likewise. It must answer xgetbv and rdpid, which may fault, or stop asking for them. */
    bool (*query)(void *thread, struct translate_query *query);
    /* Just after one of Valgrind's client requests, if the decoder was told to find them. Returns
     * its result. */
    uint64_t (*client_request)(void *thread, uintptr_t request, uint64_t otherwise);
};

/* Loads the decoder and maps the cache, before any thread object is made. Returns NULL, or why
 * translation cannot work here. */
const char *translate_prepare(size_t cache_size);

/* Processes that run the same program at the same addresses can share their translations, through
 * snapshots in a folder. Each fragment is checked against the program's code before it is used. */
struct translate_sharing {
    const char *folder;
    /* Otherwise a snapshot is saved only by a program's second process, since most have none. */
    bool outlasts_run;
    /* Of the translator and its clients. Neither may differ between processes that share. */
    const void *build_id;
    size_t build_id_size;
    uint64_t options;
};

/* Before translate_start. */
void translate_share(const struct translate_sharing *sharing);

/* Before translate_start: writable code is always compared, however hot it is. */
void translate_never_protect_code(void);

/* From a system call's callback, when the image is about to end: leaves a snapshot for the next. */
void translate_save(void);

/* Leaves code out of the counts. Call it before the code first runs. False if there are too many
 * such ranges. */
bool translate_exclude(uintptr_t start, uintptr_t end);

bool translate_is_counted(uintptr_t pc);

/* Returns to its caller in translated code. From then on the thread and all that it creates are
 * translated. False if that could not be done. */
bool translate_start(const struct translate_client *client, void *thread);

/* From a system call's callback: makes the threads that are in the cache come to `resuming`. One
 * that was just on its way in may be missed, so call it until all have come. */
void translate_recall_threads(void);

/* From `resuming`: brings what the probes have recorded into line with the thread's count. If that
 * means taking some back, it does not return, and `resuming` is called afresh. */
void translate_settle_probes(void *thread);

/* From the client, on a translated thread: everything is translated anew from now on. */
void translate_discard_code(void);

/* From now on the instruction runs as it is, without the client's `query`. */
void translate_stop_asking(enum query_kind kind);

/* Between these two nothing is translated, and the decoder is the caller's to use. */
void translate_suspend(void);
void translate_proceed(void);

/* While suspended: from now on, whatever reaches the address goes to `destination` instead. That
 * outlasts any change of mappings, as long as `length` bytes there are the same. `earlier` gets
 * where it went before, or 0. False without memory. */
bool translate_divert(uintptr_t address, size_t length, uintptr_t destination, uintptr_t *earlier);

/* For a child that an untranslated thread has forked. */
void translate_after_fork(void);

#endif
