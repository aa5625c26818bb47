#include "shim/children.h"

#include "shim/identity.h"
#include "shim/launch/environment.h"
#include "shim/process.h"
#include "shim/trace/file.h"
#include "shim/translated.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

enum { PATIENCE_NANOSECONDS = 250000000 };

/* Shared with this process's children, each of which adds one when it has its file. */
static uint32_t *children_ready;
static uint32_t children_forked;

static struct trace_identity latest_child(const struct thread *thread, enum trace_origin origin)
{
    return identity_of_child(thread->identity.key, thread->children, origin);
}

void children_before_fork(struct thread *thread)
{
    thread->children++;
    thread->forking = true;
    lock_take(&definitions_lock);
    void *const page = children_ready ? NULL : memory_map(sizeof *children_ready, PROT_NONE);
    if (page &&
        !system_failed(SYSTEM_CALL(SYS_mmap, page, sizeof *children_ready, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0)))
        children_ready = page;
    lock_release(&definitions_lock);
}

/* Otherwise the parent could kill the child, or end and have the run read, before the child's file
 * is whole. A child that a debugger holds is not waited for long. */
static void await_file_of_child(void)
{
    const uint32_t wanted = __atomic_add_fetch(&children_forked, 1, __ATOMIC_RELAXED);
    uint32_t ready = 0;
    while (children_ready &&
           (int32_t)((ready = __atomic_load_n(children_ready, __ATOMIC_ACQUIRE)) - wanted) < 0)
        if (SYSTEM_CALL(SYS_futex, children_ready, FUTEX_WAIT, ready,
                        &(struct timespec){.tv_nsec = PATIENCE_NANOSECONDS}) == -ETIMEDOUT)
            __atomic_add_fetch(children_ready, 1, __ATOMIC_RELAXED);
}

void children_after_fork(struct thread *thread, int64_t result)
{
    thread->forking = false;
    if (result <= 0)
        return;
    await_file_of_child();
    STREAM_WRITE(&thread->stream, TRACE_CHILD, NUMBER(latest_child(thread, TRACE_ORIGIN_FORK).key),
                 NUMBER(TRACE_ORIGIN_FORK), NUMBER(true), TEXT(""));
}

void children_notice_fork(struct thread *thread)
{
    const struct trace_identity identity =
        thread->forking ? latest_child(thread, TRACE_ORIGIN_FORK)
                        : identity_of_child(thread->identity.key, 1, TRACE_ORIGIN_UNSEEN);
    uint32_t *const siblings_ready = thread->forking ? children_ready : NULL;
    children_ready = NULL;
    children_forked = 0;
    thread->forking = false;
    thread->hazards &= ~(uint32_t)HAZARD_LENT;
    translated_after_fork(thread);
    process_restart(thread, identity);
    if (siblings_ready) {
        __atomic_add_fetch(siblings_ready, 1, __ATOMIC_RELEASE);
        SYSTEM_CALL(SYS_futex, siblings_ready, FUTEX_WAKE, INT32_MAX);
    }
}

static void copy_path(char destination[TRACE_EXEC_PATH_SIZE], const char *path)
{
    struct text text = text_in(destination, TRACE_EXEC_PATH_SIZE);
    if (system_is_readable((uintptr_t)path, 1))
        text_append(&text, path);
}

/* NULL if the exec is not followed. */
static char *const *environment_for(struct thread *thread, struct trace_identity identity,
                                    char *const *environment)
{
    if (!environment_preloads_shim(environment))
        return NULL;
    struct inheritance inheritance;
    inheritance_for_child(&inheritance, identity);
    return environment_extend(environment, &inheritance, false, &thread->exec_storage);
}

static char *const *prepare_spawn(struct thread *thread, const char *path, char *const *environment)
{
    struct spawn *const spawn = &thread->spawn;
    char *const *const extended = environment_for(thread, spawn->identity, environment);
    spawn->pending = true;
    spawn->followed = extended != NULL;
    copy_path(spawn->path, path);
    return extended ? extended : environment;
}

char *const *children_before_spawn(struct thread *thread, const char *path,
                                   char *const *environment)
{
    thread->spawn.identity = thread_next_child(thread, TRACE_ORIGIN_SPAWN);
    return prepare_spawn(thread, path, environment);
}

/* A child that searches PATH tries many execs, which must not use up identities. A translated one
 * has a state of its own, with the ordinal already taken. */
static char *const *before_exec_by_borrower(struct thread *thread, int32_t id, const char *path,
                                            char *const *environment)
{
    const struct trace_identity *const own = &thread->identity;
    if (own->origin == TRACE_ORIGIN_VFORK) {
        thread->spawn.identity =
            identity_of_child(own->creator_key, own->ordinal, TRACE_ORIGIN_SPAWN);
        thread_finish(thread);
    } else if (thread->spawn.pid != id) {
        thread->spawn.identity = thread_next_child(thread, TRACE_ORIGIN_SPAWN);
        thread->spawn.pid = id;
    }
    return prepare_spawn(thread, path, environment);
}

char *const *children_before_exec(struct thread *thread, const char *path, char *const *environment)
{
    const int32_t id = (int32_t)SYSTEM_CALL(SYS_getpid);
    if (id != process.id)
        return before_exec_by_borrower(thread, id, path, environment);
    char *const *const extended = environment_for(
        thread, identity_of_child(thread->identity.key, thread->children + 1, TRACE_ORIGIN_EXEC),
        environment);
    copy_path(trace_header->exec_path, path);
    process_end(thread, extended ? TRACE_ENDING_EXEC : TRACE_ENDING_EXEC_UNFOLLOWED, 0);
    return extended ? extended : environment;
}

void children_after_failed_exec(struct thread *thread)
{
    if (thread->spawn.pending)
        thread->spawn.pending = false;
    else
        process_go_on(thread);
}

void children_record_spawn(struct thread *thread, struct thread *spawner)
{
    struct spawn *const spawn = &spawner->spawn;
    if (spawn->pending)
        STREAM_WRITE(&thread->stream, TRACE_CHILD, NUMBER(spawn->identity.key),
                     NUMBER(TRACE_ORIGIN_SPAWN), NUMBER(spawn->followed), TEXT(spawn->path));
    spawn->pending = false;
}
