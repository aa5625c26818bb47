#include "shim/core/recording.h"

#include "shim/core/facts.h"
#include "shim/core/lifecycle.h"
#include "shim/core/process.h"
#include "shim/stack/plugin_files.h"
#include "shim/trace/file.h"
#include "shim/trace/notice.h"

#include <sys/mman.h>

static bool *wiped_by_fork;

static void start_file(struct trace_identity identity)
{
    process.id = (int32_t)SYSTEM_CALL(SYS_getpid);
    trace_file_create(&identity);
    process.identity = identity;
    if (definitions_start()) {
        frames_forget_all();
        rules_start();
    }
    facts_write();
    LIFECYCLE_NOTIFY(file_started);
    modules_define_initial();
}

static struct thread *start_first_thread(struct trace_identity identity)
{
    if (!(wiped_by_fork = memory_map(sizeof *wiped_by_fork, PROT_READ | PROT_WRITE)))
        return NULL;
    SYSTEM_CALL(SYS_madvise, wiped_by_fork, memory_page_size, MADV_WIPEONFORK);
    start_file(identity);
    if (process.backend->prepare)
        process.backend->prepare();
    struct thread *const thread = thread_prepare(process.identity, process.backend);
    if (!thread)
        return NULL;
    thread_begin(thread);
    *wiped_by_fork = true;
    process.recording = wiped_by_fork;
    process.started = true;
    return thread;
}

struct thread *recording_start(struct trace_identity identity)
{
    struct thread *const thread = start_first_thread(identity);
    if (identity.origin != TRACE_ORIGIN_FIRST)
        notice_withdraw(identity.key);
    return thread;
}

void recording_restart(struct thread *thread, struct trace_identity identity)
{
    start_file(identity);
    threads_restart(thread, process.identity);
    notice_withdraw(identity.key);
    process.exit_handlers_ran = process.first = false;
    *wiped_by_fork = true;
}

bool recording_ends_with(const struct thread *thread)
{
    return thread->base.id == process.id && !threads_have_other_than(thread);
}

void recording_end(struct thread *thread, enum trace_ending ending, uint64_t status)
{
    threads_cut_off(thread);
    thread_finish(thread);
    LIFECYCLE_NOTIFY(image_ending, ending);
    plugin_files_save_deleted();
    definitions_seal();
    trace_header->exit_status = (uint8_t)status;
    trace_header->exit_check = trace_exit_check(ending, trace_header->exit_status);
    __atomic_store_n(&trace_header->ending, ending, __ATOMIC_RELEASE);
}

void recording_resume(struct thread *thread)
{
    trace_header->ending = TRACE_ENDING_NONE;
    thread->stream.chunk->thread_ended = false;
}
