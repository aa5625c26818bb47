#include "shim/launch/children.h"

#include "shim/base/fork_hints.h"
#include "shim/core/process.h"
#include "shim/core/recording.h"
#include "shim/launch/environment.h"
#include "shim/trace/file.h"
#include "shim/trace/identity.h"
#include "shim/trace/notice.h"

static struct trace_identity latest_child(const struct thread *thread, enum trace_origin origin)
{
    return identity_of_child(thread->identity.key, thread->children, origin);
}

static struct trace_identity next_image(const struct thread *thread)
{
    return identity_of_child(thread->identity.key, thread->children + 1, TRACE_ORIGIN_EXEC);
}

void children_before_fork(struct thread *thread)
{
    thread->children++;
    thread->forking = true;
    fork_hints_before_fork();
    frames_prepare_fork();
    notice_post(latest_child(thread, TRACE_ORIGIN_FORK).key);
}

void children_after_fork(struct thread *thread, int64_t result)
{
    const uint64_t key = latest_child(thread, TRACE_ORIGIN_FORK).key;
    thread->forking = false;
    if (result < 0)
        notice_withdraw(key);
    if (result > 0)
        STREAM_WRITE(&thread->stream, TRACE_CHILD, NUMBER(key), NUMBER(TRACE_ORIGIN_FORK),
                     NUMBER(true), TEXT(""));
}

void children_notice_fork(struct thread *thread)
{
    const struct trace_identity identity =
        thread->forking ? latest_child(thread, TRACE_ORIGIN_FORK)
                        : identity_of_child(thread->identity.key, 1, TRACE_ORIGIN_UNSEEN);
    thread->forking = false;
    fork_hints_start_child();
    process.backend->after_fork(thread);
    recording_restart(thread, identity);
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
    static char *const empty[] = {NULL};
    environment = environment ? environment : empty; /* as after clearenv */
    if (!environment_is_followed(environment))
        return NULL;
    struct inheritance inheritance;
    inheritance_for_child(&inheritance, identity);
    char *const *const extended =
        environment_extend(environment, &inheritance, false, &thread->exec_storage);
    if (extended)
        notice_post(identity.key);
    return extended;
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

/* A child that searches PATH tries many execs, which must not use up identities. Under the soft
 * back end it has a thread object of its own, with the ordinal already taken. */
static char *const *before_exec_in_vfork_child(struct thread *thread, int32_t id, const char *path,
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
        return before_exec_in_vfork_child(thread, id, path, environment);
    char *const *const extended = environment_for(thread, next_image(thread), environment);
    copy_path(trace_header->exec_path, path);
    trace_header->exec_key = next_image(thread).key;
    recording_end(thread, extended ? TRACE_ENDING_EXEC : TRACE_ENDING_EXEC_UNFOLLOWED, 0);
    return extended ? extended : environment;
}

void children_after_failed_exec(struct thread *thread)
{
    notice_withdraw(thread->spawn.pending ? thread->spawn.identity.key : next_image(thread).key);
    if (thread->spawn.pending)
        thread->spawn.pending = false;
    else
        recording_resume(thread);
}

void children_record_spawn(struct thread *thread, struct thread *spawner)
{
    struct spawn *const spawn = &spawner->spawn;
    if (spawn->pending)
        STREAM_WRITE(&thread->stream, TRACE_CHILD, NUMBER(spawn->identity.key),
                     NUMBER(TRACE_ORIGIN_SPAWN), NUMBER(spawn->followed), TEXT(spawn->path));
    spawn->pending = false;
}
