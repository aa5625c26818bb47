#include "shim/schedule/account.h"

#include "shim/defuse/ids.h"
#include "shim/schedule/tasks.h"
#include "shim/trace/definitions.h"
#include "shim/trace/warning.h"

#include <sys/prctl.h>

enum { THREAD_NAME_SIZE = 16, MOST_SOURCES = 32 };

static struct {
    uint64_t turns;
    uint64_t spinning;
    uint64_t outside_events;
    uint64_t outside_signals; /* not yet among those */
    const char *sources[MOST_SOURCES];
} totals;

void account_turn(void)
{
    totals.turns++;
}

void account_spinning(uint64_t instructions)
{
    totals.spinning += instructions;
}

static void write_note(const struct thread *thread, enum trace_schedule_note kind, const char *text)
{
    DEFINE(TRACE_SCHEDULE_NOTE, NUMBER(kind), NUMBER(thread->identity.key),
           NUMBER(thread->base.counter.count), TEXT(text));
}

static void write_totals(void)
{
    DEFINE(TRACE_SCHEDULE, NUMBER(totals.turns), NUMBER(totals.spinning),
           NUMBER(totals.outside_events));
}

/* The totals are also written now and then, in case the process is killed. */
void account_outside(const struct thread *thread, const char *what)
{
    size_t index = 0;
    while (index < MOST_SOURCES && totals.sources[index] && totals.sources[index] != what)
        index++;
    if (index < MOST_SOURCES && !totals.sources[index]) {
        totals.sources[index] = what;
        write_note(thread, TRACE_SCHEDULE_OUTSIDE, what);
    }
    if (__builtin_popcountll(++totals.outside_events) == 1)
        write_totals();
}

void account_outside_signal(void)
{
    __atomic_add_fetch(&totals.outside_signals, 1, __ATOMIC_RELAXED);
}

void account_give_up(const struct thread *thread, const char *reason)
{
    if (__atomic_exchange_n(&schedule->given_up, true, __ATOMIC_SEQ_CST))
        return;
    write_note(thread, TRACE_SCHEDULE_GIVEN_UP, reason);
    trace_warn("the schedule is given up, and threads run freely from here on: %s", reason);
    FOR_EACH_TASK (task)
        if (task->state != TASK_FREE)
            task_ring(task);
}

void account_stay_out(const struct thread *thread, const char *reason)
{
    write_note(thread, TRACE_SCHEDULE_GIVEN_UP, reason);
    trace_warn("this process takes no turns: %s", reason);
}

void account_stuck(struct thread *thread, const char *call, const struct stack_place *place)
{
    char name[THREAD_NAME_SIZE] = "";
    char buffer[MESSAGE_SIZE];
    struct text text = text_in(buffer, sizeof buffer);
    const struct frame *const caller = stacks_find_client(&thread->stacks, place);
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name);
    text_format(&text, "every thread waits for another: %d (%s) is in %s",
                ids_defused(thread->base.id), name, call);
    if (caller && caller->module)
        text_format(&text, ", called from %s+0x%lx", caller->module->path,
                    caller->address - caller->module->bias);
    trace_warn("%s", buffer);
}

static void start_image(void)
{
    totals = (typeof(totals)){0};
}

static void finish_thread(struct thread *thread)
{
    if (!schedule)
        return;
    for (uint64_t left = __atomic_exchange_n(&totals.outside_signals, 0, __ATOMIC_RELAXED); left;
         left--)
        account_outside(thread, "a signal");
    write_totals();
}

const struct lifecycle account_lifecycle = {.file_started = start_image,
                                            .thread_finishing = finish_thread};
