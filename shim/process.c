#include "shim/process.h"

#include "shim/heap.h"
#include "shim/heap_order.h"
#include "shim/launch/inheritance.h"
#include "shim/marker_events.h"
#include "shim/trace/facts.h"
#include "shim/trace/file.h"
#include "shim/trace/notice.h"

#include <sys/mman.h>

static const bool not_yet;
static bool *wiped_by_fork;

struct process process = {.recording = &not_yet};

static void start_file(struct trace_identity identity, struct defused_ids ids)
{
    process.id = (int32_t)SYSTEM_CALL(SYS_getpid);
    trace_file_create(process.folder, process.run_id, &identity);
    process.identity = identity;
    pid_take_ids(ids);
    if (definitions_start()) {
        frames_forget_all();
        rules_start();
    }
    facts_write();
    marker_events_define();
    heap_define_functions();
    modules_define_initial();
    inheritance_show();
}

static struct thread *start_recording(struct trace_identity identity, struct defused_ids ids)
{
    if (!(wiped_by_fork = memory_map(sizeof *wiped_by_fork, PROT_READ | PROT_WRITE)))
        return NULL;
    SYSTEM_CALL(SYS_madvise, wiped_by_fork, memory_page_size, MADV_WIPEONFORK);
    start_file(identity, ids);
    struct thread *const thread = thread_prepare(process.identity);
    if (!thread)
        return NULL;
    thread->translated = process.counter->translated;
    thread_begin(thread);
    *wiped_by_fork = true;
    process.recording = wiped_by_fork;
    process.started = true;
    return thread;
}

struct thread *process_start(struct trace_identity identity, struct defused_ids ids)
{
    struct thread *const thread = start_recording(identity, ids);
    if (identity.origin != TRACE_ORIGIN_FIRST)
        notice_withdraw(identity.key);
    return thread;
}

void process_restart(struct thread *thread, struct trace_identity identity)
{
    start_file(identity, pid_ids());
    heap_order_restart();
    threads_restart(thread, process.identity);
    notice_withdraw(identity.key);
    process.exit_handlers_ran = false;
    *wiped_by_fork = true;
}

void process_end(struct thread *thread, enum trace_ending ending, uint64_t status)
{
    threads_cut_off(thread);
    thread_finish(thread);
    definitions_seal();
    trace_header->exit_status = (uint8_t)status;
    trace_header->exit_check = trace_exit_check(ending, trace_header->exit_status);
    __atomic_store_n(&trace_header->ending, ending, __ATOMIC_RELEASE);
}

void process_go_on(struct thread *thread)
{
    trace_header->ending = TRACE_ENDING_NONE;
    thread->stream.chunk->thread_ended = false;
}
