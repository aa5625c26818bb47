#include "shim/schedule/wait.h"

#include "shim/schedule/account.h"
#include "shim/schedule/quantum.h"
#include "shim/schedule/turns.h"

#include <errno.h>
#include <string.h>

void wait_answer(struct wait *wait, int64_t result)
{
    wait->call->answered = true;
    wait->call->repeat = false;
    wait->call->result = result;
}

bool wait_set_timeout(struct wait *wait, uint64_t address, int64_t unit, bool absolute)
{
    const int64_t time = address ? clock_load_time(address, unit) : TIME_NEVER;
    if (time != TIME_NEVER)
        wait->deadline = absolute ? time - clock_origin_of(time) : time + clock_elapsed();
    return time != TIME_INVALID;
}

void wait_store_time_left(const struct wait *wait, uint64_t address, int64_t unit)
{
    const int64_t left = wait->deadline - clock_elapsed();
    struct timespec time = clock_timespec(left > 0 ? left : 0);
    struct timespec *const place = (struct timespec *)address;
    time.tv_nsec /= unit;
    /* The kernel tests whether the place can be written, as it may be a constant. */
    if (address && wait->begun && wait->deadline != TIME_NEVER && !wait->call->repeat &&
        SYSTEM_CALL(SYS_clock_getres, CLOCK_MONOTONIC, place) == 0)
        *place = time;
}

int64_t wait_call_with(struct wait *wait, size_t index, uint64_t value)
{
    uint64_t argument[ARRAY_LENGTH(wait->call->arguments)];
    memcpy(argument, wait->arguments, sizeof argument);
    argument[index] = value;
    return system_call6((int64_t)wait->call->number, argument[0], argument[1], argument[2],
                        argument[3], argument[4], argument[5]);
}

/* The program makes the call again, after any handler that is due. */
static void restart(struct wait *wait)
{
    wait->call->answered = wait->call->repeat = true;
}

static bool is_interrupted(struct wait *wait)
{
    const uint64_t usual_mask = wait->thread->base.signals.mask;
    const uint64_t mask = wait->signal_mask ? *wait->signal_mask : usual_mask;
    struct kernel_action action = {0};
    const int32_t signal = turns_next_handled_signal(mask | wait->awaited_signals, &action);
    /* If only the call itself unblocks the signal, the kernel gets the call and ends it at once. */
    if (!signal || usual_mask & signal_bit(signal))
        return signal;
    if (wait->always_restarts || (wait->restarts && action.flags & SA_RESTART))
        restart(wait);
    else
        wait_answer(wait, -EINTR);
    return true;
}

static void report(struct wait *wait)
{
    const struct translate_system_call *const call = wait->call;
    account_stuck(wait->thread, wait->name,
                  &(struct stack_place){call->pc, call->stack_pointer, &call->frame_pointer});
}

bool wait_again(struct wait *wait)
{
    struct thread *const thread = wait->thread;
    struct task *const task = thread->task;
    turns_hold_signals(thread);
    wait->failed = true;
    task->resting = false;
    for (;;) {
        if (is_interrupted(wait))
            return false;
        if (wait->deadline <= clock_elapsed()) {
            wait_answer(wait, wait->timeout_result);
            return false;
        }
        if (task_holds_turn(task)) {
            wait->begun = true;
            task->events = (uint8_t)wait->events;
            task->channel = wait->channel;
            task->deadline = wait->deadline;
            task->call_mask = (wait->signal_mask ? *wait->signal_mask : task->signal_mask) &
                              ~wait->awaited_signals;
            task->in_wait = true;
            task->errand = ERRAND_NONE;
            task->state = TASK_WAITING;
        }
        quantum_await(thread);
        if (schedule_is_given_up()) {
            restart(wait);
            return false;
        }
        if (task->errand == ERRAND_REPORT)
            report(wait);
        if (task->errand == ERRAND_NONE || task->errand == ERRAND_LISTEN)
            break;
    }
    wait->failed = false;
    wait->listening = task->errand == ERRAND_LISTEN;
    wait->patience = clock_timespec(wait->listening ? turns_time_to_listen(task) : 0);
    task->resting = wait->listening;
    return true;
}

void wait_handle(struct thread *thread, struct translate_system_call *call, const char *name,
                 wait_handler *handler)
{
    struct task *const task = thread->task;
    struct wait wait = {thread, call, call->arguments, name, .deadline = TIME_NEVER};
    handler(&wait);
    if (!wait.begun)
        return;
    if (wait.listening && !wait.failed)
        account_outside(thread, name);
    const bool on_errand = task->errand;
    task->events = task->errand = 0;
    task->in_wait = task->resting = false;
    task->deadline = TIME_NEVER;
    schedule->idle.since = 0;
    if (on_errand)
        quantum_await(thread);
}
